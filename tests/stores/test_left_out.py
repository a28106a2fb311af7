"""Whatever a folder holds is read, or counted as left out."""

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
