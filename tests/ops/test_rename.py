import pytest

from tests.support.corpora import row
from tests.support.loopback import Reply

MERGE = ("--rename", "project:a=project:new", "--rename", "project:b=project:new")


def groups(a, b):
    leaf = {"match": "any_strict", "resolve": "exact"}
    return [{"and": [{"tags": [a, "host:dev"], **leaf}, {"not": {"tags": [b], **leaf}}]}]


def filters(bank):
    directives = bank.call("GET", "/directives", active_only="false")["items"]
    (model,) = bank.call("GET", "/mental-models", detail="content")["items"]
    return {each["name"]: set(each["tags"]) for each in [*directives, model]}, model["trigger"]


def add_filters(bank):
    bank.call(
        "POST",
        "/directives",
        {"name": "off", "content": "x", "is_active": False, "tags": ["project:a", "x"]},
    )
    bank.call("POST", "/directives", {"name": "other", "content": "x", "tags": ["project:c"]})
    trigger = {"exclude_mental_models": True, "tag_groups": groups("project:a", "project:b")}
    bank.call(
        "POST",
        "/mental-models",
        {"name": "model", "source_query": "q", "tags": ["project:b"], "trigger": trigger},
    )
    bank.settle()


def test_merge_is_carried_to_what_filters_by_tag_and_reverts_exactly(project, bank):
    bank.put(
        row("1", "project:a"),
        row("2", "project:b", "project:new"),
        row("3/history", "project:a", "project:b"),
    )
    add_filters(bank)
    tags, (named, trigger) = bank.tags(), filters(bank)
    summary = project.mend("plan", bank.target, *MERGE)
    assert {
        (d["kind"], d["name"], d["tag"], d["carried"]) for d in summary["impact"]["dependants"]
    } == {
        ("directive", "off", "project:a", True),
        ("mental_model", "model", "project:b", True),
        ("tag_group", "model", "project:a", True),
        ("tag_group", "model", "project:b", True),
    }
    assert (summary["changes"], summary["removals"]) == (6, 0)
    assert bank.tags() == {id: {"project:new"} for id in tags}
    assert filters(bank) == (
        named | {"off": {"project:new", "x"}, "model": {"project:new"}},
        trigger | {"tag_groups": groups("project:new", "project:new")},
    )
    assert project.json("plan", bank.target, *MERGE)["changes"] == 0
    project.mend("revert", bank.target)
    assert (bank.tags(), filters(bank)) == (tags, (named, trigger))


def test_removal_names_its_dependants_and_leaves_them(project, bank):
    bank.put(row("1", "project:a", observation_scopes=[["project:a"]]))
    add_filters(bank)
    before = filters(bank)
    dependants = project.mend("plan", bank.target, "--remove", "project:a")["impact"]["dependants"]
    kinds = ("directive", "tag_group", "observation_scope")
    assert [(d["kind"], d["carried"]) for d in dependants] == [(kind, False) for kind in kinds]
    assert (bank.tags(), filters(bank)) == ({"1": set()}, before)


def test_filter_that_someone_edited_after_planning_is_stale(project, fake_bank):
    fake_bank.put(row("1", "project:a"))
    add_filters(fake_bank)
    project.run("plan", fake_bank.target, *MERGE, "--out", project.plan, expect=0)
    fake_bank.call(
        "PATCH",
        "/mental-models/id-0",
        {"trigger": {"tag_groups": groups("project:b", "project:a")}},
    )
    project.open_gate()
    assert [p["kind"] for p in project.json("apply", project.plan, expect=4)["problems"]] == [
        "tag_group"
    ]


def test_explicit_scopes_follow_a_rename_among_other_changes_and_its_revert(project, live_bank):
    bank, scopes = live_bank, [["project:a"], ["host:dev"]]
    bank.configure(enable_observations=True, enable_auto_consolidation=False)
    bank.put(row("1", "project:a", "host:dev", "Scope:Global", observation_scopes=scopes))

    def observed():
        bank.consolidate()
        return sorted(
            each["tags"] for each in bank.memories() if each["fact_type"] == "observation"
        )

    assert observed() == [["host:dev"], ["project:a"]]
    project.mend("plan", bank.target, *MERGE)
    assert observed() == [["host:dev"], ["project:new"]]
    project.mend("revert", bank.target)
    assert observed() == [["host:dev"], ["project:a"]]


@pytest.mark.parametrize("stop_at", [2, 3])
def test_rename_in_steps_on_an_old_server_resumes_and_reverts(project, fake, fake_bank, stop_at):
    fake.version = "0.10.2"
    fake_bank.put(
        row("1", "project:a", "project:new", "Scope:Global", observation_scopes=[["project:a"]])
    )
    project.run("plan", fake_bank.target, *MERGE, "--out", project.plan, expect=0)
    project.open_gate()
    refused = Reply({"detail": "no"}, 400)
    fake.intercept = lambda r, proceed: (
        refused if r.method == "PATCH" and len(fake.patches()) == stop_at else proceed()
    )
    project.run("apply", project.plan, expect=4)
    project.run("apply", project.plan, expect=0)
    assert fake_bank.tags() == {"1": {"project:new", "scope:global"}}
    assert all("observation_scopes" not in request.body for request in fake.patches())
    for run in ("2", "1"):
        project.mend("revert", fake_bank.target, "--run", run)
    assert fake_bank.tags() == {"1": {"project:a", "project:new", "Scope:Global"}}


def test_namespace_moves_where_the_registry_allows_and_says_where_not(project, corpus):
    corpus.put(
        row("a", "topic:storage", "topic:Security"),
        row("b", "topic:cooking"),
        row("c", "topics:storage"),
    )
    warnings = project.mend(
        "plan", corpus.target, "--rename", "topic:*=domain:*", "--remove", "topc:x"
    )["warnings"]
    assert corpus.tags() == {
        "a": {"domain:storage", "domain:security"},
        "b": {"topic:cooking"},
        "c": {"topics:storage"},
    }
    assert [(w["code"], w["tag"]) for w in warnings] == [
        ("request-unmet", "topic:cooking"),
        ("request-unmatched", "topc:x"),
    ]


def test_requests_add_no_violation_but_may_empty_a_required_namespace(project, corpus):
    corpus.put(
        row("needed", "scope:repository", "project:x"),
        row("full", "scope:session", "everywhere"),
        row("stamped", "scope:unclassified", "project:x", "correction:operator-confirmed"),
    )
    before = corpus.tags()
    removals = ("--remove", "project:*", "--remove", "*:unclassified", "--remove", "*confirmed")
    project.mend("plan", corpus.target, *removals, "--rename", "everywhere=scope:global")
    assert corpus.tags() == before | {"stamped": {"correction:operator-confirmed"}}


def test_wrong_stamp_is_removed_and_a_model_may_then_choose_the_same_value(project, corpus, model):
    corpus.put(*(row(s, "scope:global", text=f"[scope:{s}]") for s in ("global", "session")))
    project.mend("plan", corpus.target, "--remove", "scope:global")
    project.mend("sweep", corpus.target, *model.flags)
    assert corpus.tags() == {"global": {"scope:global"}, "session": {"scope:session"}}
    project.run("verify", corpus.target, expect=0)
    project.mend("plan", corpus.target, "--remove", "scope:session")
    assert project.json("plan", corpus.target)["changes"] == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--rename", "a"), "OLD=NEW"),
        (("--rename", "a=scope:globl"), 'Did you mean "scope:global"'),
        (("--rename", "a:*=scope:global"), "old:*=new:*"),
        (("--rename", "a:*=domian:*"), 'Did you mean "domain"'),
        (("--rename", "a=correction:operator-confirmed"), "external"),
        (("--remove", "correction:operator-confirmed"), "external"),
        (("--rename", "a=host:x", "--rename", "a=host:y"), "two new names"),
        (("--rename", "host:a=host:b", "--rename", "host:b=host:c"), "two plans"),
        (("--rename", "a:*=host:*", "--rename", "host:b=host:c"), "two plans"),
        (("--rename", "a=host:x", "--remove", "a"), "both renamed and removed"),
        (("--recall", "some=scope:global"), "any_strict"),
    ],
)
def test_bad_request_is_refused(project, corpus, flags, cause):
    corpus.put(row("a"))
    assert cause in project.run("plan", corpus.target, *flags, expect=2).err


def test_removal_outranks_a_move_and_counts_beside_a_repair(project, corpus):
    corpus.put(row("a", "topic:storage", "topic:security", "domain:operator"))
    flags = ("--rename", "topic:*=domain:*", "--remove", "topic:security")
    assert project.mend("plan", corpus.target, *flags)["removals"] == 1
    assert corpus.tags() == {"a": {"domain:storage", "domain:operator"}}
    corpus.put(row("b", "domain:security", "Domain:Storage"))
    assert project.json("plan", corpus.target, "--remove", "domain:security")["removals"] == 1
