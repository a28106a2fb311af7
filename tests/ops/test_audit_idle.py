"""`audit --idle`: a live document's errors do not fail the audit."""

import os
import time

import pytest

from tests.support.corpora import row
from tests.support.workspaces import Folder

DAY = 86_400


@pytest.fixture
def notes(tmp_path):
    return Folder(tmp_path)


def touch(notes, name, days_ago):
    os.utime(notes.file(name), (time.time() - days_ago * DAY,) * 2)


def severities(result):
    return [finding["severity"] for finding in result["findings"]]


def test_error_on_a_live_document_is_a_warning_that_says_why(project, bank):
    bank.put(row("a"))
    result = project.json("audit", bank.target, "--idle", "1h", expect=0)
    assert (severities(result), result["recent"]) == (["warning"], 1)
    assert result["findings"][0]["in_use"] is True
    project.run("audit", bank.target, "--idle", "0", expect=1)


@pytest.mark.parametrize(("days_ago", "code"), [(0.9, 0), (1.1, 1), (-0.01, 0), (-400, 1)])
def test_only_a_time_near_now_excuses_a_document(project, notes, days_ago, code):
    notes.put(row("a"), row("live"))
    touch(notes, "a", days_ago)
    project.run("audit", notes.target, "--idle", "1d", expect=code)


def test_low_coverage_is_still_an_error(project, notes):
    notes.put(row("a"))
    project.run("audit", notes.target, "--idle", "1d", "--min-coverage", "scope=50", expect=1)


def test_idle_limit_for_writes_does_not_soften_an_audit(project, notes, corpus):
    (project.root / "tagctl.toml").write_text('[limits]\nidle = "1d"')
    for store in (notes, corpus):
        store.put(row("a"))
        project.run("audit", store.target, expect=1)


@pytest.mark.parametrize("made_by", ["flag", "json output"])
@pytest.mark.parametrize(("then", "now"), [("1d", "0"), ("0", "1d"), ("1d", "1d")])
def test_baseline_matches_whether_or_not_a_document_is_live(project, notes, made_by, then, now):
    notes.put(row("a", "scope:repository", "host:a", "host:b", "junk"))
    audit, known = ("audit", notes.target), project.root / "known.json"
    if made_by == "flag":
        project.run(*audit, "--idle", then, "--write-baseline", known, expect=0)
        assert "--idle" not in known.read_text()
    else:
        known.write_text(project.run(*audit, "--idle", then, "--format", "json").out)
    result = project.json(*audit, "--idle", now, "--baseline", known)
    assert [result[key] for key in ("findings", "baselined", "fixed", "recent")] == [[], 3, 0, 0]


def test_store_that_keeps_no_times_is_refused(project, corpus):
    corpus.put(row("a"))
    (project.root / "tagctl.toml").write_text(f'[targets]\nrows = "{corpus.target}"')
    for which in ("rows", "--all"):
        error = project.run("audit", which, "--idle", "1d", expect=2).err
        assert "when documents change" in error


def test_among_others_a_store_with_no_times_is_checked_in_full_and_named(project, corpus, notes):
    corpus.put(row("a"))
    notes.put(row("a"))
    targets = f'[targets]\nnotes = "{notes.target}"\nrows = "{corpus.target}"'
    (project.root / "tagctl.toml").write_text(targets)
    outcome = project.run("audit", "--all", "--idle", "1d", "--format", "json", expect=1)
    assert severities(outcome.json) == ["warning", "error"]
    assert outcome.json["without_times"] == ["rows"]
    assert "rows does not record" in outcome.err


@pytest.mark.parametrize("given", ["24", "-1h", ""])
def test_bad_time_is_an_error(project, notes, given):
    notes.put(row("a"))
    assert "such as 90s" in project.run("audit", notes.target, f"--idle={given}", expect=2).err
