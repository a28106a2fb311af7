"""A skip can be a glob."""

from tests.support.folders import Notes, note


def test_glob_skips_a_folder_and_what_comes_into_it(project):
    notes = Notes(project, dict.fromkeys(["a.md", "Templates/b.md"], note("tags: [Draft]")))
    refusal = project.run("skip", "add", notes.target, "Templates", "--reason", "x", expect=2)
    assert '"Templates/*"' in refusal.err
    project.run("skip", "add", notes.target, "Nothing/*", "--reason", "x", expect=2)
    project.run("skip", "add", notes.target, "Templates/*", "--reason", "x", expect=0)
    (notes.path / "Templates/later.md").write_text(note("tags: [Draft]"))
    assert (notes.audit()["skipped"], notes.findings()) == (2, {("a.md", "aliased-tag")})
    notes.mend()
    project.edit_plan({"id": "Templates/b.md", "add": ["sea"]})
    assert project.json("apply", project.plan)["skipped"] == 1
    assert notes["Templates/b.md"] == notes["Templates/later.md"] == note("tags: [Draft]")
    refusal = project.run("skip", "remove", notes.target, "Templates/b.md", expect=2)
    assert 'skipped by "Templates/*"' in refusal.err
    project.run("skip", "remove", notes.target, "Templates/*", expect=0)
    assert notes.audit()["skipped"] == 0


def test_written_document_under_a_glob_is_not_taken_for_deleted(project):
    notes = Notes(project, dict.fromkeys(["a.md", "old/b.md"], note("tags: [Draft]")))
    notes.mend()
    project.run("skip", "add", notes.target, "old/*", "--reason", "x", expect=0)
    assert project.json("verify", notes.target)["deleted"] == 0


def test_asterisk_in_a_documents_own_id_is_no_glob(project):
    notes = Notes(project, {"a*.md": "Text", "ab.md": "Text"})
    project.run("skip", "add", notes.target, "a*.md", "--reason", "x", expect=0)
    assert notes.audit()["skipped"] == 1
