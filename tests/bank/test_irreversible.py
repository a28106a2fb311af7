"""What no revert could undo is not written, unless the gate allows it."""

import pytest

from tests.support.corpora import row
from tests.support.loopback import Reply

PROJECTS = [{"key": "project", "type": "text", "tag": True}]
SESSION = "The shop uses port 81 <project=shop>. The blog uses port 82 <project=blog>."
ALLOW = "ALLOW_IRREVERSIBLE = True"


def labels(bank):
    return {text: {t for t in tags if "project:" in t} for text, tags in bank.facts().items()}


def observed(fake, bank, *scopes):
    """Give the document `a` a fact, and an observation in each scope."""
    fake.banks[bank.name].memories = [{"id": "f", "document_id": "a"}] + [
        {"id": f"o{n}", "fact_type": "observation", "tags": tags, "source_memory_ids": ["f"]}
        for n, tags in enumerate(scopes)
    ]


def rebuilds(fake):
    return [each for each in fake.requests if each.path.endswith("/consolidate")]


def test_each_fact_keeps_its_own_label_and_the_rest_is_written(project, live_bank):
    live_bank.configure(retain_extraction_mode="concise", entity_labels=PROJECTS)
    live_bank.put(row("a", "Scope:Global", text=SESSION))
    before = labels(live_bank)
    assert sorted(map(sorted, before.values())) == [["project:blog"], ["project:shop"]]
    project.open_gate()

    project.run("tag", live_bank.target, "a", "--set", "project:shop", "--apply", expect=3)
    project.run("sweep", live_bank.target, "--apply", expect=0)

    assert labels(live_bank) == before
    assert live_bank.tags() == {"a": {"scope:global"}}
    assert not list(project.root.glob("taxonomy/decisions/*"))


@pytest.mark.parametrize("is_still_there", [True, False])
def test_labels_of_a_strategy_are_not_erased(project, live_bank, is_still_there):
    strategy = {"retain_extraction_mode": "concise", "entity_labels": PROJECTS}
    live_bank.configure(retain_strategies={"chat": strategy})
    live_bank.put(row("a", "Scope:Global", text=SESSION, strategy="chat"))
    if not is_still_there:
        live_bank.configure(retain_strategies=None)
    before = labels(live_bank)
    assert all(before.values())
    project.open_gate()

    planned = project.json("plan", live_bank.target, "--out", project.plan)
    result = project.json("apply", project.plan, expect=3)

    assert planned["impact"]["irreversible"] == {"project": ["a"]}
    assert result["irreversible"] == 1
    assert labels(live_bank) == before


def test_observations_that_nothing_would_rebuild_are_kept(project, live_bank):
    live_bank.configure(enable_observations=True, enable_auto_consolidation=False)
    live_bank.put(row("a", "Scope:Global"))
    live_bank.consolidate()
    live_bank.configure(enable_observations=False)
    live_bank.put(row("later", "Scope:Global"))
    before = live_bank.observations()
    assert before
    project.open_gate()

    project.run("sweep", live_bank.target, "--apply", expect=3)

    assert live_bank.observations() == before
    assert live_bank.tags() == {"a": {"Scope:Global"}, "later": {"scope:global"}}


def test_a_run_asks_for_the_rebuild_that_would_not_start_by_itself(project, live_bank):
    live_bank.configure(enable_observations=True, enable_auto_consolidation=False)
    live_bank.put(row("a", "Scope:Global"))
    live_bank.consolidate()
    project.mend("plan", live_bank.target)
    live_bank.settle()
    assert [each["tags"] for each in live_bank.observations()] == [["scope:global"]]


def test_a_bank_that_was_never_consolidated_is_not_made_to_start(project, fake, fake_bank):
    fake_bank.configure(enable_observations=True, enable_auto_consolidation=False)
    fake_bank.put(row("a", "Scope:Global"))
    project.mend("plan", fake_bank.target)
    assert rebuilds(fake) == []


def test_the_next_run_asks_for_a_rebuild_that_failed(project, fake, fake_bank):
    fake_bank.configure(enable_observations=True, enable_auto_consolidation=False)
    fake_bank.put(row("a", "Scope:Global"))
    observed(fake, fake_bank, ["Scope:Global"])
    down = Reply({"detail": "down"}, 503)
    fake.intercept = lambda request, go: down if "/consolidate" in request.path else go()
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", expect=4)
    fake.intercept = lambda request, go: go()
    fake.banks[fake_bank.name].memories = []
    fake.requests.clear()

    project.run("sweep", fake_bank.target, "--apply", expect=0)
    project.run("sweep", fake_bank.target, "--apply", expect=0)

    assert len(rebuilds(fake)) == 1


@pytest.mark.parametrize(
    ("gate", "code"),
    [(ALLOW, 0), ("ALLOW_IRREVERSIBLE = False", 3), ("ALLOW_IRREVERSIBLE = 1", 3), ("", 3)],
)
def test_only_the_gate_allows_it(project, fake_bank, gate, code):
    fake_bank.configure(entity_labels=PROJECTS)
    fake_bank.put(row("a"))
    project.open_gate(gate)
    project.run("tag", fake_bank.target, "a", "--add", "project:shop", "--apply", expect=code)
    assert ("project:shop" in fake_bank.tags()["a"]) == (code == 0)


def test_the_rest_of_a_change_is_written_once(project, fake, fake_bank):
    fake_bank.configure(entity_labels={"attributes": [{"key": "Domain", "tag": True}]})
    fake_bank.put(row("a", "Domain:Storage", "Scope:Global"), row("b", "Scope:Global"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()

    first = project.json("apply", project.plan, expect=3)
    second = project.json("apply", project.plan, expect=3)

    assert fake_bank.tags() == {"a": {"Domain:Storage", "scope:global"}, "b": {"scope:global"}}
    assert [first[key] for key in ("verified", "irreversible", "remaining")] == [2, 1, 0]
    assert [second[key] for key in ("verified", "irreversible", "remaining")] == [0, 1, 0]


def test_labels_that_are_turned_on_after_planning_count(project, fake_bank):
    fake_bank.put(row("a", "Domain:Storage"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    fake_bank.configure(entity_labels=[{"key": "domain", "tag": True}])
    project.open_gate()
    project.run("apply", project.plan, expect=3)
    assert fake_bank.tags() == {"a": {"Domain:Storage"}}


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ({}, 0),
        ({"max_observations_per_scope": 2}, 0),
        ({"max_observations_per_scope": 1}, 3),
        ({"observation_scope_limits": [{"scope": ["host:*"], "limit": 0}]}, 3),
        ({"observation_scope_limits": [{"scope": ["user:*"], "limit": 0}]}, 0),
        (
            {
                "consolidation_strategies": [
                    {"scopes": [{"tags": ["host:*"]}], "max_observations_per_scope": 0}
                ]
            },
            3,
        ),
    ],
)
def test_observations_past_a_cap_would_not_come_back(project, fake, fake_bank, config, code):
    fake_bank.configure(enable_observations=True, **config)
    fake_bank.put(row("a", "Scope:Global"))
    observed(fake, fake_bank, ["host:dev"], ["host:dev"])
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", expect=code)


@pytest.mark.parametrize(("version", "code"), [("0.10.2", 3), ("1.2.0", 0)])
def test_observations_that_the_server_spares_are_no_loss(project, fake, fake_bank, version, code):
    fake.version = version
    fake_bank.put(row("a", "Scope:Global", observation_scopes="shared"))
    observed(fake, fake_bank, [])
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", expect=code)


@pytest.mark.parametrize("hidden", ["/version", "/config"])
def test_what_cannot_be_read_is_not_assumed_to_be_harmless(project, fake, fake_bank, hidden):
    fake_bank.configure(entity_labels=PROJECTS)
    fake_bank.put(row("a", "Scope:Global"))
    refusal = Reply({"detail": "no"}, 403)
    fake.intercept = lambda request, go: refusal if request.path.endswith(hidden) else go()
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", expect=3)
    assert fake.patches() == []


def test_a_new_page_is_reversible_and_a_replacement_may_not_be(project, fake_bank, tmp_path):
    fake_bank.configure(entity_labels=PROJECTS)
    project.open_gate()
    page = tmp_path / "page.md"
    page.write_text("The shop.")
    ingest = ("ingest", fake_bank.target, page, "--tag", "scope:global", "--apply")
    project.run(*ingest, "--tag", "project:shop", expect=0)
    page.write_text("The blog.")
    project.run(*ingest, "--tag", "project:blog", "--replace", expect=3)
    assert fake_bank.text("page") == "The shop."


def test_a_directive_keeps_the_tag_that_its_documents_had_to_keep(project, fake, fake_bank):
    fake_bank.put(row("a", "scope:repo", "project:shop"))
    fake_bank.call("POST", "/directives", {"name": "d", "content": "c", "tags": ["scope:repo"]})
    observed(fake, fake_bank, ["scope:repo"])  # Observations are off, so nothing rebuilds it.
    project.open_gate()

    project.run("sweep", fake_bank.target, "--apply", expect=3)

    assert fake_bank.call("GET", "/directives")["items"][0]["tags"] == ["scope:repo"]


def test_a_former_label_is_not_erased_though_another_document_has_it_as_a_tag(project, live_bank):
    live_bank.configure(retain_extraction_mode="concise", entity_labels=PROJECTS)
    live_bank.put(row("a", text=SESSION))
    live_bank.configure(entity_labels=None)
    live_bank.put(row("b", "project:shop"), row("c", "project:blog"))
    before = labels(live_bank)
    project.open_gate()

    project.run("tag", live_bank.target, "a", "--set", "scope:global", "--apply", expect=3)

    assert labels(live_bank) == before
