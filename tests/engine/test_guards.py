"""Guards that stop a write, or keep one from going astray."""

import os
from pathlib import Path

import pytest

from tests.support.corpora import Bank, row
from tests.support.loopback import Reply


def test_five_failed_writes_in_a_row_stop_the_run(project, fake, fake_bank):
    fake_bank.put(*(row(f"n{n}", "Scope:Global") for n in range(9)))
    broken = Reply({"detail": "No room"}, 400)
    fake.intercept = lambda request, proceed: broken if request.method == "PATCH" else proceed()
    project.open_gate()
    result = project.json("sweep", fake_bank.target, "--apply", expect=4)
    assert (len(fake.patches()), "5 failed writes" in result["stopped"]) == (5, True)


def test_removals_of_a_sweep_are_limited_across_its_banks(project, fake):
    banks = [Bank(fake, f"team-{name}") for name in "ab"]
    glob = f"{fake.url}/v1/default/banks/team-*"
    for each in ("removed", "back again"):
        for bank in banks:
            bank.put(row("a", "scope:global", "host:dev"), row("b", "scope:global", "host:dev"))
        if each == "removed":
            project.mend("plan", glob, "--remove", "host:dev")
    result = project.json("sweep", glob, "--apply", "--max-removals", "3", expect=3)
    assert (result["applied"]["verified"], len(result["failures"])) == (2, 1)


def test_document_made_private_after_the_listing_is_not_sent(project, fake, fake_bank, model):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["host:vault"]')
    fake_bank.put(row("a"), row("b"))

    def make_private(request, proceed):
        if request.path.endswith("/documents/a"):
            fake.banks[fake_bank.name].documents["a"]["tags"] = ["host:vault"]
        return proceed()

    fake.intercept = make_private
    project.run("sweep", fake_bank.target, *model.flags, expect=0)
    assert model.texts() == ["A note about b."]


@pytest.mark.parametrize(
    ("reply", "code", "cause"),
    [
        (Reply({"id": "another route"}), 4, "not by the document's own route"),
        (Reply({"success": True}, 200, {"X-Ignored-Params": "tags"}), 2, "ignored tags"),
    ],
)
def test_patch_that_the_server_did_not_take_as_one_fails(
    project, fake, fake_bank, reply, code, cause
):
    fake_bank.put(row("a", "Scope:Global"))
    fake.intercept = lambda request, proceed: reply if request.method == "PATCH" else proceed()
    project.open_gate()
    result = project.run("sweep", fake_bank.target, "--apply", expect=code)
    assert cause in result.out + result.err


def test_read_only_jsonl_file_is_refused(project, corpus, monkeypatch):
    corpus.put(row("a", "Scope:Global"))
    corpus.path.chmod(0o444)
    if os.geteuid() == 0:  # Root may write anything, so it is given another user's answer.
        monkeypatch.setattr(os, "access", lambda path, _: bool(Path(path).stat().st_mode & 0o200))
    project.open_gate()
    assert "read-only" in project.run("sweep", corpus.target, "--apply", expect=2).err
    assert corpus.tags() == {"a": {"Scope:Global"}}


@pytest.mark.parametrize(
    "path",
    [
        *(f"taxonomy/{folder}/new.jsonl" for folder in ("skips", "sidecars", "decisions")),
        *(f"state/x/{name}" for name in ("state.db", "cursor.json", "lock")),
        "state/servers.jsonl",
    ],
)
def test_out_may_not_land_among_the_deployments_records(project, corpus, path):
    corpus.put(row("a"))
    assert "own files" in project.run("plan", corpus.target, "--out", path, expect=2).err


def test_revert_leaves_out_a_skipped_document(project, corpus):
    corpus.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
    project.mend("plan", corpus.target)
    project.run("skip", "add", corpus.target, "a", "--reason", "Mine.", expect=0)
    (warning,) = project.json("revert", corpus.target, "--out", project.plan)["warnings"]
    assert (list(project.planned()), warning["document"]) == (["b"], "a")


def test_closing_the_gate_stops_the_writes_part_way(project, fake, fake_bank):
    fake_bank.put(*(row(f"n{n}", "Scope:Global") for n in range(5)))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()

    def close_the_gate(request, proceed):
        if len(fake.patches()) == 2:
            project.close_gate()
        return proceed()

    fake.intercept = close_the_gate
    assert project.json("apply", project.plan, expect=3)["verified"] == len(fake.patches()) == 2
