"""A record of audits in its first version still opens, and is still added to."""

import shutil
from pathlib import Path

from tagctl.ops.audit import audit
from tagctl.ops.deployment import Deployment
from tests.support.corpora import JsonlCorpus, row

SAMPLE = Path(__file__).with_name("audits-1.jsonl")


def test_recorded_audits_are_found_for_their_target_and_kept(project):
    JsonlCorpus(project.root / "notes.jsonl").put(row("a"))
    record = Path(shutil.copy(SAMPLE, project.root))
    history = audit(Deployment(project.root), "jsonl:notes.jsonl", record=record).history
    counts = {(each.documents, each.errors, each.coverage["scope"]) for each in history}
    assert counts == {(60, 22, 48), (201, 67, 164), (201, 37, 164), (1, 1, 0)}
    assert record.read_bytes().startswith(SAMPLE.read_bytes())
