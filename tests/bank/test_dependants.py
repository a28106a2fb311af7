"""Whatever names a tag in a bank follows it through renames, aliases and deprecations."""

import json
from contextlib import closing

import pytest

from tests.support.corpora import Bank, row

REGISTRY = """\
version: 1
namespaces:
  domain:
    values:
      infrastructure: {aliases: [infra]}
      storage: {}
      disks: {deprecated: true, replaced_by: storage}
  customer: {aliases: [company], pattern: "[a-z]+"}
  project: {pattern: "[a-z]+"}
"""
GROUPS = [{"not": {"tags": ["domain:disks"], "match": "any_strict"}}]


@pytest.fixture(autouse=True)
def _registry(project):
    project.registry.write_text(REGISTRY)
    project.open_gate()


def add_model(bank, name, *tags, **more):
    body = {"name": name, "source_query": "What?", "tags": list(tags), **more}
    bank.call("POST", "/mental-models", body)


def models(bank):
    rows = bank.call("GET", "/mental-models", detail="content")["items"]
    return {each["name"]: each for each in rows}


def config(bank):
    return bank.call("GET", "/config")["config"]


def outdated(project, bank):
    findings = project.json("audit", bank.target, expect=None)["findings"]
    return {each["tag"] for each in findings if each["code"] == "dependant-outdated-tag"}


@pytest.mark.parametrize("command", ["plan", "sweep", "sweep --apply"])
def test_aliases_and_deprecations_are_carried_and_an_audit_fails_until_then(project, bank, command):
    bank.put(row("a", "domain:infrastructure"))
    add_model(bank, "tagged", "domain:infra")
    add_model(bank, "grouped", trigger={"tag_groups": GROUPS})
    bank.call(
        "POST", "/directives", {"name": "d", "content": "Be brief.", "tags": ["domain:disks"]}
    )
    project.run("audit", bank.target, expect=1)
    assert outdated(project, bank) == {"domain:infra", "domain:disks"}

    if command == "sweep --apply":
        project.run(*command.split(), bank.target, expect=0)
    else:
        project.mend(command, bank.target)

    assert models(bank)["tagged"]["tags"] == ["domain:infrastructure"]
    assert models(bank)["grouped"]["trigger"]["tag_groups"][0]["not"]["tags"] == ["domain:storage"]
    assert bank.call("GET", "/directives")["items"][0]["tags"] == ["domain:storage"]
    project.run("audit", bank.target, expect=0)


def test_a_knowledge_page_is_carried(project, live_bank):
    live_bank.put(row("a", "domain:infra"))
    page = {"name": "page", "source_query": "What?", "tags": ["domain:infra"]}
    live_bank.call("POST", "/knowledge-base/pages", page)
    live_bank.settle()
    project.mend("plan", live_bank.target)
    assert [each["tags"] for each in models(live_bank).values()] == [["domain:infrastructure"]]


def test_a_reverted_carry_stays_reverted(project, fake_bank):
    fake_bank.put(row("a", "domain:infra"))
    add_model(fake_bank, "tagged", "domain:infra")
    project.mend("plan", fake_bank.target)
    project.mend("revert", fake_bank.target)
    assert project.json("plan", fake_bank.target)["changes"] == 0
    assert project.json("plan", fake_bank.target, "--redo")["changes"] == 2


@pytest.mark.parametrize("server", ["fake", pytest.param("1.2.0", marks=pytest.mark.live)])
def test_globs_in_config_and_scopes_follow_their_namespace(project, request, live_server, server):
    strategies = [{"scopes": [{"tags": ["company:*"]}], "observations_mission": "company:*"}]
    server = request.getfixturevalue("fake") if server == "fake" else live_server(server)
    with closing(Bank(server, consolidation_strategies=strategies)) as bank:
        bank.configure(default_observation_scopes=[["company:*"], ["host:dev"]])
        bank.put(row("a", "company:acme", observation_scopes=[["company:*"]]))
        before = config(bank)

        listed = project.mend("plan", bank.target)["impact"]["dependants"]

        assert {(each["kind"], each["tag"], each["carried"]) for each in listed} == {
            ("config", "company:*", True),
            ("observation_scope", "company:*", True),
        }
        (strategy,) = config(bank)["consolidation_strategies"]
        assert strategy["scopes"][0]["tags"] == ["customer:*"]
        assert strategy["observations_mission"] == "company:*"
        assert config(bank)["default_observation_scopes"] == [["customer:*"], ["host:dev"]]
        assert bank.rows()["a"]["retain_params"]["observation_scopes"] == [["customer:*"]]

        project.mend("revert", bank.target)

        assert config(bank) == before
        assert bank.rows()["a"]["retain_params"]["observation_scopes"] == [["company:*"]]


def test_a_glob_that_one_renamed_tag_leaves_is_listed_and_left(project, fake_bank):
    fake_bank.configure(observation_scope_limits=[{"scope": ["project:*"], "limit": 5}])
    fake_bank.put(row("a", "project:acme"))
    planned = project.json("plan", fake_bank.target, "--rename", "project:acme=customer:acme")
    assert planned["impact"]["dependants"] == [
        {"kind": "config", "name": "observation_scope_limits", "tag": "project:*", "carried": False}
    ]


def test_a_plan_cannot_change_more_of_a_setting_than_its_tags(project, fake_bank):
    fake_bank.configure(retain_mission="Keep.")
    fake_bank.put(row("a", "domain:infra"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    edit = {"add": ["domain:storage"], "remove": ["Keep."], "was": ["Keep."]}
    project.edit_plan(
        {"kind": "config_tags", "id": "retain_mission", "becomes": edit["add"]} | edit
    )
    project.run("apply", project.plan, expect=4)
    assert config(fake_bank)["retain_mission"] == "Keep."


def test_a_filter_for_a_label_that_only_facts_carry_stays(project, live_bank):
    labels = [{"key": "project", "type": "text", "tag": True}]
    live_bank.configure(retain_extraction_mode="concise", entity_labels=labels)
    live_bank.put(row("a", text="It uses port 81 <project=shop>."))
    add_model(live_bank, "shop", "project:shop")
    planned = project.mend("plan", live_bank.target, "--rename", "project:shop=project:store")
    assert models(live_bank)["shop"]["tags"] == ["project:shop"]
    assert [each["code"] for each in planned["warnings"]] == ["label-stays"]


def test_a_filter_stays_with_documents_that_may_not_be_written(project, fake_bank):
    fake_bank.configure(retain_strategies={"x": {"entity_labels": [{"key": "mood", "tag": True}]}})
    fake_bank.put(row("a", "domain:infra"))
    add_model(fake_bank, "tagged", "domain:infra")
    project.run("sweep", fake_bank.target, "--apply", expect=3)
    assert models(fake_bank)["tagged"]["tags"] == ["domain:infra"]


@pytest.mark.parametrize("flags", [("--id", "a"), ("--limit", "1")])
def test_a_sweep_of_a_few_documents_moves_no_filter(project, fake_bank, flags):
    fake_bank.put(row("a", "domain:infra"), row("b", "domain:infra"))
    add_model(fake_bank, "tagged", "domain:infra")
    project.run("sweep", fake_bank.target, "--apply", *flags, expect=0)
    assert models(fake_bank)["tagged"]["tags"] == ["domain:infra"]


def test_what_the_contract_governs_is_left_to_it(project, fake_bank):
    contract = {"config": {"observation_scope_limits": [{"scope": ["company:*"], "limit": 5}]}}
    (project.root / "taxonomy/bank_contract.yaml").write_text(json.dumps(contract))
    fake_bank.configure(**contract["config"])
    fake_bank.put(row("a"))
    assert project.json("plan", fake_bank.target)["changes"] == 0
    assert outdated(project, fake_bank) == {"company:*"}
