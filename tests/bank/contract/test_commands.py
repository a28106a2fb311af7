import json
import subprocess
import sys

import pytest

from tagctl.bank.contract.load import CONTRACT_PATH, load_contract
from tagctl.bank.contract.model import LABEL_WARNING
from tagctl.deployment.scaffold import bundled
from tests.support.registries import CHECKOUT, SAMPLE, SAMPLE_TEXT

NAME = CONTRACT_PATH.as_posix()


def test_starter_is_clean_with_any_registry_and_governs_no_bank(project, path):
    project.registry.write_text("namespaces: {a: {values: [b]}}")
    assert f"{NAME}: bank contract, no findings" in project.run("lint", "--strict", expect=0).out
    assert not load_contract(path, SAMPLE).covers("default")
    assert path.read_bytes() == (CHECKOUT / NAME).read_bytes() == bundled("bank_contract.yaml")


def test_init_keeps_a_contract(project, path):
    path.write_text("mine")
    assert str(path) in project.json("init")["kept"]
    assert path.read_text() == "mine"


def test_lint_says_whether_it_checked_a_contract(project, path):
    result = project.json("lint", NAME, project.registry)
    assert (result["contract"], result["configs"]) == (NAME, [])
    path.unlink()
    assert project.json("lint")["contract"] is None
    assert "contract" not in project.run("lint", expect=0).out


@pytest.mark.parametrize("format", ["text", "json", "github", "sarif"])
def test_credential_is_refused_in_every_format_and_never_printed(project, path, format):
    path.write_text("config:\n  retain_strategies: {a: {LLM_API_KEY: hunter2}}")
    result = project.run("lint", "--format", format, expect=1)
    assert NAME in result.out and "credential-setting" in result.out
    assert "hunter2" not in result.out + result.err


def test_contract_is_checked_even_if_the_registry_does_not_load(project, path):
    project.registry.write_text("[")
    path.write_text("entity_labels: true\ndirectives: [{name: a, tags: [b]}]")
    findings = project.json("lint", expect=1)["findings"]
    assert [finding["code"] for finding in findings] == ["syntax", "missing-key"]


@pytest.mark.parametrize(
    "name",
    [
        "taxonomy/bank_contract.yml",
        "taxonomy/Bank-Contract.YAML",
        "taxonomy/bank_contract.yaml.txt",
        "taxonomy/bank_contact.yaml",
        "taxonomy/contract.json",
        "bank_contract.yaml",
    ],
)
def test_contract_under_a_near_name_is_never_ignored(project, path, name):
    path.rename(project.root / name)
    for files in ([], [name]):
        (finding,) = project.json("lint", *files, expect=1)["findings"]
        assert (finding["file"], finding["code"]) == (name, "misnamed-contract")


def test_backups_and_other_contracts_are_not_near_names(project):
    for name in (f"{NAME}.bak", f"{NAME}~", "taxonomy/bank_contract.md", "contract.yaml"):
        (project.root / name).touch()
    project.run("lint", "--strict", expect=0)


def test_export_offers_current_values_of_the_namespaces_that_a_model_sets(project):
    project.registry.write_text(SAMPLE_TEXT)
    result = project.run("export", "--format", "text", expect=0)
    assert (result.json, result.err) == (project.json("export"), "")
    groups = result.json["updates"]["entity_labels"]
    assert [(g["key"], g["type"], g["optional"], g["tag"]) for g in groups] == [
        ("scope", "value", False, False),
        ("domain", "multi-values", True, False),
        ("project", "multi-values", True, False),
    ]
    assert [value["value"] for value in groups[0]["values"]] == ["global", "session", "repository"]
    assert groups[0]["values"][0]["description"] == "Everywhere."


def test_export_with_tag_warns_on_stderr(project):
    project.registry.write_text(SAMPLE_TEXT)
    flags = ["--namespace", "source", "--namespace", "topic", "--namespace", "domain", "--tag"]
    result = project.run("export", *flags, expect=0)
    groups = result.json["updates"]["entity_labels"]
    assert [(group["key"], group["tag"]) for group in groups] == [
        ("domain", True),
        ("source", True),
    ]
    assert result.err == f"warning: {LABEL_WARNING}\n"


@pytest.mark.parametrize(
    ("name", "advice"), [("domian", '"domain"'), ("repo", "Export project"), ("folder", "no value")]
)
def test_namespace_that_cannot_be_exported_is_bad_usage(project, name, advice):
    project.registry.write_text(SAMPLE_TEXT)
    assert advice in project.run("export", "--namespace", name, expect=2).err


def test_export_never_prints_a_body_that_would_erase_a_banks_labels(project):
    project.registry.write_text("namespaces: {a: {values: [b]}}")
    assert project.run("export", expect=2).out == ""


def test_model_imports_nothing_that_reads_files():
    code = "import json, sys, tagctl.bank.contract.model; print(json.dumps([*sys.modules]))"
    out = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT)
    assert {name for name in json.loads(out) if name.startswith("tagctl.")} == {
        "tagctl.bank",
        "tagctl.bank.contract",
        "tagctl.util",
        "tagctl.bank.contract.model",
        "tagctl.util.patterns",
    }
