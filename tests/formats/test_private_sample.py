"""A sighting of version 1 keeps its document private."""

import shutil
from pathlib import Path

from tests.support.corpora import row


def test_the_sample_keeps_its_document_private(project, corpus):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["host:vault"]')
    corpus.put(row("session-12"))
    project.run("plan", corpus.target, expect=0)
    folder = project.state_file("state.db").parent
    shutil.copy(Path(__file__).with_name("private-1.jsonl"), folder / "private.jsonl")
    assert project.json("inspect", corpus.target, "session-12")["private"]
