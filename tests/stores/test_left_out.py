"""Whatever a folder holds is read, or counted as left out."""

import pytest

from tests.support.corpora import row
from tests.support.folders import VAULT, Notes, note
from tests.support.workspaces import Omg


def paths(audit):
    assert audit["left_out"] == sum(map(len, audit["left_out_paths"].values()))
    return {path for paths in audit["left_out_paths"].values() for path in paths}


def test_rename_reaches_mdx_and_names_what_it_cannot(project):
    others = ["old.html", "photo.png", ".trash/gone.md"]
    files = dict.fromkeys(["one.md", "two.MDX", *others], note("tags: [draft]"))
    notes = Notes(project, VAULT | files)
    assert paths(notes.audit()) == {"old.html", "photo.png", ".trash"}
    assert notes.mend("--rename", "draft=wip") == {("old.html", "left-out")}
    assert notes.find("wip") == {"one.md", "two.MDX"}


def test_hippocampus_counts_the_notes_outside_its_layers(project):
    others = {"memory/boiler.md", "memory/archive/2023-01-05.md", "AGENTS.md"}
    files = dict.fromkeys(["MEMORY.md", "memory/2024-01-05.md", *others], "Text")
    notes = Notes(project, files, "hippocampus:notes")
    assert (notes.audit()["documents"], paths(notes.audit())) == (2, others)
    text = project.run("audit", notes.target).out
    assert "3 left out" in text
    assert "memory/boiler.md" in text
    assert "Left out: 3" in project.run("audit", notes.target, "--format", "html").out


def test_omg_counts_archived_nodes_and_other_files(project, tmp_path):
    omg = Omg(tmp_path)
    omg.put(row("a"), row("b"))
    omg.file("b").write_text(omg.file("b").read_text().replace("tags:", "archived: true\ntags:"))
    (omg.path / "memory/omg/now.md").write_text("Text")
    audit = project.json("audit", omg.target, expect=1)
    assert paths(audit) == {omg.id_of("b"), "memory/omg/now.md"}


TEMPLATES = ".obsidian/templates.json"
TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"


@pytest.mark.parametrize(
    ("markers", "other"),
    [
        ({TEMPLATES: '{"folder": "Templates"}'}, "Templates/deep/day.md"),
        ({TEMPLATES: '\ufeff{\r\n"folder": "/meta\\\\templates/"}'}, "Meta/Templates/day.md"),
        ({TEMPLATES: '{"folder": "Mod\\u00e8les"}'}, "Mode\u0300les/day.md"),
        ({TEMPLATER: '{"templates_folder": "Templates"}'}, "Templates/day.md"),
        ({".obsidian/daily-notes.json": '{"template": "Meta/Day"}'}, "Meta/Day.md"),
        ({f"vault/{TEMPLATES}": '{"folder": "Templates"}'}, "vault/Templates/day.md"),
        ({"logseq/config.edn": "{}"}, "logseq/bak/pages/kiln/2024-01-05.md"),
        ({"logseq/config.edn": "{}"}, "logseq/version-files/local/pages/kiln/2024-01-05.md"),
        ({"hugo.toml": "", "content/a.png": ""}, "archetypes/default.md"),
        ({"_config.yml": "", "source/_posts/a.png": ""}, "scaffolds/post.md"),
    ],
)
def test_a_template_or_a_backup_is_counted_and_never_tagged(project, markers, other):
    text = note("tags: [glue]")
    notes = Notes(project, markers | {other: text, "Templates of old/bak/a.md": text}).rule()
    assert other in paths(notes.audit())
    notes.mend()
    assert list(project.planned()) == ["Templates of old/bak/a.md"]
    project.run("tag", notes.target, other, "--add", "stage:done", "--apply", expect=2)
    assert notes[other] == text


def test_a_target_inside_a_vault_leaves_out_its_templates(project):
    files = {TEMPLATES: '{"folder": "work/forms"}', "work/forms/a.md": "A", "work/b.md": "B"}
    audit = Notes(project, files, "markdown:notes/work").audit()
    assert audit["left_out_paths"] == {"a template": ["forms/a.md"]}


@pytest.mark.parametrize("settings", ["", "[]", '{"folder": null}', '{"folder": "/"}'])
def test_a_vault_with_no_folder_of_templates_keeps_every_note(project, settings):
    assert Notes(project, {TEMPLATES: settings, "a.md": "A"}).audit()["documents"] == 1


def test_broken_template_settings_are_named(project):
    notes = Notes(project, {TEMPLATES: '{"folder": ', "a.md": "A"})
    assert "templates.json" in project.run("audit", notes.target, expect=2).err


def test_a_rename_names_the_template_that_it_leaves(project):
    files = dict.fromkeys(["a.md", "forms/day.md"], note("tags: [draft]"))
    notes = Notes(project, files | {TEMPLATES: '{"folder": "forms"}'})
    assert notes.mend("--rename", "draft=wip") == {("forms/day.md", "left-out")}
