"""What users stored with an earlier release still opens, and still means the same."""

import shutil
from pathlib import Path

import pytest

from tests.support.corpora import JsonlCorpus
from tests.support.project import Project

SAMPLES = Path(__file__).parent


@pytest.fixture
def v1(tmp_path):
    return Project(shutil.copytree(SAMPLES / "v1", tmp_path / "v1"))


def tags(project):
    return JsonlCorpus(project.root / "notes.jsonl").tags()


def test_runs_errors_skips_and_cursor_are_all_there(v1):
    status = v1.json("status")
    assert [(run["command"], run["written"]) for run in status["runs"]] == [
        ("sweep --apply", 3),
        ("sweep", 0),
    ]
    assert [error["document"] for error in status["errors"]] == ["failed"]
    assert [skip["id"] for skip in status["skips"]] == ["skipped"]
    assert (status["cursor"]["done"], status["cursor"]["failed"]) == (3, 1)


def test_paid_verdicts_and_a_reviewers_decision_still_count(v1):
    v1.run("plan", "--out", v1.plan, expect=0)
    assert {id: each["add"] for id, each in v1.planned().items()} == {"planned": ["scope:session"]}


def test_plan_applies_under_the_digest_that_was_approved(v1):
    digest = "sha256:3530751329ea9a58283ddde16a1da4e10ba73af5a1c261f2ba28eab870de1f54"
    v1.open_gate(f"APPROVED_PLANS = [{digest!r}]")
    assert v1.json("apply", v1.plan)["verified"] == 1
    assert tags(v1)["planned"] == {"scope:session"}


def test_journal_still_verifies_and_reverts(v1):
    assert v1.json("verify")["checked"] == 3
    v1.mend("revert", "notes")
    assert {id: each for id, each in tags(v1).items() if each} == {
        "aliased": {"scope:everywhere", "host:dev"},
        "skipped": {"junk"},
    }


def test_sidecar_keeps_its_tags(v1):
    assert v1.json("audit", "workspace")["tags"] == {"scope:global": 1}


def test_baseline_still_hides_what_it_accepted(v1):
    assert v1.json("audit", "--baseline", "baseline.json")["baselined"] == 3
