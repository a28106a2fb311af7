"""What lint makes of the modes, scopes and filters in an agent's config and the bank contract."""

import json

import pytest

REGISTRY = """\
namespaces:
  project: {values: [shop, blog]}
  team: {pattern: "[a-z]+", values: [storage]}
  session: {pattern: ".+"}
"""
SESSION = {"retain_tags": ["session:{session_id}"]}


@pytest.fixture
def lint(project):
    project.registry.write_text(REGISTRY)

    def run(config=None, contract=""):
        (project.root / "agent.json").write_text(json.dumps(config))
        (project.root / "taxonomy/bank_contract.yaml").write_text(f"version: 1\n{contract}")
        files = ["agent.json"] if config else []
        findings = project.run("lint", *files, "--format", "json").json["findings"]
        return [(each["code"], each.get("tag")) for each in findings]

    return run


def plugin(**settings):
    return {"plugins": {"entries": {"hindsight-openclaw": {"config": settings}}}}


@pytest.mark.parametrize("key", ["observation_scopes", "observationScopes"])
@pytest.mark.parametrize(
    "scopes", [[["project:shop"], ["project:shpo"]], ["project:shpo"], '[["project:shpo"]]']
)
def test_a_bad_tag_in_a_configs_scopes_is_named(lint, key, scopes):
    assert lint({key: scopes}) == [("unknown-value", "project:shpo")]


@pytest.mark.parametrize(
    "setting",
    [
        "default_observation_scopes: [[TAG]]",
        "retain_strategies: {a: {default_observation_scopes: [[TAG]]}}",
        "observation_scope_limits: [{scope: [TAG], limit: 5}]",
        "consolidation_strategies: [{scopes: [{tags: [TAG], tags_match: all}]}]",
    ],
)
@pytest.mark.parametrize(
    ("tag", "codes"),
    [
        ("project:shpo", ["unknown-value"]),
        ("projcet:*", ["unknown-namespace"]),
        ("team:storgae", ["likely-typo"]),
        ("project:*", []),
        ("team:network", []),
    ],
)
def test_the_tags_of_a_contracts_scopes_are_checked(lint, setting, tag, codes):
    contract = f"config: {{{setting.replace('TAG', json.dumps(tag))}}}"
    assert lint(contract=contract) == [(code, tag) for code in codes]


def test_a_glob_in_a_configs_scopes_must_match_a_tag(lint):
    config = {"observation_scopes": [["project:*", "projcet:*"]]}
    assert lint(config) == [("unknown-namespace", "projcet:*")]


@pytest.mark.parametrize(
    "config",
    [
        SESSION | {"observation_scopes": "shared"},
        SESSION | {"observation_scopes": [["project:shop"]]},
        SESSION | {"observation_scopes": [[]]},
        {"observationScopes": "shared", "harnesses": {"codex": SESSION}},
    ],
)
def test_session_tags_that_split_no_observations_give_no_finding(lint, config):
    assert lint(config) == []


@pytest.mark.parametrize(
    "config",
    [
        SESSION | {"observation_scopes": "combined"},
        SESSION | {"observation_scopes": [SESSION["retain_tags"]]},
        {"one": {"observationScopes": "shared"}, "other": SESSION},
    ],
)
def test_session_tags_that_split_observations_do(lint, config):
    assert lint(config) == [("per-conversation-tag", "session:{session_id}")]


@pytest.mark.parametrize(
    "config",
    [
        {"recall_tags_match": "any-strict"},
        {"recallTagsMatch": "ANY"},
        {"recallTagsMatch": True},
        {"recallTagGroups": [{"not": {"tags": ["project:shop"], "match": "strict"}}]},
        {"observation_scopes": "per-tag"},
    ],
)
def test_a_mode_that_the_server_lacks_is_an_error(lint, config):
    assert lint(config | {"retainTags": ["project:shop"]}) == [("bad-mode", None)]


@pytest.mark.parametrize("tag", ["team:{user_id}", "{{team}}", "team:$TEAM"])
def test_a_template_in_a_recall_is_an_error(lint, tag):
    assert lint({"recallTags": [tag]}) == [("recall-template", tag)]
    assert lint({"recallTagGroups": [{"tags": [tag]}]}) == [("recall-template", tag)]


@pytest.mark.parametrize(
    "settings",
    [
        {"recallTags": ["project:shop"]},
        {"recallTags": []},
        {"recallTagsMatch": "any"},
        {"recallTagGroups": [{"tags": ["project:shop"]}]},
        {"observationScopes": "shared"},
        {"retain_tags": ["project:shop"]},
    ],
)
def test_a_key_that_openclaws_plugin_lacks_is_an_error(lint, settings):
    assert lint(plugin(**settings)) == [("unsupported-key", None)]


def test_a_mapped_bank_is_held_to_the_contract(lint):
    config = plugin(
        retainTags=["project:shop"],
        retainMission="Keep all.",
        dynamicBankId=False,
        agentBankMap={"ops": "team"},
    )
    contract = "banks: [team]\nconfig: {retain_mission: Keep decisions.}"
    assert lint(config, contract) == [("contradicts-contract", None)]
