"""A bank against its contract: audit, plan, apply and revert."""

import json

import pytest

from tests.support.corpora import row
from tests.support.loopback import DROP, Reply

CONTRACT = """\
version: 1
config:
  retain_mission: |
    Keep décisions.
    And reasons.
  retain_chunk_size: 3000
  disposition_skepticism: 4
  reflect_source_facts_max_tokens: 4096
  reflect_mission: null
  recall_budget_max: 3000
directives:
  - {name: new, content: Cite dates.}
  - {name: edited, content: Be brief., tags: ["scope:session", "scope:global"]}
entity_labels: {namespaces: [scope]}
"""


def write_contract(project, text=CONTRACT):
    (project.root / "taxonomy/bank_contract.yaml").write_text(text, "utf-8")
    project.open_gate()


def overrides(bank):
    return bank.call("GET", "/config")["overrides"]


def directives(bank):
    rows = bank.call("GET", "/directives", active_only="false")["items"]
    fields = ("name", "content", "priority", "is_active", "tags")
    return sorted(tuple(each[field] for field in fields) for each in rows)


def codes(result, key="findings"):
    return [each["code"] for each in result[key]]


@pytest.fixture
def drifted(project, fake_bank):
    fake_bank.put(row("a", "scope:global"))
    write_contract(project)
    return fake_bank


def test_drift_is_found_mended_and_reverted_and_the_rest_is_left_alone(project, bank):
    bank.put(row("a", "scope:global"))
    bank.configure(disposition_skepticism=2, reflect_mission="Theirs.", disposition_empathy=5)
    for name in ("edited", "unnamed"):
        fields = {"content": "Theirs.", "priority": 7, "is_active": False}
        bank.call("POST", "/directives", {"name": name, **fields})
    before = overrides(bank), directives(bank)
    write_contract(project)
    findings = project.json("audit", bank.target, expect=1)["findings"]
    assert [each["line"] for each in findings] == [3, 7, 8, 9, 10, 14, 12, 13]
    assert findings[1]["message"] == "disposition_skepticism is 2, and should be 4"
    assert project.mend("plan", bank.target)["changes"] == 8
    after = overrides(bank)
    assert after["retain_mission"] == "Keep décisions.\nAnd reasons."
    assert [group["key"] for group in after["entity_labels"]] == ["scope"]
    assert (after["disposition_empathy"], after["retain_extraction_mode"]) == (5, "chunks")
    assert not {"reflect_mission", "retain_chunk_size"} & set(after)
    assert directives(bank) == [
        ("edited", "Be brief.", 7, False, ["scope:global", "scope:session"]),
        ("new", "Cite dates.", 0, True, []),
        ("unnamed", "Theirs.", 7, False, []),
    ]
    project.run("audit", bank.target, expect=0)
    assert project.json("apply", project.plan)["already"] == 8
    project.mend("revert", bank.target)
    # The server refuses to unset this key, so its default comes back as the bank's own.
    assert (overrides(bank), directives(bank)) == (
        before[0] | {"recall_budget_max": 2000},
        before[1],
    )
    assert codes(project.json("plan", bank.target), "warnings") == ["withheld"] * 8
    assert project.json("plan", bank.target, "--redo")["changes"] == 8


def test_contract_governs_only_the_banks_that_it_names(project, drifted, corpus):
    write_contract(project, f"{CONTRACT}banks: [some-other]\n")
    project.run("audit", drifted.target, expect=0)
    write_contract(project)
    corpus.put(row("a", "scope:global"))
    assert project.json("plan", corpus.target)["changes"] == 0


def test_closed_gate_keeps_settings_as_they_are(project, drifted):
    before = overrides(drifted)
    project.run("plan", drifted.target, expect=0)
    project.close_gate()
    project.run("apply", drifted.target, expect=3)
    assert (overrides(drifted), directives(drifted)) == (before, [])


def test_setting_that_someone_changed_since_is_stale_and_is_not_reverted(project, drifted):
    project.run("plan", drifted.target, expect=0)
    drifted.configure(disposition_skepticism=1)
    assert project.json("apply", drifted.target, expect=4)["stale"] == 1
    drifted.configure(retain_mission="Mine now.")
    assert codes(project.mend("revert", drifted.target), "warnings") == ["not-reverted"]
    left = overrides(drifted)
    assert (left["retain_mission"], left["disposition_skepticism"]) == ("Mine now.", 1)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"new": 5}, "not the value that the bank contract gives"),
        ({"id": "disposition_empathy"}, "does not govern"),
        ({"new": 1, "why": {"disposition_skepticism": "revert"}}, "undoes nothing"),
        ({"add": ["scope:global"]}, "no tags"),
    ],
)
def test_edited_line_is_vetted_against_the_contract(project, drifted, edit, cause):
    before = overrides(drifted)
    project.run("plan", drifted.target, "--out", project.plan, expect=0)
    project.edit_plan(project.planned()["disposition_skepticism"] | edit)
    assert cause in project.run("apply", project.plan, expect=2).err
    assert overrides(drifted) == before


def test_revert_line_must_give_back_the_journals_value(project, drifted):
    project.mend("plan", drifted.target)
    project.run("revert", drifted.target, "--out", project.plan, expect=0)
    project.edit_plan(project.planned()["retain_mission"] | {"new": "Slipped in."})
    assert "undoes nothing" in project.run("apply", project.plan, expect=2).err


def test_config_that_does_not_read_back_is_a_mismatch(project, fake, drifted):
    write_contract(project, "version: 1\nconfig: {retain_mission: Keep all.}")
    fake.intercept = lambda request, proceed: Reply({}) if request.method == "PATCH" else proceed()
    project.run("plan", drifted.target, expect=0)
    assert project.json("apply", drifted.target, expect=5)["mismatch"] == 1


def test_lost_reply_does_not_create_a_directive_twice(project, fake, drifted):
    fake.intercept = lambda r, proceed: proceed() and DROP if r.method == "POST" else proceed()
    project.mend("plan", drifted.target)
    assert [each[0] for each in directives(drifted)] == ["edited", "new"]


def test_bank_deleted_during_a_run_is_not_created_again(project, fake, drifted):
    def delete_after_first_write(request, proceed):
        reply = proceed()
        if request.method == "PATCH":
            fake.banks.clear()
        return reply

    project.run("plan", drifted.target, expect=0)
    fake.intercept = delete_after_first_write
    assert "is not on" in project.run("apply", drifted.target, expect=2).err
    assert fake.banks == {}


def test_what_cannot_be_mended_is_reported_and_the_rest_is_mended(project, bank):
    bank.put(row("a", "scope:global"))
    for _ in range(2):
        bank.call("POST", "/directives", {"name": "twice", "content": "Theirs."})
    write_contract(
        project,
        "version: 1\nnewer_keys: [future]\nconfig: {future: 1, retain_mission: Keep all.}\n"
        "directives: [{name: twice, content: Ours.}]",
    )
    left = ["unknown-config-key", "duplicate-directive"]
    assert codes(project.mend("plan", bank.target), "warnings") == left
    assert codes(project.json("audit", bank.target, expect=1)) == left


def test_plan_shows_each_whole_value_and_warns_of_labels_that_tag_facts(project, drifted):
    write_contract(project, CONTRACT.replace("[scope]}", "[scope], tag: true}"))
    assert codes(project.json("plan", drifted.target), "warnings") == ["irreversible-labels"]
    mission = json.dumps("Keep décisions.\nAnd reasons.", ensure_ascii=False)
    out = project.run("show", drifted.target, expect=0).out
    assert mission in out
    assert '"key": "scope"' in out
    assert "Cite dates." in project.run("show", drifted.target, "--format", "html", expect=0).out


def test_plan_shows_the_value_that_a_setting_loses(project, drifted):
    mission = "A mission that someone wrote for this one bank."
    drifted.configure(retain_mission=mission)
    groups = project.json("plan", drifted.target)["groups"]
    was = {group["tag"]: group["was"] for group in groups if group["was"]}
    assert was == {"retain_mission": json.dumps(mission), "recall_budget_max": "2000"}
    assert mission in project.run("show", drifted.target, expect=0).out
    page = project.run("show", drifted.target, "--format", "html", expect=0).out
    assert f'"remove">- &#34;{mission}' in page
    assert f"<code>&#34;{mission}&#34;</code></td></tr>" not in page  # The column of what is kept.


def test_key_that_is_lost_after_its_read_back_is_a_mismatch(project, fake, drifted):
    def forget_config_at_the_directives(request, proceed):
        if request.method == "POST":
            fake.banks[drifted.name].config.pop("retain_mission", None)
        return proceed()

    project.run("plan", drifted.target, expect=0)
    fake.intercept = forget_config_at_the_directives
    problems = project.json("apply", drifted.target, expect=5)["problems"]
    assert [each["document"] for each in problems] == ["retain_mission"]


@pytest.mark.parametrize(
    "labels",
    [
        "entity_labels: {namespaces: [scope]}",
        "config: {entity_labels: [{key: scope, values: [{value: global}]}]}",
    ],
)
def test_the_contracts_labels_leave_a_banks_other_groups_alone(project, bank, labels):
    theirs = {"key": "mood", "type": "value", "values": [{"value": "calm"}]}
    bank.configure(entity_labels=[{"key": "scope", "values": [{"value": "old"}]}, theirs])
    bank.put(row("a", "scope:global"))
    write_contract(project, f"version: 1\n{labels}\n")
    project.mend("plan", bank.target)
    ours, other = overrides(bank)["entity_labels"]
    assert ours["values"][0]["value"] == "global"
    assert other == theirs
    assert codes(project.json("audit", bank.target)) == []
