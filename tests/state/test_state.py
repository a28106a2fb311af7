import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.corpora import row


@pytest.fixture
def swept(project, corpus, model):
    corpus.put(row("a", text="[scope:global]"))
    command = ("sweep", corpus.target, *model.flags)
    project.run(*command, expect=0)
    return command


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("state.db", lambda content: b"junk" * 500),
        ("state.db", lambda content: b""),
        ("state.db", lambda content: content[: len(content) // 2]),
        ("state.db", lambda content: content[:4096] + b"\xff" * (len(content) - 4096)),
        ("cursor.json", lambda content: content[:20]),
    ],
)
def test_corrupt_state_is_an_error_and_is_left_as_found(
    project, corpus, model, swept, name, damage
):
    path = project.state_file(name)
    path.write_bytes(content := damage(path.read_bytes()))
    for command in (swept, ("status", corpus.target)):
        error = project.run(*command, expect=2).err
        assert name in error
        assert "corrupt" in error
    assert (path.read_bytes(), len(model.requests)) == (content, 1)


def test_missing_database_is_not_a_fresh_start(project, swept):
    project.state_file("state.db").unlink()
    assert "missing" in project.run(*swept, expect=2).err


def test_state_from_a_newer_release_is_refused(project, swept):
    with closing(sqlite3.connect(project.state_file("state.db"))) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade tagctl" in project.run(*swept, expect=2).err


def test_skips_outlive_state_and_can_be_removed(project, corpus):
    corpus.put(row("a", "junk"))
    project.run("skip", "add", corpus.target, "a", "--reason", "A test row.", expect=0)
    shutil.rmtree(project.root / "state")
    assert project.json("skip", "list", corpus.target)["skips"][0]["reason"] == "A test row."
    assert project.json("audit", corpus.target, "--allow-empty")["findings"] == []
    project.run("skip", "remove", corpus.target, "a", expect=0)
    project.run("audit", corpus.target, expect=1)


def test_skip_needs_a_real_document_and_a_reason(project, corpus):
    corpus.put(row("runbook"))
    add = ("skip", "add", corpus.target)
    assert 'Did you mean "runbook"' in project.run(*add, "runbok", "--reason", "x", expect=2).err
    project.run(*add, "runbook", "--reason", " ", expect=2)
    project.run("skip", "remove", corpus.target, "runbook", expect=2)


def test_broken_skip_line_is_an_error_and_a_teams_own_keys_are_kept(project, corpus):
    corpus.put(row("a"), row("b"))
    project.run("skip", "add", corpus.target, "a", "--reason", "x", expect=0)
    (path,) = project.root.glob("taxonomy/skips/*")
    path.write_text('{"id": "a"}\n')
    assert ':1: "reason" is missing' in project.run("audit", corpus.target, expect=2).err
    path.write_text('{"id": "a", "reason": "x", "ticket": "OPS-1"}\n')
    project.run("skip", "add", corpus.target, "b", "--reason", "y", expect=0)
    assert "OPS-1" in path.read_text()


@pytest.mark.parametrize(("version", "remedy"), [(9, "Upgrade tagctl"), ("1", "no quotes")])
def test_plan_whose_version_cannot_be_read_says_why(project, corpus, version, remedy):
    project.plan.write_text(
        json.dumps({"kind": "plan", "version": version, "target": corpus.target, "registry": ""})
    )
    assert remedy in project.run("show", project.plan, expect=2).err
