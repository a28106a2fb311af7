"""Real processes, really killed."""

import random
import signal
import threading

import pytest

from tests.support.corpora import row
from tests.support.scripted_model import FAULTS, UNTESTED

SCOPES = ("scope:global", "scope:session")


def notes(count):
    return [row(f"n{n:02}", text=f"Note {n} [{SCOPES[n % 2]}]") for n in range(count)]


def expected(count):
    return {f"n{n:02}": {SCOPES[n % 2]} for n in range(count)}


@pytest.mark.slow
def test_kills_and_bad_replies_end_in_the_right_tags(project, store, model):
    store.put(*notes(80), row("skipped"))
    project.run("skip", "add", store.target, "skipped", "--reason", "not a memory", expect=0)
    project.open_gate()
    command = ("sweep", store.target, "--apply", "--concurrency", "2", *model.flags)
    chance, faults = random.Random(7), list(FAULTS.values())

    def flaky(request, good):
        if len(model.requests) == kill_at:
            process.kill()
        return chance.choice(faults)(good) if chance.random() < 0.2 else None

    model.bend = flaky
    for _ in range(2):
        kill_at = len(model.requests) + 3
        process = project.spawn(*command)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert all(tags <= expected(80).get(id, set()) for id, tags in store.tags().items())
    assert any(project.run(*command).code == 0 for _ in range(5))
    assert store.tags() == expected(80) | {"skipped": set()}
    project.run("audit", store.target, expect=0)


@pytest.mark.parametrize("committed", [False, True])
def test_kill_around_a_write_pays_for_nothing_twice(project, fake, fake_bank, model, committed):
    fake_bank.put(*notes(30))
    project.open_gate()
    command = ("sweep", fake_bank.target, "--apply", "--concurrency", "1", *model.flags)

    def kill_at_13th(request, proceed):
        if request.method != "PATCH" or len(fake.patches()) != 13:
            return proceed()
        process.kill()
        return proceed() if committed else FAULTS["dropped connection"](None)

    fake.intercept = kill_at_13th
    process = project.spawn(*command)
    process.communicate()
    status = project.json("status", fake_bank.target)
    assert (status["unconfirmed"], status["runs"][0]["outcome"]) == (1, "killed")
    project.run(*command, expect=0)
    assert fake_bank.tags() == expected(30)
    assert len(fake.patches()) == (30 if committed else 31)
    # Each is asked about twice, in the test, and no more.
    assert len(model.texts()) == 2 * 30
    runs = project.json("status", fake_bank.target)["runs"]
    assert [run["written"] for run in runs] == ([13, 17] if committed else [12, 18])


def test_second_run_is_kept_out_and_ctrl_c_saves_progress(project, corpus, model):
    corpus.put(*notes(30))
    command = ("sweep", corpus.target, "--concurrency", "1", *model.flags, *UNTESTED)
    hanging, release = threading.Event(), threading.Event()

    def hang(request, good):
        if len(model.requests) == 2:
            hanging.set()
            release.wait(60)

    model.bend = hang
    process = project.spawn(*command)
    assert hanging.wait(60)
    assert "holds the lock" in project.run("plan", "jsonl:./memories.jsonl", expect=4).err
    assert project.json("status", corpus.target)["running"] is True
    process.send_signal(signal.SIGINT)
    _, error = process.communicate(timeout=30)
    release.set()
    assert (process.returncode, "Traceback" in error) == (130, False)
    assert project.json(*command)["classified"] == 20
