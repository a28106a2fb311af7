"""One command over a glob of banks."""

import json
import signal
import threading
import uuid
from contextlib import ExitStack, closing

import pytest
from filelock import FileLock

from tagctl.errors import Incomplete, InputError
from tagctl.state.verdicts import VerdictCache
from tests.support.corpora import Bank, row
from tests.support.loopback import Reply
from tests.support.scripted_model import completion, refusal


class Banks:
    """Banks a, b and c, which the glob matches, and `other`, which it does not."""

    def __init__(self, server, stack):
        self.prefix = f"set-{uuid.uuid4().hex[:8]}-"
        self.glob = f"hindsight:{self.prefix}*"
        self.other = stack.enter_context(closing(Bank(server)))
        self.other.put(row("old", "Scope:Global"))
        self.each = [stack.enter_context(closing(Bank(server, self.prefix + n))) for n in "abc"]
        self.a, self.b, self.c = self.each
        for bank in self.each:
            bank.put(row("old", "Scope:Global"), row("new", text=f"{bank.name} [scope:session]"))

    def tags(self):
        return [bank.tags() for bank in self.each]


BEFORE = {"old": {"Scope:Global"}, "new": set()}
REPAIRED = {"old": {"scope:global"}, "new": set()}
SWEPT = {"old": {"scope:global"}, "new": {"scope:session"}}


def _banks(server, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_URL", server.url)
    with ExitStack() as stack:
        yield Banks(server, stack)


@pytest.fixture
def banks(fake, monkeypatch):
    yield from _banks(fake, monkeypatch)


@pytest.fixture
def any_banks(bank, monkeypatch):
    yield from _banks(bank.server, monkeypatch)


def fail_in(fake, bank, status=500):
    fake.intercept = lambda request, proceed: (
        Reply({"detail": "broken"}, status) if f"/{bank.name}/" in request.path else proceed()
    )


def test_every_command_covers_the_matching_banks_and_no_other(project, any_banks, model):
    banks, glob = any_banks, any_banks.glob
    audit = project.json("audit", glob, expect=1)
    assert (audit["documents"], audit["untagged"], audit["tags"]) == (6, 3, {"Scope:Global": 3})
    assert [each["target"] for each in audit["findings"]] == [
        bank.name for bank in banks.each for _ in range(2)
    ]
    assert project.json("sweep", glob, "--estimate", *model.flags)["calls"] == 3
    swept = project.json("sweep", glob, "--out", project.plan, *model.flags)
    assert (swept["classified"], swept["changes"], swept["usage"]["calls"]) == (3, 6, 3)
    shown = project.json("show", project.plan)
    assert (shown["digest"], shown["impact"]["first_tagged"]) == (swept["digest"], 3)
    project.open_gate(f"APPROVED_PLANS = [{shown['digest']!r}]")
    applied = project.json("apply", project.plan)
    assert [each["verified"] for each in applied["targets"].values()] == [2, 2, 2]
    assert (banks.tags(), banks.other.tags()) == ([SWEPT] * 3, {"old": {"Scope:Global"}})
    assert len(project.json("find", glob, "--tag", "scope:session")["matches"]) == 3
    assert project.json("verify", glob)["checked"] == 6
    last = project.json("status", glob)["runs"][-1]
    assert (last["id"], last["written"], last["outcome"]) == (applied["run"], 6, "done")
    assert project.json("plan", glob)["changes"] == 0
    project.mend("revert", glob)
    assert banks.tags() == [BEFORE] * 3


def test_text_reports_name_the_banks(project, banks, model):
    project.open_gate()
    for words in ("audit", "plan", "apply", "sweep --apply", "verify", "status"):
        flags = model.flags if "sweep" in words else ()
        out = project.run(*words.split(), banks.glob, *flags).out
        assert "*: 3 banks" in out
        assert banks.c.name in out
    assert banks.tags() == [SWEPT] * 3


@pytest.mark.parametrize("command", ["audit", "plan", "sweep", "verify", "status", "revert"])
def test_glob_that_matches_nothing_is_an_error_and_creates_nothing(project, fake, banks, command):
    fake.requests.clear()
    assert "no bank on" in project.run(command, "hindsight:stet-*", expect=2).err
    assert {request.method for request in fake.requests} == {"GET"}
    assert not list(project.root.glob("state/hindsight*"))


def test_every_page_of_banks_is_read(project, fake, banks):
    fake.page_cap = 2
    assert len(project.json("audit", "hindsight:*", expect=1)["targets"]) == 4


def test_empty_bank_is_fine_but_a_set_of_only_those_is_not(project, fake, banks):
    Bank(fake, f"{banks.prefix}empty").close()
    assert project.json("plan", banks.glob)["changes"] == 3
    assert "--allow-empty" in project.run("audit", f"{banks.glob}empty", expect=2).err
    project.run("sweep", f"{banks.glob}empty", "--estimate", expect=2)
    project.run("find", banks.glob, "--tag", "scope:*", expect=0)
    project.run("find", f"{banks.glob}empty", "--tag", "scope:*", expect=2)


def test_failing_bank_does_not_stop_the_rest_and_a_rerun_finishes(project, fake, banks, model):
    project.open_gate()
    fail_in(fake, banks.a)
    command = ("sweep", banks.glob, "--apply", *model.flags)
    assert list(project.json(*command, expect=4)["failures"]) == [banks.a.name]
    assert project.json("audit", banks.glob, expect=4)["documents"] == 4
    fake.intercept = lambda request, proceed: proceed()
    assert banks.tags() == [BEFORE, SWEPT, SWEPT]
    assert project.json(*command)["applied"]["verified"] == 2


def test_estimate_and_prompts_go_on_past_a_failing_bank(project, fake, banks, model):
    fail_in(fake, banks.a)
    estimate = project.json("sweep", banks.glob, "--estimate", *model.flags, expect=4)
    assert (estimate["calls"], list(estimate["failures"])) == (2, [banks.a.name])
    shown = project.json("sweep", banks.glob, "--show-prompt", *model.flags, expect=4)
    assert len(shown["requests"]) == 2
    assert not model.requests


def test_apply_neither_revives_a_deleted_bank_nor_takes_in_a_new_one(project, fake, banks):
    project.run("plan", banks.glob, "--out", project.plan, expect=0)
    del fake.banks[banks.a.name]
    with closing(Bank(fake, f"{banks.prefix}late")) as late:
        late.put(row("old", "Scope:Global"))
        project.open_gate()
        assert project.json("apply", project.plan, expect=2)["verified"] == 2
        assert late.tags() == {"old": {"Scope:Global"}}
    assert banks.a.name not in fake.banks


def test_gate_binds_each_bank_and_one_digest_binds_the_set(project, banks, model):
    digest = project.json("plan", banks.glob, "--out", project.plan)["digest"]
    project.run("sweep", banks.glob, "--apply", *model.flags, expect=3)
    project.open_gate(f"APPROVED_PLANS = [{digest!r}]", f"APPLY_TARGETS = [{banks.b.target!r}]")
    original = project.plan.read_text()
    project.plan.write_text("".join(original.splitlines(keepends=True)[:-1]))
    project.run("apply", project.plan, expect=3)
    assert (banks.tags(), model.requests) == ([BEFORE] * 3, [])
    project.plan.write_text(original)
    assert len(project.json("apply", project.plan, expect=3)["failures"]) == 2
    assert banks.tags() == [BEFORE, REPAIRED, BEFORE]


def test_line_or_header_cannot_reach_a_bank_outside_the_glob(project, banks):
    project.run("plan", banks.glob, "--out", project.plan, expect=0)
    project.open_gate()
    header, *lines = project.plan.read_text().splitlines(keepends=True)
    moved = "".join(lines).replace(banks.c.name, banks.other.name)
    for first, cause in (
        (header, ":4: "),
        (header.replace(banks.c.name, banks.other.name), ":1: "),
    ):
        project.plan.write_text(first + moved)
        assert cause in project.run("apply", project.plan, expect=2).err
    assert banks.tags() == [BEFORE] * 3


def test_budget_and_limit_are_shared(project, banks, model):
    sweep = ("sweep", banks.glob, *model.flags)
    first = project.json(*sweep, "--max-calls", 1, expect=4)
    assert (first["classified"], first["remaining"], len(model.requests)) == (1, 2, 1)
    assert project.json(*sweep, "--limit", 1)["classified"] == 1
    project.open_gate()
    assert project.json("apply", banks.glob, "--limit", 3)["verified"] == 3


def test_removal_limit_counts_the_whole_set(project, banks):
    project.run("plan", banks.glob, "--remove", "scope:global", expect=0)
    project.open_gate()
    assert "3 documents" in project.run("apply", banks.glob, "--max-removals", 2, expect=3).err


class Gauge:
    """Holds each caller until `wanted` are inside together, or briefly if they never are."""

    def __init__(self, wanted, patience):
        self.most = self._inside = 0
        self._wanted, self._patience, self._changed = wanted, patience, threading.Condition()

    def hold(self, *_):
        with self._changed:
            self._inside += 1
            self.most = max(self.most, self._inside)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.most >= self._wanted, self._patience)
            self._inside -= 1


@pytest.mark.parametrize(("concurrency", "patience"), [(3, 30), (2, 0.3)])
def test_banks_fill_one_concurrency_limit_together(project, banks, model, concurrency, patience):
    model.bend = (gauge := Gauge(3, patience)).hold
    project.run("sweep", banks.glob, "--concurrency", concurrency, *model.flags, expect=0)
    assert gauge.most == 3 if concurrency == 3 else gauge.most <= 2


def test_there_is_one_writer_for_all_banks(project, fake, banks, model):
    gauge = Gauge(2, 0.1)
    fake.intercept = lambda r, proceed: (r.method == "PATCH" and gauge.hold()) or proceed()
    project.open_gate()
    project.run("sweep", banks.glob, "--apply", *model.flags, expect=0)
    assert gauge.most == 1


@pytest.mark.parametrize(("key", "cause"), [("sk-1", "key was refused"), ("", "no key was sent")])
def test_refused_key_is_met_once_and_replaces_no_plan(
    project, banks, model, monkeypatch, key, cause
):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    digest = project.json("plan", banks.glob)["digest"]
    model.bend = lambda request, good: refusal("bad key", 401)
    error = project.run("sweep", banks.glob, "--concurrency", 1, *model.flags, expect=2).err
    assert (error.count(cause), len(model.requests)) == (1, 1)
    assert project.json("show", banks.glob)["digest"] == digest


@pytest.mark.parametrize(("error", "calls"), [(Incomplete, 1), (InputError, 3)])
def test_answer_that_cannot_be_saved_ends_the_asking_where_more_would_be_lost(
    project, banks, model, monkeypatch, error, calls
):
    """A full disk is every bank's trouble, and a corrupt database only its own bank's."""

    def fail(*_):
        raise error("state.db cannot be written")

    for bank in banks.each:
        bank.put(row("newer", text=f"More of {bank.name}"))
    monkeypatch.setattr(VerdictCache, "save", fail)
    result = project.run("sweep", banks.glob, "--concurrency", 1, "--batch-size", 1, *model.flags)
    assert "state.db cannot be written" in result.err
    assert len(model.requests) == calls


def test_revert_of_a_set_leaves_a_banks_own_earlier_run(project, banks):
    project.mend("plan", banks.a.target)
    assert "Name a bank" in project.run("revert", banks.glob, expect=2).err
    project.mend("plan", banks.glob)
    project.mend("revert", banks.glob)
    assert banks.tags() == [REPAIRED, BEFORE, BEFORE]


def test_one_bank_is_reverted_by_the_id_of_its_set(project, banks):
    project.mend("plan", banks.glob)
    (run,) = project.json("status", banks.glob)["runs"]
    project.mend("revert", banks.b.target, "--run", run["id"])
    assert banks.tags() == [REPAIRED, BEFORE, REPAIRED]


def test_ctrl_c_reaches_every_bank(project, banks, model):
    arrived, release = threading.Barrier(4), threading.Event()

    def hang(request, good):
        arrived.wait(60)
        release.wait(60)

    model.bend = hang
    process = project.spawn("sweep", banks.glob, *model.flags)
    arrived.wait(60)
    process.send_signal(signal.SIGINT)
    _, error = process.communicate(timeout=30)
    release.set()
    assert (process.returncode, "Traceback" in error) == (130, False)
    assert project.json("status", banks.glob)["runs"][0]["outcome"] == "interrupted"


def test_named_glob_lends_its_token_to_its_banks_and_plans(project, banks, monkeypatch, fake):
    monkeypatch.setenv("TEAM_TOKEN", fake.token)
    monkeypatch.delenv("HINDSIGHT_API_TOKEN")
    entry = f'{{ target = {json.dumps(banks.glob)}, token_env = "TEAM_TOKEN" }}'
    (project.root / "tagctl.toml").write_text(f"[targets]\nteam = {entry}\n")
    assert f"team/{banks.a.name}" in project.json("audit", "--all", expect=1)["targets"]
    project.mend("plan", "team")
    assert project.json("verify", banks.a.target)["checked"] == 1


def test_command_for_one_bank_refuses_a_glob_and_takes_an_escaped_asterisk(project, fake, banks):
    assert "takes one bank" in project.run("skip", "list", banks.glob, expect=2).err
    with closing(Bank(fake, f"{banks.prefix}*")) as starred:
        starred.put(row("only", "scope:global"))
        assert project.json("audit", starred.target.replace("*", "%2A"))["documents"] == 1


def test_revert_does_not_guess_the_last_run_past_a_locked_bank(project, banks):
    project.mend("plan", banks.glob)
    banks.c.put(row("later", "Scope:Global"))
    project.mend("plan", banks.glob)
    (lock,) = project.root.glob(f"state/*{banks.c.name}*/lock")
    with FileLock(lock):
        assert "no run was chosen" in project.run("revert", banks.glob, expect=4).err
    last = project.json("status", banks.glob)["runs"][-1]["id"]
    undo = project.json("revert", banks.glob)
    assert (undo["reverts"], undo["changes"]) == (last, 1)


def test_documents_that_defeat_the_model_stop_only_their_own_bank(project, banks, model):
    banks.a.put(*(row(f"bad{n}", text=f"Poison {n}") for n in range(25)))
    model.bend = lambda request, good: completion("") if "Poison" in str(request.body) else None
    sweep = ("sweep", banks.glob, "--retries", 0, *model.flags)
    assert list(project.json(*sweep, "--limit", 25, expect=4)["failures"]) == [banks.a.name]
    targets = project.json(*sweep, "--limit", 25, expect=4)["targets"]
    assert [targets[bank.name]["classified"] for bank in (banks.b, banks.c)] == [1, 1]


def test_model_that_fails_everywhere_is_not_paid_for_every_bank(project, banks, model, monkeypatch):
    monkeypatch.setattr("tagctl.engine.sweep.dispatcher.MAX_BANKS_IN_A_ROW", 2)
    model.bend = lambda request, good: completion("")
    project.run("sweep", banks.glob, "--retries", 0, "--concurrency", 1, *model.flags, expect=4)
    assert len(model.requests) == 2


def test_broken_state_folder_stops_only_its_own_bank(project, banks):
    project.run("plan", banks.glob, expect=0)
    (lock,) = project.root.glob(f"state/*{banks.a.name}*/lock")
    lock.unlink()
    lock.mkdir()
    project.open_gate()
    assert list(project.json("apply", banks.glob, expect=2)["failures"]) == [banks.a.name]
    assert banks.tags() == [BEFORE, REPAIRED, REPAIRED]


def test_baseline_serves_one_bank_and_counts_no_unread_bank_as_fixed(project, fake, banks):
    project.run("audit", banks.glob, "--write-baseline", "known.json", expect=0)
    alone = project.json("audit", banks.b.target, "--baseline", "known.json")
    assert (alone["baselined"], alone["fixed"]) == (2, 0)
    fail_in(fake, banks.a)
    audit = ("audit", banks.glob, "--baseline", "known.json")
    assert [project.json(*audit, expect=4)[key] for key in ("baselined", "fixed")] == [4, 0]
    (run,) = project.run(*audit, "--format", "sarif", expect=4).json["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False
