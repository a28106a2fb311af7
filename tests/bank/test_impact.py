"""Predictions, held against what a real server then does."""

import json
from contextlib import closing

import pytest

from tests.support.corpora import Bank, row
from tests.support.real_hindsight import TOKEN

RENAME = ("--rename", "project:old=project:new")
MATCHES = ("any", "all", "any_strict", "all_strict", "exact")


def observations(bank):
    return {each["id"] for each in bank.memories() if each["fact_type"] == "observation"}


def test_predicted_deletions_and_requeues_are_the_real_ones(project, live_bank):
    bank = live_bank
    bank.configure(enable_observations=True, enable_auto_consolidation=False)
    scopes = [None, None, "shared", "per_tag", [["source:chat"]], [["project:old"]]]
    for group, tags in enumerate((["project:old"], ["project:old", "Scope:Global"], ["project:x"])):
        bank.put(
            *(
                row(
                    f"d{group}{n}",
                    "source:chat",
                    *tags,
                    text=f"Pool {group}{n} is mirrored.",
                    observation_scopes=each,
                )
                for n, each in enumerate(scopes)
            )
        )
    bank.consolidate()
    before = observations(bank)
    impact = project.mend("plan", bank.target, *RENAME)["impact"]
    pending = bank.call("GET", "/memories/list", consolidation_state="pending", limit=1)["total"]
    assert 0 < impact["observations_deleted"] == len(before - observations(bank)) < len(before)
    assert impact["facts_requeued"] == pending
    bank.consolidate()
    # One document names the old tag in its scopes without carrying it, so no write moves it.
    assert [each["name"] for each in impact["dependants"] if not each["carried"]] == ["d25"]
    assert [each["text"][:7] for each in bank.memories() if "project:old" in each["tags"]] == [
        "Pool 25"
    ]


@pytest.mark.live
def test_prediction_follows_a_banks_default_scopes_and_globs_in_scopes(project, live_server):
    config = {"enable_auto_consolidation": False, "retain_extraction_mode": "concise"}
    with closing(Bank(live_server("1.2.0"), enable_observations=True, **config)) as bank:
        bank.put(row("before the default", "Scope:Global"))
        bank.configure(default_observation_scopes="shared")
        bank.put(
            row("after", "Scope:Global"),
            row("glob moves", "Scope:Global", "host:a", observation_scopes=[["*:*lobal"]]),
            row("glob stays", "Scope:Global", "host:b", observation_scopes=[["host:*"]]),
        )
        bank.consolidate()
        before = observations(bank)
        impact = project.mend("plan", bank.target)["impact"]
        assert 0 < impact["observations_deleted"] == len(before - observations(bank)) < len(before)


def test_predicted_visibility_is_what_the_servers_filters_return(project, live_bank, model):
    bank, tags = live_bank, ["project:new", "scope:global"]
    bank.put(
        row("hidden", text="[scope:session]"),
        row("global", text="[scope:global]"),
        row("moves", "project:old", "scope:global"),
        row("moves too", "project:old", "scope:session"),
        row("stays", "project:new", "scope:global", "source:chat"),
    )

    def found():
        lists = {
            m: bank.call("GET", "/memories/list", tags=tags, tags_match=m)["items"] for m in MATCHES
        }
        return {match: {fact["document_id"] for fact in facts} for match, facts in lists.items()}

    before = found()
    project.run("sweep", bank.target, *model.flags, expect=0)
    flags = [word for match in MATCHES for word in ("--recall", f"{match}={','.join(tags)}")]
    shifts = project.mend("plan", bank.target, *RENAME, *flags)["impact"]["recall"]
    after = found()
    assert [(s["before"], set(s["gained"]), set(s["lost"])) for s in shifts] == [
        (len(before[m]), after[m] - before[m], before[m] - after[m]) for m in MATCHES
    ]
    assert shifts[0]["lost"] == ["hidden"]


def test_observation_that_spans_documents_requeues_all_its_sources(project, fake, fake_bank):
    fake_bank.configure(enable_observations=True, consolidation_llm_batch_size=2)
    fake_bank.put(row("a", "Scope:Global"), row("b", "scope:session"), row("c", "scope:session"))
    tags = {"a": ["Scope:Global"], "b": ["scope:session"], "c": ["scope:session"]}
    facts = [
        {"id": f"{id}{n}", "document_id": id, "tags": tags[id], "consolidated_at": "then"}
        for id in tags
        for n in range(3)
    ]
    cites = [["a0", "b0"], ["a0", "a1"], ["b1", "c0"]]
    seen = [{"id": str(c), "fact_type": "observation", "source_memory_ids": c} for c in cites]
    fake.banks[fake_bank.name].memories = facts + seen
    fake.requests.clear()
    impact = project.json("plan", fake_bank.target, "--out", project.plan)["impact"]
    counts = [
        impact[key] for key in ("observations_deleted", "facts_requeued", "llm_calls_at_least")
    ]
    assert counts == [2, 4, 3]
    assert {request.method for request in fake.requests} == {"GET"}
    project.edit_plan()
    assert project.json("show", project.plan)["impact"]["observations_deleted"] == 0


@pytest.mark.parametrize("flags", [(), ("--apply",)])
def test_first_tags_tag_sets_and_recall_filters_from_the_config(project, corpus, model, flags):
    (project.root / "tagctl.toml").write_text('[recall.main]\ntags = ["scope:global"]\n')
    corpus.put(
        row("a", text="a [scope:global]"),
        row("b", text="[scope:session]"),
        row("c", "odd", text="[scope:global]"),
    )
    project.open_gate()
    impact = project.json("sweep", corpus.target, *model.flags, *flags)["impact"]
    assert (impact["first_tagged"], impact["tag_sets_before"], impact["tag_sets_after"]) == (
        2,
        2,
        3,
    )
    (shift,) = impact["recall"]
    assert (shift["name"], shift["gained"], shift["lost"]) == ("main", ["c"], ["b"])


def test_warns_where_entity_labels_make_a_change_irreversible(project, bank):
    bank.put(row("a", "Domain:Storage", "Scope:Global"))
    groups = [
        {"key": key, "tag": key == "domain", "values": [{"value": "x"}]}
        for key in ("domain", "scope")
    ]
    bank.configure(entity_labels=groups)
    warnings = project.json("plan", bank.target)["warnings"]
    assert {(w["code"], w["namespace"].lower()) for w in warnings} == {("irreversible", "domain")}


def test_plan_cannot_send_the_token_to_a_server_of_its_choosing(project, fake, fake_bank):
    header = {"kind": "plan", "target": fake_bank.target, "registry": ""}
    project.plan.write_text(f'{json.dumps(header)}\n{{"id": "a", "add": ["scope:global"]}}\n')
    fake.requests.clear()
    result = project.json("show", project.plan)
    assert (result["changes"], result["impact"]["observations_deleted"]) == (1, None)
    assert "impact-unknown" in [warning["code"] for warning in result["warnings"]]
    assert TOKEN not in str([dict(request.headers) for request in fake.requests])


def test_audit_finds_facts_that_parted_from_their_document(project, fake, fake_bank):
    fake_bank.put(row("a", "scope:global"), row("b", "scope:global"), row("c", "scope:global"))
    fake_bank.configure(entity_labels=[{"key": "domain", "tag": True}])
    tags = {
        "a": ["scope:session"],
        "b": ["scope:global", "domain:wild"],
        "c": ["scope:global", "domain:storage"],
    }
    fake.banks[fake_bank.name].memories = [
        {"id": id, "document_id": id, "tags": t} for id, t in tags.items()
    ]
    (plain,) = project.json("audit", fake_bank.target, expect=1)["findings"]
    assert plain["code"] == "fact-violation"
    findings = project.json("audit", fake_bank.target, "--facts", expect=1)["findings"]
    assert [(f["document"], f["code"], f["tag"]) for f in findings] == [
        ("a", "fact-drift", "scope:session"),
        ("a", "fact-drift", "scope:global"),
        ("b", "fact-violation", "domain:wild"),
    ]


def test_audit_finds_a_label_that_a_real_server_left_on_facts(project, live_bank):
    live_bank.put(row("a", "scope:global", "domain:wild"), row("b", "scope:global"))
    live_bank.configure(
        entity_labels=[{"key": "domain", "tag": True, "values": [{"value": "wild"}]}]
    )
    live_bank.retag("a", "scope:global")
    findings = project.json("audit", live_bank.target, expect=1)["findings"]
    assert [(f["document"], f["tag"]) for f in findings] == [("a", "domain:wild")]


def test_store_with_no_facts_does_not_pass_their_audit(project, corpus):
    corpus.put(row("a", "scope:global"))
    project.run("audit", corpus.target, "--facts", expect=2)
