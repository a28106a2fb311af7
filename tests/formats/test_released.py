"""What users stored with an earlier release still opens, and still means the same."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from tagctl.util.connections import Connections
from tests.support.corpora import JsonlCorpus
from tests.support.fake_hindsight import FakeBank
from tests.support.project import Project

SAMPLES = Path(__file__).parent


@pytest.fixture
def v1(tmp_path):
    return Project(shutil.copytree(SAMPLES / "v1", tmp_path / "v1"))


def on_the_fake(name, tmp_path, fake, monkeypatch):
    """Its folders are named after the server's address, so the fake answers for that address."""
    banks = json.loads((SAMPLES / name / "banks.json").read_text())
    fake.banks = {bank: FakeBank(**fields) for bank, fields in banks.items()}
    exchange = Connections.exchange

    def exchange_with_fake(connections, method, url, *rest):
        return exchange(connections, method, url.replace("http://hindsight.test", fake.url), *rest)

    monkeypatch.setattr(Connections, "exchange", exchange_with_fake)
    monkeypatch.setenv("NO_PROXY", "hindsight.test")
    return Project(shutil.copytree(SAMPLES / name, tmp_path / name))


@pytest.fixture
def v2(tmp_path, fake, monkeypatch):
    return on_the_fake("v2", tmp_path, fake, monkeypatch)


@pytest.fixture
def v3(tmp_path, fake, monkeypatch):
    return on_the_fake("v3", tmp_path, fake, monkeypatch)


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


def test_contract_and_a_plan_for_several_banks_still_bring_them_into_line(v2):
    findings = v2.json("audit", expect=1)["findings"]
    errors = [each["code"] for each in findings if each["severity"] == "error"]
    assert errors == ["aliased-tag", "config-drift"]
    digest = "sha256:8585a5bcf901e7c02a99555a6c23dcad923993da99451c9625a23ef782bed32d"
    v2.open_gate(f"APPROVED_PLANS = [{digest!r}]")
    assert v2.json("apply", v2.plan)["verified"] == 2
    v2.run("audit", expect=0)


def test_latest_plan_of_a_glob_is_still_found(v2):
    assert v2.json("show", "team")["changes"] == 7


def test_run_over_several_banks_still_reverts_as_one(v2, fake):
    assert [(run["id"], run["written"]) for run in v2.json("status")["runs"]] == [
        (1798206472616, 7)
    ]
    v2.mend("revert", "team")
    a, b = fake.banks["team-a"], fake.banks["team-b"]
    assert a.documents["aliased"]["tags"] == ["scope:everywhere"]
    assert (a.config["retain_mission"], b.config.get("retain_mission")) == ("Theirs.", None)
    assert a.directives == b.directives == {}


@pytest.mark.parametrize("sample", ["servers-1.jsonl", "servers-2.jsonl"])
def test_server_that_the_operator_named_still_gets_the_token(v2, sample):
    (v2.root / "tagctl.toml").unlink()
    shutil.rmtree(v2.root / "state")
    v2.open_gate()
    v2.run("apply", v2.plan, expect=2)
    (v2.root / "state").mkdir(exist_ok=True)
    shutil.copy(SAMPLES / sample, v2.root / "state/servers.jsonl")
    assert v2.json("apply", v2.plan)["verified"] == 2


def test_server_that_only_a_plan_named_still_gets_no_token(v2):
    (v2.root / "tagctl.toml").unlink()
    v2.open_gate()
    line = (SAMPLES / "servers-1.jsonl").read_text().replace("operator", "plan")
    (v2.root / "state/servers.jsonl").write_text(line)
    assert "no token was sent" in v2.run("apply", v2.plan, expect=2).err


def test_a_persons_word_and_a_plan_that_releases_it_still_count(v3, fake):
    (tag,) = v3.json("inspect", "main", "session")["tags"]
    assert (tag["origin"], tag["reason"], tag["run"]) == ("person", "Everywhere.", 1)
    v3.open_gate()
    v3.run("apply", v3.plan, expect=0)
    assert v3.json("inspect", "main", "session")["decided"] == ["domain"]


def test_a_saved_page_is_still_put_back(v3, fake):
    v3.mend("revert", "main")
    page = fake.banks["main"].documents["page"]
    assert (page["original_text"], page["tags"]) == ("The first text.", [])


def test_a_gate_that_names_guarded_banks_still_does(project):
    shutil.copy(SAMPLES / "gate-2.txt", project.gate)
    assert project.json("guard", "bundle", "bundle")["banks"] == ["default", "openclaw-*"]


def test_a_state_with_extracts_and_watches_pays_for_nothing_again_and_reverts(tmp_path, model):
    v4 = Project(shutil.copytree(SAMPLES / "v4", tmp_path / "v4"))
    v4.run("sweep", "jsonl:notes.jsonl", "--apply", *model.flags, expect=0)
    assert model.requests == []
    v4.mend("revert", "jsonl:notes.jsonl")
    assert not any(tags(v4).values())


def test_a_plan_for_the_tags_in_a_setting_still_applies(v3, fake):
    config = fake.banks["main"].config
    config["default_observation_scopes"] = [["Scope:Global"]]
    v3.open_gate()
    v3.run("apply", SAMPLES / "plan-4.jsonl", expect=0)
    assert fake.banks["main"].config["default_observation_scopes"] == [["scope:global"]]


@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_revert_that_only_the_journal_has_still_holds(v1, monkeypatch, is_read_only):
    (database,) = v1.root.glob("state/jsonl-*/state.db")
    why = json.dumps({"why": {"scope:global": "revert", "scope:everywhere": "revert"}})
    before, after = ["scope:global", "host:dev"], ["scope:everywhere", "host:dev"]
    with closing(sqlite3.connect(database)) as sql, sql:
        query = "SELECT content_hash FROM writes WHERE subject = 'aliased'"
        (text,) = sql.execute(query).fetchone()
        entry = ("aliased", text, json.dumps(before), json.dumps(after), why)
        query = "INSERT INTO writes VALUES (NULL, 2, 'document', ?, ?, ?, ?, ?, ?, ?, NULL)"
        sql.execute(query, (*entry, "verified", "2026-12-26T09:00:00+00:00"))
    JsonlCorpus(v1.root / "notes.jsonl").retag("aliased", *after)
    if is_read_only:
        monkeypatch.setattr("tagctl.state.decisions._append", Mock(side_effect=PermissionError))

    for _ in range(2):
        v1.run("plan", "--out", v1.plan, expect=0)
        assert "aliased" not in v1.planned()

    (log,) = v1.root.glob("taxonomy/decisions/*")
    assert log.read_text().count('"kept":["scope:everywhere"]') == (0 if is_read_only else 1)


def test_each_kind_of_line_in_a_decisions_log_still_counts(v1):
    (log,) = v1.root.glob("taxonomy/decisions/*")
    log.write_bytes(log.read_bytes() + (SAMPLES / "decisions-3.jsonl").read_bytes())
    v1.mend("plan", "notes")
    assert tags(v1)["planned"] == {"scope:global"}
    assert tags(v1)["failed"] == {"scope:session"}
