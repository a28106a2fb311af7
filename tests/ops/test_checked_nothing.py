"""A check that had nothing to check does not pass."""

import pytest

from tests.support.corpora import Bank, row

SOUND_NOTE = "---\ntags: [scope:global]\n---\nFine."
BROKEN_NOTE = "---\ntags: [\n---\n"


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


def skip(project, target, id="*"):
    project.run("skip", "add", target, id, "--reason", "Noise.", expect=0)


def refusal(project, *command):
    """The error of a command that passes only with --allow-empty."""
    project.run(*command, "--allow-empty", expect=0)
    return project.run(*command, expect=2).err


def test_audit_with_every_document_skipped_is_exit_2(project, corpus):
    corpus.put(row("a"), row("b"))
    skip(project, corpus.target)
    assert "is skipped, so nothing was checked" in refusal(project, "audit", corpus.target)


def test_audit_of_a_glob_needs_one_document_that_is_not_skipped(project, fake):
    first, second = Bank(fake, "team-a"), Bank(fake, "team-b")
    glob = f"{fake.url}/v1/default/banks/*"
    first.put(row("a"))
    second.put(row("a", "scope:global"))
    skip(project, first.target)
    project.run("audit", glob, expect=0)
    skip(project, second.target)
    assert "nothing was checked" in refusal(project, "audit", glob)


def test_audit_of_all_names_a_target_that_is_wholly_skipped(project, corpus, notes):
    corpus.put(row("a"))
    (notes / "a.md").write_text(SOUND_NOTE)
    (project.root / "tagctl.toml").write_text(
        f'[targets]\nrows = "{corpus.target}"\nnotes = "markdown:notes"\n'
    )
    skip(project, "rows")
    assert f"every document in {corpus.target}" in refusal(project, "audit", "--all")


def test_audit_saves_no_baseline_of_skipped_and_unreadable_notes(project, notes):
    (notes / "a.md").write_text(SOUND_NOTE)
    (notes / "b.md").write_text(BROKEN_NOTE)
    skip(project, "markdown:notes", "a.md")
    project.run("audit", "markdown:notes", "--write-baseline", "known.json", expect=2)
    assert not (project.root / "known.json").exists()


def test_unreadable_note_is_an_error_in_an_audit_until_it_is_skipped(project, notes):
    (notes / "a.md").write_text(SOUND_NOTE)
    (notes / "b.md").write_text(BROKEN_NOTE)
    (finding,) = project.json("audit", "markdown:notes", expect=1)["findings"]
    assert finding["code"] == "unreadable-file"
    skip(project, "markdown:notes", "b.md")
    project.run("audit", "markdown:notes", expect=0)


def test_written_note_that_cannot_be_read_fails_verify(project, notes):
    (notes / "a.md").write_text(SOUND_NOTE)
    (notes / "b.md").write_text("---\ntags: [Scope:Global]\n---\nText.")
    project.mend("plan", "markdown:notes")
    (notes / "b.md").write_text(BROKEN_NOTE)
    (finding,) = project.json("verify", "markdown:notes", expect=1)["findings"]
    assert finding["code"] == "unreadable-file"


def test_verify_after_a_run_that_wrote_nothing_is_exit_2(project, corpus):
    corpus.put(row("a", "scope:global"))
    project.mend("plan", corpus.target)
    assert "has written to no document" in refusal(project, "verify", corpus.target)


def test_verify_of_a_glob_with_no_write_is_exit_2(project, fake, fake_bank):
    fake_bank.put(row("a", "scope:global"))
    glob = f"{fake.url}/v1/default/banks/*"
    project.open_gate()
    project.run("sweep", glob, "--apply", expect=0)
    assert "nothing was checked" in refusal(project, "verify", glob)


def test_verify_of_only_skipped_writes_is_exit_2(project, corpus):
    corpus.put(row("a", "Scope:Global"), row("b", "scope:global"))
    project.mend("plan", corpus.target)
    skip(project, corpus.target, "a")
    assert "nothing was checked" in refusal(project, "verify", corpus.target)


def test_verify_of_only_deleted_writes_is_exit_2(project, notes):
    (notes / "a.md").write_text(SOUND_NOTE)
    (notes / "b.md").write_text("---\ntags: [Scope:Global]\n---\nText.")
    project.mend("plan", "markdown:notes")
    (notes / "b.md").unlink()
    assert "are no longer in" in refusal(project, "verify", "markdown:notes")


@pytest.mark.parametrize(
    "config", ["{}", "{bankId: 'a'}", "{retainTags: []}", "{retainTags: '', recallTags: []}"]
)
def test_lint_of_a_config_with_no_tags_is_exit_2_even_beside_one_with_tags(project, config):
    (project.root / "full.json").write_text("{retainTags: ['scope:global']}")
    (project.root / "empty.json").write_text(config)
    error = refusal(project, "lint", "--strict", "full.json", "empty.json")
    assert "empty.json has no tag" in error


def test_lint_of_a_config_whose_only_tags_are_under_a_misspelt_key_names_it(project):
    (project.root / "agent.json").write_text("{retainTag: ['scope:global']}")
    assert "Did you mean retainTags?" in refusal(project, "lint", "agent.json")
