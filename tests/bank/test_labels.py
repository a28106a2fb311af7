"""Namespaces in which the server labels each fact, and what else only facts and scopes show."""

import json
import shlex

import pytest

from tests.support.corpora import row

REGISTRY = """\
version: 1
namespaces:
  project: {set_by: model, required: true, max: 1, values: {shop: The shop., blog: The blog.}}
  scope: {values: [global]}
  user: {pattern: "[a-z]+"}
  harness: {values: [pi]}
"""
LABELS = [{"key": "project", "type": "text", "tag": True}]
SESSION = "The shop uses port 81 <project=shop>. The blog uses port 82 <project=blog>."


@pytest.fixture(autouse=True)
def _registry(project):
    project.registry.write_text(REGISTRY)
    project.open_gate()


@pytest.fixture
def labelled(bank):
    bank.configure(retain_extraction_mode="concise", entity_labels=LABELS)
    bank.put(row("session", text=SESSION))
    if hasattr(bank.server, "banks"):
        bank.server.banks[bank.name].memories = [
            {"id": name, "document_id": "session", "text": name, "tags": [f"project:{name}"]}
            for name in ("shop", "blog")
        ]
    return bank


def codes(project, bank, *flags):
    findings = project.json("audit", bank.target, *flags, expect=None)["findings"]
    return [(each["code"], each.get("tag")) for each in findings]


def test_a_document_whose_facts_have_labels_has_no_gap(project, labelled, model):
    audited = project.json("audit", labelled.target, "--facts")
    swept = project.json("sweep", labelled.target, "--apply", *model.flags)
    assert audited["findings"] == []
    assert audited["coverage"]["project"]["percent"] == 100
    assert swept["undecided"] == 0
    assert model.requests == []


def test_find_and_inspect_show_labels(project, labelled):
    (match,) = project.json("find", labelled.target, "--tag", "project:blog")["matches"]
    seen = project.json("inspect", labelled.target, "session")
    assert match["id"] == "session"
    assert sorted(each["labels"] for each in seen["facts"]) == [["project:blog"], ["project:shop"]]
    assert {each["origin"] for each in seen["tags"]} == {"label"}
    assert seen["findings"] == []


def test_init_drafts_the_labels_that_facts_have(project, labelled):
    project.registry.unlink()
    project.run("init", "--from", labelled.target, expect=0)
    project.run("audit", labelled.target, expect=0)
    assert "project" in project.json("describe")["namespaces"]


def test_a_label_that_the_registry_lacks_is_a_finding(project, live_bank):
    live_bank.configure(retain_extraction_mode="concise", entity_labels=LABELS)
    live_bank.put(row("a", text="It uses port 83 <project=wiki>."), row("b", text="No label."))
    assert sorted(codes(project, live_bank)) == [
        ("fact-violation", "project:wiki"),
        ("missing-required", None),
    ]


def test_inspect_shows_a_transcript_as_a_conversation(project, corpus):
    turns = [{"role": "user", "content": "Which port?"}, {"role": "assistant", "content": "81."}]
    corpus.put(row("s", text=json.dumps(turns)))
    assert "user: Which port?\n  assistant: 81." in project.run("inspect", corpus.target, "s").out


def consolidated(bank, *rows):
    bank.configure(enable_observations=True, enable_auto_consolidation=False)
    bank.put(*rows)
    bank.consolidate()


def test_a_tag_that_scopes_leave_out_gains_facts_and_no_observations(project, live_bank):
    ids = ["a", "b", "c"]
    consolidated(
        live_bank, *(row(id, "harness:pi", observation_scopes=[["harness:pi"]]) for id in ids)
    )
    project.run("tag", live_bank.target, *ids, "--set", "project:shop", "--out", project.plan)
    (shift,) = project.json("show", project.plan, "--recall", "any_strict=project:shop")["impact"][
        "recall"
    ]
    assert shift["facts"] == {"before": 0, "gained": 3, "lost": 0}
    assert shift["observations"] == {"before": 0, "gained": 0, "lost": 0}
    assert "scopes leave the tag out" in shift["notes"][0]


def test_a_plan_says_that_a_shared_observation_stays_in_view(project, live_bank):
    consolidated(live_bank, row("hers", observation_scopes="shared"))
    project.run("tag", live_bank.target, "hers", "--add", "user:ana", "--out", project.plan)
    out = project.run("show", project.plan, "--recall", "user:ben", expect=0).out
    assert "loses 1 (1 fact, 0 observations)" in out
    assert "are still recalled" in out


def test_a_model_that_reads_only_untagged_observations_matches_nothing(project, live_bank):
    consolidated(live_bank, row("a", "project:shop", observation_scopes="shared"))
    for name, types in (("facts", ["world"]), ("observations", ["observation"])):
        body = {"name": name, "source_query": "?", "tags": ["project:shop"]}
        live_bank.call("POST", "/mental-models", body | {"trigger": {"fact_types": types}})
    (finding,) = project.json("audit", live_bank.target)["findings"]
    assert finding["code"] == "dependant-matches-nothing"
    assert '"observations"' in finding["message"]


@pytest.mark.parametrize(
    ("real", "typo"), [("project:shop", "project:shpo"), ("user:anna", "user:anan")]
)
def test_a_slip_in_a_scope_is_named(project, fake_bank, real, typo):
    fake_bank.configure(default_observation_scopes=[[typo], ["user:*"]])
    fake_bank.put(row("a", "project:shop", real, observation_scopes=[[typo], ["harness:pi"]]))
    assert codes(project, fake_bank) == [("dependant-unknown-tag", typo)] * 2


def test_the_remedy_for_a_fact_that_drifted_works(project, live_bank):
    live_bank.put(row("a", "project:blog"))
    (fact,) = live_bank.memories()
    live_bank.call("PATCH", f"/memories/{fact['id']}", {"state": "invalidated"})
    live_bank.retag("a", "project:shop")
    live_bank.call("PATCH", f"/memories/{fact['id']}", {"state": "valid"})
    finding = project.json("audit", live_bank.target, "--facts", expect=1)["findings"][0]

    for command in finding["message"].partition("over: ")[2].split(" && "):
        project.run(*shlex.split(command)[1:], expect=0)

    assert codes(project, live_bank, "--facts") == []
    assert live_bank.tags() == {"a": {"project:shop"}}


def test_a_strict_filter_on_a_thinly_covered_namespace_is_named(project, corpus):
    settings = '[recall.shop]\ntags = ["project:shop"]\nmatch = "any_strict"\n'
    (project.root / "tagctl.toml").write_text(settings)
    corpus.put(row("a", "project:shop"), row("b"))
    (warning,) = project.json("plan", corpus.target)["warnings"]
    assert "hides the 1 of 2 documents" in warning["message"]
    assert '{"not": {"tags": ["project:blog"]' in warning["message"]
    assert ("strict-filter-hides", None) in codes(project, corpus)
    assert project.json("tag", corpus.target, "b", "--set", "project:blog")["warnings"] == []


def test_a_filter_on_the_command_line_can_exclude(project, corpus):
    corpus.put(row("a", "scope:global"))
    project.run("tag", corpus.target, "a", "--add", "user:ana", "--out", project.plan)
    shown = project.json("show", project.plan, "--recall", "all_strict=scope:global,!user:ana")
    assert shown["impact"]["recall"][0]["lost"] == ["a"]


def test_one_facts_private_label_keeps_the_others_out_of_a_recall(project, live_bank):
    live_bank.configure(retain_extraction_mode="concise", entity_labels=LABELS)
    live_bank.put(row("session", text=SESSION), row("newer"))
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["project:blog"]\n')
    assert "port 81" not in project.run("recall", live_bank.target, "shop port", expect=0).out
