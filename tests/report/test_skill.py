"""`describe --format skill`: a SKILL.md that loads, with commands that work."""

import json
import re
import shlex

from ruamel.yaml import YAML
from typer.testing import CliRunner

from tagctl.cli.main import app
from tests.support.registries import SAMPLE_TEXT


def skill(project, *flags):
    return project.run("describe", "--format", "skill", *flags, expect=0).out


def test_its_front_matter_is_valid_whatever_the_registry_says(project):
    hostile = json.dumps('a: "b" {c}\n---\nname: other\n```\n# \u2028')
    project.registry.write_text(SAMPLE_TEXT.replace("Everywhere.", hostile))
    before, front, body = re.split(r"(?m)^---\n", skill(project), maxsplit=2)
    fields = YAML(typ="safe").load(front)
    assert (before, fields["name"], len(front.splitlines())) == ("", "tagctl", 2)
    assert len(fields["description"]) < 160
    assert "tagctl__recall" in fields["description"]
    assert "tagctl__ingest" in fields["description"]
    assert body.endswith(project.run("describe").out)


def test_its_commands_work_from_any_folder_and_make_no_word(
    project, fake_bank, tmp_path_factory, monkeypatch
):
    project.open_gate()
    (project.root / "tagctl.toml").write_text(f'default_target = "{fake_bank.target}"')
    project.registry.rename(project.root / "my tags.yaml")
    text = skill(project, "--registry", "my tags.yaml")
    text = text.replace("--exclude TAG", "--exclude scope:session").replace("TAG", "scope:global")
    elsewhere = tmp_path_factory.mktemp("workspace")
    monkeypatch.chdir(elsewhere)
    (elsewhere / "page.md").write_text(re.search(r"(?s)```markdown\n(.*?)```", text)[1])
    check, find, ingest = re.findall(r"(?m)^tagctl (.*)", text)
    for command in (check, ingest.replace("FILE", str(elsewhere / "page.md")), find):
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, result.output
    assert fake_bank.tags() == {"title": {"scope:global"}}
    assert not list(project.root.glob("taxonomy/decisions/*"))


def test_it_teaches_nothing_that_is_a_persons_to_do(project):
    text = skill(project)
    commands = [shlex.split(line)[3:] for line in text.splitlines() if line.startswith("tagctl ")]
    assert [words[0] for words in commands] == ["check", "find", "ingest"]
    assert "--tag" not in commands[-1]
    forbidden = ("tagctl tag", "--replace", "APPLY_", "apply_gate")
    assert [each for each in forbidden if each in text] == []


def test_it_names_the_targets_where_there_is_no_default(project):
    (project.root / "tagctl.toml").write_text('[targets]\nmain = "hindsight:a"\nb = "hindsight:b"')
    assert "TARGET is one of: main, b." in skill(project)
