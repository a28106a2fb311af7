import json
import tomllib

import pytest

from tests.support.corpora import row
from tests.support.real_hindsight import TOKEN
from tests.support.workspaces import Omg, Vault


@pytest.fixture
def two(project, corpus, tmp_path):
    vault = Vault(tmp_path)
    corpus.put(
        row("a", "scope:global", "domain:storage"), row("b", "scope:repo", "project:x"), row("c")
    )
    vault.put(row("d", "scope:session", "domain:security"), row("e"))
    config = f"[targets]\nrows = {json.dumps(corpus.target)}\nvault = {json.dumps(vault.target)}\n"
    (project.root / "tagctl.toml").write_text(config)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (("--tag", "domain:*"), "ad"),
        (("--tag", "domain:*", "--tag", "scope:global"), "a"),
        (("--tag", "domain:*", "--exclude", "scope:global"), "d"),
        (("--tag", "scope:*", "--tag", "!domain:*"), "b"),
        (("--tag", "scope:repository", "--tag", "scope:session", "--any"), "bd"),
        (("--exclude", "*"), "ce"),
        (("--tag", "host:dev"), ""),
    ],
)
def test_find(project, two, flags, names):
    matches = project.json("find", "rows", "vault", *flags)["matches"]
    assert "".join(match["id"].removesuffix(".md")[-1] for match in matches) == names
    assert len(project.run("find", "--all", *flags, expect=0).out.splitlines()) == len(names)


def test_audit_of_all_is_one_report_with_one_baseline(project, two):
    result = project.json("audit", "--all", expect=1)
    assert (result["documents"], result["targets"]["vault"]["untagged"]) == (5, 1)
    assert [finding["target"] for finding in result["findings"]] == ["rows", "rows", "vault"]
    assert "vault: sub folder/e.md" in project.run("audit", "--all", expect=1).out
    project.run("audit", "--all", "--write-baseline", "known.json", expect=0)
    project.run("audit", "--all", "--baseline", "known.json", expect=0)


@pytest.mark.parametrize(
    "command", [("audit",), ("audit", "--format", "html"), ("find", "--tag", "*")]
)
def test_target_that_cannot_be_read_fails_the_command_and_not_the_others(
    project, two, corpus, command
):
    corpus.path.unlink()
    result = project.run(*command, "--all", expect=2)
    assert result.err.startswith("error: rows: there is no file")
    assert "sub folder/" in result.out


def test_front_matter_in_an_ingested_page_gives_the_tags_that_are_allowed(project, store, model):
    tags = "[Scope:Global, domain/storage, host:dev, domain:wild, correction:operator-confirmed]"
    store.put(
        row("page", text=f"---\nstatus: old\ntags: {tags}\n---\nText"),
        row("plain", text="[scope:session]"),
    )
    project.replace_rules(
        'rules:\n  - {when: {id: "*"}, copy_tags: ["scope:*", "domain:*", "correction:*"]}\n'
        '  - {when: {front_matter.status: old}, add: ["lifecycle:superseded"]}\n'
        '  - {when: {older_than: 1d}, add: ["host:dev"]}\n'
    )
    project.mend("sweep", store.target, *model.flags)
    assert store.tags()["page"] == {"scope:global", "domain:storage", "lifecycle:superseded"}
    assert model.texts() == ["[scope:session]"]


class TestInitFromOpenClaw:
    @pytest.fixture
    def init(self, project):
        def run(plugin, agents=None):
            entries = {"hindsight-openclaw": {"config": {"$include": "plugin.json"}}}
            config = {
                "gateway": {"auth": {"token": "gateway-secret"}},
                "plugins": {"entries": entries},
            }
            (project.root / "plugin.json").write_text(json.dumps(plugin))
            path = project.root / "openclaw.json"
            path.write_text(content := "// JSON5\n" + json.dumps(config | {"agents": agents}))
            result = project.run("init", "--openclaw", path, expect=0)
            text = (project.root / "tagctl.toml").read_text()
            assert "-secret" not in text + result.out
            assert path.read_text() == content
            return tomllib.loads(text)["targets"]

        return run

    @pytest.mark.parametrize(
        ("token", "variable"),
        [
            ({"source": "env", "provider": "default", "id": "MY_TOKEN"}, "MY_TOKEN"),
            ("${MY_TOKEN}", "MY_TOKEN"),
            ("literal-secret", None),
        ],
    )
    def test_fixed_bank_and_token_reference(self, init, monkeypatch, token, variable):
        monkeypatch.setenv("MY_TOKEN", "variable-secret")
        monkeypatch.setenv("MEMORY_HOST", "memory.invalid")
        plugin = {
            "hindsightApiUrl": "http://${MEMORY_HOST}/",
            "dynamicBankId": False,
            "bankIdPrefix": "home",
        }
        bank = init(plugin | {"hindsightApiToken": token})["main"]
        assert (bank["target"], bank.get("token_env")) == (
            "http://memory.invalid/v1/default/banks/home-openclaw",
            variable,
        )

    def test_dynamic_banks_and_each_agents_stores_then_one_audit(
        self, init, project, fake, fake_bank, tmp_path, monkeypatch
    ):
        monkeypatch.setenv("MY_TOKEN", TOKEN)
        fake_bank.put(row("a", "scope:global"))
        fake.banks["home-main::direct%3A42::42"] = fake.banks.pop(fake_bank.name)
        Omg(tmp_path).put(row("a", "scope:global"))
        (tmp_path / "workspace-ops").mkdir()
        (tmp_path / "workspace-ops/MEMORY.md").write_text("Text")
        plugin = {
            "hindsightApiUrl": fake.url,
            "bankIdPrefix": "home",
            "hindsightApiToken": "$MY_TOKEN",
        }
        agents = {"entries": {"main": {"workspace": "store"}, "ops": {}}}
        targets = init(plugin, agents)
        escaped = "home-main%3A%3Adirect%253A42%3A%3A42"
        assert {name: each["target"] for name, each in targets.items()} == {
            "main": f"{fake.url}/v1/default/banks/{escaped}",
            "main-omg": f"omg:{tmp_path / 'store'}",
            "ops-hippocampus": f"hippocampus:{tmp_path / 'workspace-ops'}",
        }
        assert init(plugin, agents) == targets
        assert project.json("audit", "--all", expect=1)["documents"] == 3
