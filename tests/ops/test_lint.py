import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from tests.support.git import commit_all
from tests.support.registries import CHECKOUT, SAMPLE_TEXT

OPENCLAW = """\
// The gateway's config. "retainTags": ["not:this"]
{
  gateway: { auth: { token: '${GATEWAY_TOKEN}' } }, /* it's 'quoted' */
  env: { vars: { AREA: 'storage' } },
  plugins: { entries: {
    hindsight: { config: { $include: ['./parts/hindsight.json5'], retainTags: ['scop:x'] } },
  } },
}
"""
INCLUDED = """\
{
  bankId: "default", bankId: 'twice',
  retainTags: [
    'source:chat', ' domain:${AREA} ',
    'origin_scope:session',
    'project:${PROJECT}',
  ],
}
"""


@pytest.fixture
def lint(project):
    project.registry.write_text(SAMPLE_TEXT)

    def run(*arguments):
        findings = project.run("lint", *arguments, "--format", "json").json["findings"]
        return [(f["file"], f["line"], f["code"], f.get("tag")) for f in findings]

    return run


def codes_for(project, lint, stamps):
    (project.root / "agent.json").write_text(
        json.dumps({"plugin": [["x", {"retainTags": stamps}]]})
    )
    return [code for _, _, code, _ in lint("agent.json")]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_openclaw_config_with_includes_and_variables(project, lint, monkeypatch, encoding, newline):
    monkeypatch.delenv("AREA", raising=False)
    monkeypatch.delenv("PROJECT", raising=False)
    (project.root / "claw/parts").mkdir(parents=True)
    files = {
        "openclaw.json": OPENCLAW,
        "parts/hindsight.json5": INCLUDED,
        ".env": "PROJECT='My Repo'\n",
    }
    for name, text in files.items():
        (project.root / "claw" / name).write_text(text, encoding, newline=newline)
    assert lint("claw/openclaw.json") == [
        ("claw/openclaw.json", 6, "unknown-namespace", "scop:x"),
        ("claw/parts/hindsight.json5", 5, "unknown-namespace", "origin_scope:session"),
        ("claw/parts/hindsight.json5", 6, "malformed-tag", "project:My Repo"),
    ]
    monkeypatch.setenv("PROJECT", "fine")
    assert len(lint("claw/openclaw.json")) == 2


@pytest.mark.parametrize(
    ("stamps", "codes"),
    [
        (["project:{gitProject}", "scope:repository"], []),
        ("source:chat, domain:storage,", []),
        (["source:chat,domain:storage"], ["unknown-value"]),
        (["scope:repo", "project:x"], ["aliased-tag"]),
        (["scope:team"], ["deprecated-tag"]),
        (["repo:$REPO_NAME"], ["deprecated-tag"]),
        (["Project:{gitProject}"], ["aliased-tag"]),
        (["user:{user_id}"], ["unknown-namespace"]),
        (["project:My Proj {gitProject}"], ["malformed-tag"]),
        (["project:team-{gitProject}"], []),
        (["team-{gitProject}"], ["unknown-bare-tag"]),
        (["scope:x-{name}"], ["unknown-value"]),
        (["project:$${LITERAL}"], ["malformed-tag"]),
        (["project:{timestamp}"], ["per-conversation-tag"]),
        (["{session_id}"], ["per-conversation-tag", "unknown-bare-tag"]),
        (["source:chat", "source:upload"], ["too-many-values"]),
        (["scope:repository"], ["broken-constraint"]),
        (["source:chat", 3], ["bad-config"]),
    ],
)
def test_stamps(project, lint, stamps, codes):
    assert codes_for(project, lint, stamps) == codes


def test_secret_in_a_stamp_is_not_printed(project, lint, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "Hunter2")
    assert codes_for(project, lint, ["project:${API_TOKEN}"]) == ["unset-variable"]
    assert "Hunter2" not in project.run("lint", "agent.json").out


def test_includes_that_multiply_are_cut_short(project, lint):
    for level in range(9):
        (project.root / f"{level}.json").write_text(
            json.dumps({"$include": [f"{level + 1}.json"] * 9})
        )
    (project.root / "9.json").write_text("{}")
    assert {code for _, _, code, _ in lint("0.json")} == {"bad-include"}


@pytest.mark.parametrize(
    "content", ["[" * 50_000, " " * 2_000_001, ""], ids=["deep", "large", "empty"]
)
def test_config_that_cannot_be_read_is_a_finding(project, lint, content):
    (project.root / "agent.json").write_text(content)
    assert [code for _, _, code, _ in lint("agent.json")] == ["bad-config"]


def test_missing_config_is_never_a_pass(project):
    assert "nothing was checked" in project.run("lint", "absent.json", expect=2).err


def test_base_is_a_git_ref_and_the_migration_that_it_gives_passes(project, lint):
    commit_all(project.root)
    assert lint("--base", "HEAD") == []
    project.registry.write_text(
        SAMPLE_TEXT.replace("  authority: {values: [cis, cisa]}", "  authority: {values: [cis]}")
    )
    assert [code for _, _, code, _ in lint("--base", "HEAD")] == ["value-removed"]
    migrated = "{cis: , cisa: {deprecated: true, replaced_by: cis}}"
    project.registry.write_text(SAMPLE_TEXT.replace("[cis, cisa]", migrated))
    assert lint("--base", "HEAD") == []


@pytest.mark.parametrize("base", ["no-such-ref", "--output=leak", "tagctl.toml"])
def test_base_that_is_no_registry_is_bad_usage(project, base):
    commit_all(project.root)
    project.run("lint", f"--base={base}", expect=2)
    assert not list(project.root.rglob("leak*"))


def test_lint_imports_nothing_heavy(project):
    (project.root / "agent.json").write_text('{"retainTags": ["scope:global"]}')
    command = [sys.executable, "-X", "importtime", "-m", "tagctl", "lint", "--strict", "agent.json"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "tagctl.registry.load" in imported
    assert not imported & {"httpx", "scipy", "numpy", "jsonschema", "jinja2", "sqlite3", "rich"}


def test_published_schema_is_current_and_agrees_with_the_loader(project):
    schema = project.run("schema", expect=0).json
    assert schema == json.loads((CHECKOUT / "taxonomy/registry.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    valid = Draft202012Validator(schema).is_valid
    load = YAML(typ="safe").load
    assert valid(load(project.registry))
    assert valid(load(SAMPLE_TEXT))
    assert valid(load("namespaces: {year: {values: [2026, true]}}"))
    assert not valid(load(SAMPLE_TEXT.replace("required", "requierd")))
    assert not valid(load(SAMPLE_TEXT.replace("set_by: model", "set_by: llm")))


def test_describe_lists_what_may_be_used_and_what_to_use_instead(project):
    project.registry.write_text(SAMPLE_TEXT.replace("Disks.", '"<b>[x](y)\\n# Disks"'))
    allowed, _, retired = project.run("describe", expect=0).out.partition("## Do not use")
    assert "- `scope:global`: Everywhere." in allowed
    assert "- `domain:storage`: \\<b>\\[x](y) # Disks" in allowed
    assert "- `scope:repository` needs `project:*`." in allowed
    assert "repo-local" not in allowed
    assert "- `scope:repo-local`: use `scope:repository`." in retired
    assert "- `repo:*`: use `project:*`." in retired


def test_part_with_the_wrong_shape_is_never_taken_for_a_change(project, lint):
    broken = SAMPLE_TEXT.replace("[cis, cisa]", "[cis, {cisa: x}]")
    (project.root / "good.yaml").write_text(SAMPLE_TEXT)
    project.registry.write_text(broken)
    assert [code for _, _, code, _ in lint("--base", "good.yaml")] == ["invalid-value"]
    commit_all(project.root)
    project.registry.write_text(SAMPLE_TEXT)
    assert [code for _, _, code, _ in lint("--base", "HEAD")] == ["unreadable-base"]


@pytest.mark.parametrize("text", ['default_target = "typo"', 'targets = {main = "jsnol:c"}'])
def test_target_that_could_never_resolve_fails_lint(project, text):
    (project.root / "tagctl.toml").write_text(text)
    project.run("lint", expect=2)


def findings_in(project, config):
    (project.root / "agent.json").write_text(json.dumps(config, indent=1))
    findings = project.run("lint", "agent.json", "--format", "json").json["findings"]
    return [(each["code"], each.get("tag")) for each in findings]


@pytest.mark.parametrize(
    "config",
    [
        {"recall_tags": ["scope:global", "scope:session", "domain:secuirty"]},
        {"recallTags": "scope:repo, scope:repository, domain:secuirty", "recallTagsMatch": "any"},
        {"recallTagGroups": [{"or": [{"tags": ["host:dev"]}, {"tags": ["domain:secuirty"]}]}]},
    ],
    ids=range(3),
)
def test_each_tag_of_a_recall_filter_is_checked_on_its_own(project, config):
    assert findings_in(project, config) == [("unknown-value", "domain:secuirty")]


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"retainMission": "Keep all.", "bankMission": "Help.", "dispositionEmpathy": 5}, 3),
        ({"retainMission": " Keep decisions. ", "dispositionEmpathy": 2}, 0),
        ({"retainMission": "", "observationsMission": "Not in the contract."}, 0),
        ({"retainMission": "${UNSET_MISSION}"}, 0),
        ({"retainMission": "Keep all.", "bankIdPrefix": "team"}, 1),
        ({"retainMission": "Keep all.", "bankIdPrefix": "other"}, 0),
        ({"retainMission": "Keep all.", "dynamicBankId": False, "bankId": "team-a"}, 1),
        ({"retainMission": "Keep all.", "dynamicBankId": False}, 0),
    ],
)
def test_setting_that_the_plugin_would_write_over_the_contracts_is_found(project, settings, count):
    (project.root / "taxonomy/bank_contract.yaml").write_text(
        "banks: [team-*]\n"
        "config: {retain_mission: Keep decisions., reflect_mission: null, disposition_empathy: 2}"
    )
    plugin = {"retainTags": ["source:chat"], **settings}
    config = {"plugins": {"entries": {"hindsight-openclaw": {"config": plugin}}}}
    assert findings_in(project, config) == [("contradicts-contract", None)] * count


def test_variable_given_directly_under_env_is_read(project):
    config = {"env": {"AREA": "secuirty", "shellEnv": {}}, "retainTags": ["domain:${AREA}"]}
    assert findings_in(project, config) == [("unknown-value", "domain:secuirty")]
