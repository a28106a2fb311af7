"""From an empty folder to a reviewed plan: `init --from`, `--starter` and the default target."""

import json
import shlex
import tomllib

import pytest

from tagctl.ops.audit import audit
from tagctl.ops.deployment import Deployment
from tagctl.ops.init import init
from tagctl.registry.load import load_registry
from tests.support.corpora import JsonlCorpus, row
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN
from tests.support.registries import STARTER


@pytest.fixture
def empty(project):
    project.registry.unlink()
    (project.root / "tagctl.toml").unlink()
    return project


def suggested(outcome):
    """Each suggested tagctl command by name, as the words after `tagctl -C DIR`."""
    lines = outcome.out.partition("\nNext\n")[2].splitlines()
    commands = [shlex.split(line.rpartition("&&")[2], comments=True) for line in lines]
    return {words[3]: words[3:] for words in commands if words[0] == "tagctl"}


def config(project):
    return tomllib.loads((project.root / "tagctl.toml").read_text())


def test_suggested_commands_lead_from_no_tags_to_a_written_plan(empty, store, model):
    store.put(row("a", text="[scope:global]"))
    steps = suggested(empty.run("init", "--from", store.target, "--starter", expect=0))
    assert (steps["audit"], steps["label"]) == (["audit"], ["label"])
    assert steps["sweep"] == ["sweep", "--model", "NAME", "--base-url", "URL"]
    empty.run(*steps["audit"], expect=1)
    swept = suggested(empty.run("sweep", *model.flags, expect=0))
    empty.run(*swept["show"], expect=0)
    assert "0 proposals left" in empty.run(*steps["review"], keys="a\n", expect=0).out
    empty.open_gate()
    empty.run(*swept["apply"], expect=0)
    assert store.tags() == {"a": {"scope:global"}}


def test_store_with_no_tags_gets_the_whole_starter(empty, corpus):
    corpus.put(row("a"))
    assert "--starter" in empty.run("init", "--from", corpus.target, expect=2).err
    assert not (empty.root / "tagctl.toml").exists()
    result = empty.json("init", "--from", corpus.target, "--starter")
    assert result["added"] == list(STARTER.namespaces)
    assert load_registry(empty.registry).spec == STARTER.spec


def test_starter_needs_a_source_with_documents(empty, corpus):
    assert "--from" in empty.run("init", "--starter", expect=2).err
    assert "no documents" in empty.run("init", "--from", corpus.target, "--starter", expect=2).err
    assert not empty.registry.exists()


def test_draft_with_nothing_for_a_model_says_how_to_get_the_starter(empty, corpus):
    corpus.put(row("a", "colour:red"))
    again = suggested(empty.run("init", "--from", corpus.target, expect=0))["init"]
    empty.registry.unlink()
    steps = suggested(empty.run(*again, expect=0))
    assert "init" not in steps
    assert steps["audit"] == ["audit"]
    assert {"colour", "scope"} <= load_registry(empty.registry).namespaces.keys()


def test_a_half_tagged_store_gets_the_starters_settings_with_its_own_values(empty, corpus):
    corpus.put(
        row("a", "scope:repository", "project:shop"),
        row("b", "scope:team", "project:blog", "lifecycle:draft"),
        row("c", "scope:repository"),
        row("d", "scope:repo"),
        row("e"),
    )
    assert empty.json("init", "--from", corpus.target, "--starter")["added"] == ["source"]

    spec = load_registry(empty.registry).spec
    scope, project = spec.namespaces["scope"], spec.namespaces["project"]
    assert (scope.set_by, scope.required, scope.max) == ("model", True, 1)
    assert set(scope.values) == {"global", "repository", "session", "team", "unclassified"}
    assert scope.values["repository"].aliases == ["project", "repo"]
    assert (project.set_by, set(project.values)) == ("model", {"shop", "blog"})
    assert spec.namespaces["lifecycle"].values["superseded"].hidden
    assert spec.rules == STARTER.spec.rules
    empty.run("plan", "--out", empty.plan, expect=0)
    assert {id: each["add"] for id, each in empty.planned().items()} == {"d": ["scope:repository"]}
    empty.run("label", "--namespace", "scope", "--namespace", "project", keys="q\n", expect=0)


def test_a_store_that_has_only_projects_is_not_asked_for_a_scope(empty, corpus):
    corpus.put(row("a", "project:shop"), row("b"))
    empty.run("init", "--from", corpus.target, "--starter", expect=0)
    (finding,) = empty.json("audit", expect=1)["findings"]
    assert (finding["document"], finding["namespace"]) == ("b", "project")


def test_a_namespace_keeps_the_stores_spelling(empty, corpus):
    corpus.put(row("a", "Scope:Global"))
    empty.run("init", "--from", corpus.target, "--starter", expect=0)
    registry = load_registry(empty.registry)
    assert registry.spec.namespaces["Scope"].set_by == "model"
    assert registry.read("Scope:Global").is_current
    empty.run("lint", "--strict", expect=0)


def test_a_namespace_that_a_banks_labels_define_is_left_as_they_have_it(empty, fake_bank):
    fake_bank.configure(entity_labels=[{"key": "scope", "type": "text", "tag": True}])
    fake_bank.put(row("a", "colour:red"))
    empty.run("init", "--from", fake_bank.target, "--starter", expect=0)
    scope = load_registry(empty.registry).spec.namespaces["scope"]
    assert (scope.set_by, scope.values) == ("rule", {})


@pytest.mark.parametrize("flags", [(), ("--from", "jsonl:memories.jsonl", "--starter")])
def test_the_starters_commented_rules_work_once_uncommented(empty, corpus, flags):
    corpus.put(
        row("shop/ports", "scope:global"),
        row("sale", "scope:global", "lifecycle:time-bounded", date="2020-01-01"),
    )
    empty.run("init", *flags, expect=0)
    empty.registry.write_text(empty.registry.read_text().replace("  # - {", "  - {"))
    empty.run("lint", "--strict", expect=0)
    empty.mend("plan", corpus.target)
    assert corpus.tags() == {
        "shop/ports": {"scope:global", "project:shop"},
        "sale": {"scope:global", "lifecycle:superseded"},
    }


def test_starters_pattern_does_not_let_a_suspect_in(empty, corpus):
    corpus.put(row("a", suspect := "project:" + "x" * 600))
    empty.run("init", "--from", corpus.target, "--starter", expect=0)
    assert load_registry(empty.registry).read(suspect).defect


def test_bank_is_named_by_its_url_and_without_its_token(empty, fake, fake_bank, monkeypatch):
    fake_bank.put(row("a", "colour:red"))
    monkeypatch.setenv("HINDSIGHT_API_URL", fake.url)
    result = empty.json("init", "--from", f"hindsight:{fake_bank.name}")
    assert (result["default_target"], result["targets"]) == ("main", {"main": fake_bank.target})
    assert TOKEN not in (empty.root / "tagctl.toml").read_text()
    monkeypatch.delenv("HINDSIGHT_API_URL")
    assert empty.json("audit")["target"] == fake_bank.target


def test_relative_path_moves_with_the_deployment(tmp_path):
    name = 'my "é" \\1.jsonl'
    (tmp_path / "old").mkdir()
    JsonlCorpus(tmp_path / "old" / name).put(row("a", "colour:red"))
    init(Deployment(tmp_path / "old"), f"jsonl:{name}")
    assert Project((tmp_path / "old").rename(tmp_path / "new")).json("audit")["documents"] == 1


def test_path_that_toml_cannot_hold_is_not_written_to_it(empty):
    corpus = JsonlCorpus(empty.root / "odd\x7f.jsonl")
    corpus.put(row("a", "colour:red"))
    assert "make it default_target" in empty.run("init", "--from", corpus.target, expect=0).out
    assert config(empty) == {"version": 1}


def test_existing_config_is_left_alone_and_commands_name_the_target(empty, corpus):
    corpus.put(row("a", "colour:red"))
    (empty.root / "tagctl.toml").write_text(mine := 'default_target = "jsonl:other.jsonl"')
    outcome = empty.run("init", "--from", corpus.target, expect=0)
    assert (empty.root / "tagctl.toml").read_text() == mine
    assert suggested(outcome)["audit"] == ["audit", corpus.target]


@pytest.mark.parametrize("is_same_bank", [True, False])
def test_source_is_listed_once_beside_openclaws_stores(empty, fake, fake_bank, is_same_bank):
    fake_bank.put(row("a", "colour:red"))
    bank = fake_bank.name if is_same_bank else "other"
    plugin = {"hindsightApiUrl": fake.url, "dynamicBankId": False, "bankId": bank}
    claw = {"plugins": {"entries": {"hindsight-openclaw": {"config": plugin}}}}
    claw["agents"] = {"entries": {"main": {"workspace": "workspace"}}}
    (empty.root / "openclaw.json").write_text(json.dumps(claw))
    empty.run("init", "--from", fake_bank.target, "--openclaw", "openclaw.json", expect=0)
    assert list(config(empty)["targets"]) == ["main", "hindsight"][: 2 - is_same_bank]
    assert empty.json("audit")["target"] == fake_bank.target


def test_a_program_can_use_the_default_target_at_once(tmp_path, corpus):
    corpus.put(row("a"))
    deployment = Deployment(tmp_path / "new")
    init(deployment, corpus.target, starter=True)
    assert audit(deployment).documents == 1
