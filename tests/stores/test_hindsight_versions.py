"""Servers older and newer than the two that the live tests run."""

import pytest

from tests.support.corpora import row
from tests.support.loopback import Reply

LABELS = [{"key": "mood", "tag": True, "values": [{"value": "calm"}]}]
RENAME = ("--rename", "project:old=project:new")


@pytest.mark.parametrize(
    ("version", "sent"), [("0.10.2", False), ("1.0.0", False), ("1.1.0", True), ("1.10.0", True)]
)
def test_scopes_are_sent_with_the_tags_from_1_1(project, fake, fake_bank, version, sent):
    fake.version = version
    fake_bank.put(row("a", "project:old", observation_scopes=[["project:old"]]))
    project.mend("plan", fake_bank.target, *RENAME)
    assert ("observation_scopes" in fake.patches()[0].body) == sent


@pytest.mark.parametrize("version", ["0.8.6", "0.9.2", "v0.10.1"])
@pytest.mark.parametrize("tag", ["scope:global", "Scope:Global"])
def test_every_plan_for_an_old_server_warns_and_has_no_impact(
    project, fake, fake_bank, version, tag
):
    fake.version = version
    fake_bank.put(row("a", tag))
    for command in ("plan", "sweep", "show"):
        result = project.json(command, fake_bank.target)
        (warning,) = result["warnings"]
        assert "older than 0.10.2" in warning["message"]
        assert set(result["impact"].values()) == {None}


@pytest.mark.parametrize(
    "config", [{"entity_labels": LABELS}, {"retain_strategies": {"x": {"entity_labels": LABELS}}}]
)
def test_old_server_is_not_written_where_facts_would_lose_their_labels(
    project, fake, fake_bank, config
):
    fake.version = "0.9.2"
    fake_bank.configure(**config)
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    assert "mood" in project.run("sweep", fake_bank.target, "--apply", expect=3).out
    assert (fake.patches(), project.json("status", fake_bank.target)["unconfirmed"]) == ([], 0)


def test_old_server_with_no_labels_is_written_with_a_caution(project, fake, fake_bank):
    fake.version = "0.9.2"
    fake_bank.put(row("a", "Scope:Global"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()
    result = project.json("apply", project.plan)
    assert (result["verified"], "older than" in result["caution"]) == (1, True)


def test_bank_that_an_old_server_lacks_is_not_made(project, fake, fake_bank):
    fake.version = "0.9.2"
    (project.root / "taxonomy/bank_contract.yaml").write_text("config: {retain_mission: Keep.}")
    assert project.json("plan", fake_bank.target, "--allow-empty", "--out", project.plan)["changes"]
    del fake.banks[fake_bank.name]

    def never_404(request, proceed):
        reply = proceed()
        empty = {"items": [], "total": 0, "config": {}, "overrides": {}}
        return Reply(empty) if reply.status == 404 else reply

    fake.intercept = never_404
    project.open_gate()
    assert "is not on" in project.run("apply", project.plan, expect=2).err
    project.run("plan", fake_bank.target, "--allow-empty", expect=2)
    assert fake.banks == {}


@pytest.mark.parametrize("status", [403, 404])
def test_version_that_a_proxy_hides_is_a_caution(project, fake, fake_bank, status):
    fake_bank.put(row("a", "Scope:Global"))
    hidden = Reply("<html>No</html>", status)
    fake.intercept = lambda request, proceed: hidden if request.path == "/version" else proceed()
    (warning,) = project.mend("plan", fake_bank.target)["warnings"]
    assert "does not give a version" in warning["message"]


def test_bank_that_is_deleted_under_a_run_on_an_old_server_is_not_made_again(
    project, fake, fake_bank
):
    fake.version = "0.9.2"
    (project.root / "taxonomy/bank_contract.yaml").write_text("config: {retain_mission: Keep.}")
    assert project.json("plan", fake_bank.target, "--allow-empty", "--out", project.plan)["changes"]

    def delete_once_read(request, proceed):
        reply = proceed()
        if (request.method, request.path.rpartition("/")[2]) == ("GET", "config"):
            fake.banks.clear()
        return reply

    fake.intercept = delete_once_read
    project.open_gate()
    project.run("apply", project.plan, expect=2)
    assert fake.banks == {}
