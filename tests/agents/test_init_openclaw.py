"""`init --openclaw` leaves a deployment that works, and says what to paste where."""

import json
import tomllib

import pytest

from tagctl.guard.items import Rewriter
from tests.support.corpora import Bank, row
from tests.support.registries import STARTER

SEVERAL = {"ownership": "explicit", "entries": {"main": {}, "ops": {}}}


@pytest.fixture
def init(project, fake):
    def run(*banks, rest=(), **plugin):
        for name in banks:
            bank = Bank(fake, name)
            bank.put(row("a", "scope:global"))
            bank.close()
        entries = {"hindsight-openclaw": {"config": {"hindsightApiUrl": fake.url, **plugin}}}
        config = {"plugins": {"entries": entries}, **dict(rest)}
        (project.root / "openclaw.json").write_text(json.dumps(config))
        return project.json("init", "--openclaw", "openclaw.json")

    return run


def banks_in(result):
    return {name: url.rpartition("/")[2] for name, url in result["targets"].items()}


def test_the_plugins_bank_is_main_and_the_default(project, init):
    init("openclaw", dynamicBankId=False)
    assert project.json("audit", "main")["documents"] == 1
    assert project.json("audit")["documents"] == 1


def test_a_default_that_was_chosen_stays(project, init):
    (project.root / "tagctl.toml").write_text('default_target = "jsonl:a.jsonl"\n')
    assert init("openclaw", dynamicBankId=False)["default_target"] is None


def test_among_dynamic_banks_main_is_the_owners_own_chat(init):
    result = init("main::direct::42", "main::main::anonymous")
    assert banks_in(result)["main"] == "main%3A%3Amain%3A%3Aanonymous"


def test_main_is_a_glob_until_a_person_says_which_bank_is_the_agents(project, init):
    result = init("main::direct::42", "main::direct::43", "unrelated")
    assert "mcp" not in result["snippets"]
    assert project.json("audit", "main")["documents"] == 2
    config = project.root / "tagctl.toml"
    config.write_text(config.read_text().replace("*%3A%3A*%3A%3A*", "main::direct::42"))
    assert "mcp" in init()["snippets"]


@pytest.mark.parametrize("is_dynamic", [True, False])
def test_mapped_banks_are_targets_whatever_the_prefix(init, is_dynamic):
    result = init(
        "home-openclaw",
        rest={"agents": SEVERAL},
        dynamicBankId=is_dynamic,
        bankIdPrefix="home",
        agentBankMap={"ops": "team"},
    )
    assert banks_in(result) == {"main": "home-openclaw", "hindsight-team": "team"}


def test_the_default_agents_mapped_bank_is_main(init):
    assert banks_in(init(dynamicBankId=False, agentBankMap={"main": "team"})) == {"main": "team"}


@pytest.mark.parametrize(
    ("plugin", "globs"),
    [
        ({}, ["*::*::*", "openclaw"]),
        ({"bankIdPrefix": "home", "agentBankMap": {"ops": "team"}}, ["home-*", "team"]),
        ({"dynamicBankGranularity": ["agent", "user"]}, ["*::*", "openclaw"]),
        ({"dynamicBankGranularity": ["agent"]}, ["main", "ops", "openclaw"]),
        ({"dynamicBankId": False, "bankId": "default"}, ["default"]),
    ],
)
def test_it_suggests_the_banks_for_the_guard(project, init, plugin, globs):
    gate = project.gate.read_text()
    assert init(rest={"agents": SEVERAL}, **plugin)["guard_banks"] == globs
    printed = project.run("init", "--openclaw", "openclaw.json", expect=0).out
    assert f"GUARD_BANKS = {json.dumps(globs)}" in printed
    assert project.gate.read_text() == gate


def test_with_several_agents_the_snippet_names_a_system_agent(init):
    agents = init(rest={"agents": SEVERAL})["snippets"]["llm_task"]["agents"]
    assert agents["defaults"] == {"systemAgent": {"agentId": "main"}}


def test_the_snippet_names_the_tokens_variable_and_holds_no_token(init):
    result = init(dynamicBankId=False, hindsightApiToken="literal-secret")
    server = result["snippets"]["mcp"]["mcp"]["servers"]["tagctl"]
    assert server["env"] == {"HINDSIGHT_API_TOKEN": "${HINDSIGHT_API_TOKEN}"}
    assert "literal-secret" not in json.dumps(result)


def test_the_gateways_own_port_and_variable_are_kept_once(project, init):
    gateway = {"port": 19000, "auth": {"token": "${CLAW_TOKEN}"}}
    for _ in range(2):
        result = init(rest={"gateway": gateway}, dynamicBankId=False)
    classifier = tomllib.loads((project.root / "tagctl.toml").read_text())["classifier"]
    assert classifier["gateway_url"] == "http://127.0.0.1:19000"
    assert classifier["gateway_token_env"] == "CLAW_TOKEN"
    assert result["notes"] == []


def test_under_the_starter_a_page_gets_its_own_tags_but_for_provenance():
    stated = ["scope:global", "project:shop", "lifecycle:odd", "source:upload"]
    item = {"content": f"---\ntags: {stated}\n---\nText"}
    (stored,) = Rewriter(STARTER).rewrite("page", [item], None)
    assert stored["tags"] == ["scope:global", "project:shop"]
