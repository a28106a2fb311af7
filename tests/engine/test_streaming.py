"""How often a store is read and rewritten, and what overlaps. Benchmarks measure the times."""

import threading

from tagctl.classify.learner import examples
from tagctl.engine.sweep.dispatcher import Dispatcher
from tagctl.engine.write import applier as writing
from tagctl.engine.write import run as outbox
from tagctl.stores.jsonl.store import JsonlWriter
from tests.support.corpora import row
from tests.support.scripted_model import UNTESTED


def notes(count):
    return [row(f"n{n:04}", text=f"Note {n} [scope:global]") for n in range(count)]


def count_rewrites(monkeypatch):
    rewrites, write = [], JsonlWriter._write
    monkeypatch.setattr(JsonlWriter, "_write", lambda *given: rewrites.append(1) or write(*given))
    return rewrites


def test_apply_rewrites_a_file_once(project, corpus, monkeypatch):
    corpus.put(*(row(f"n{-n % 1_500}", "Scope:Global") for n in range(1_500)))
    rewrites = count_rewrites(monkeypatch)
    project.mend("plan", corpus.target)
    assert len(rewrites) == 1
    assert all(tags == {"scope:global"} for tags in corpus.tags().values())


def test_one_pass_rewrites_a_file_a_few_times(project, corpus, model, monkeypatch):
    monkeypatch.setattr(outbox, "SMALLEST_GROUP", 1)
    corpus.put(*notes(400))
    rewrites = count_rewrites(monkeypatch)
    project.open_gate()
    project.run("sweep", corpus.target, "--apply", *model.flags, expect=0)
    assert len(rewrites) == outbox.GROUPS_IN_A_FILE
    assert all(tags == {"scope:global"} for tags in corpus.tags().values())


def test_spent_budget_still_writes_what_was_held(project, corpus, model):
    corpus.put(*notes(30))
    project.open_gate()
    result = project.json(
        "sweep", corpus.target, "--apply", "--max-calls", 2, *model.flags, *UNTESTED, expect=4
    )
    assert (result["applied"]["verified"], result["remaining"]) == (20, 10)


def test_copy_that_a_killed_run_left_is_removed(project, corpus):
    corpus.put(row("a", "Scope:Global"))
    ours, theirs = (corpus.path.with_name(f".{corpus.path.name}.{n}.tmp") for n in ("41", "bak"))
    ours.touch()
    theirs.touch()
    project.mend("plan", corpus.target)
    assert (ours.exists(), theirs.exists()) == (False, True)


def test_audit_and_an_idle_sweep_ask_nothing_of_any_one_document(project, fake, fake_bank, model):
    fake_bank.put(*notes(30))
    project.open_gate()
    sweep = ("sweep", fake_bank.target, "--apply", *model.flags)
    project.run(*sweep, expect=0)
    fake.requests.clear()
    project.run("audit", fake_bank.target, expect=0)
    project.run(*sweep, expect=0)
    assert {request.path.rpartition("/")[2] for request in fake.requests} == {
        "aliases",
        "config",
        "directives",
        "documents",
        "mental-models",
        "version",
    }


def test_model_is_asked_while_a_write_is_under_way(project, fake, fake_bank, model):
    fake_bank.put(*notes(20))
    writing_began, asked_again, overlapped = threading.Event(), threading.Event(), []

    def second_call_waits_for_a_write(request, good):
        if len(model.requests) == 2 and writing_began.wait(10):
            asked_again.set()

    def write_waits_for_the_second_call(request, proceed):
        if request.method == "PATCH" and not overlapped:
            writing_began.set()
            overlapped.append(asked_again.wait(10))
        return proceed()

    model.bend, fake.intercept = second_call_waits_for_a_write, write_waits_for_the_second_call
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", "--concurrency", 1, *model.flags, expect=0)
    assert overlapped == [True]


def test_slow_read_back_does_not_leave_the_next_write_with_old_tags(
    project, fake, fake_bank, monkeypatch
):
    monkeypatch.setattr(writing, "FRESH_SECONDS", 0)
    fake_bank.put(row("a", "Scope:Global"), row("b", "Scope:Global"))
    b_was_read, overlapped = threading.Event(), []

    def edit_b_during_the_read_back_of_a(request, proceed):
        if request.method == "GET" and request.path.endswith("/a") and fake.patches():
            overlapped.append(b_was_read.wait(10))
            fake.banks[fake_bank.name].documents["b"]["tags"] = ["Scope:Global", "theirs"]
        reply = proceed()
        if request.path.endswith("/b"):
            b_was_read.set()
        return reply

    fake.intercept = edit_b_during_the_read_back_of_a
    project.mend("plan", fake_bank.target)
    assert (overlapped, fake_bank.tags()["b"]) == ([True], {"scope:global", "theirs"})


def test_learner_samples_the_same_examples_however_they_arrive(monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES", 30)
    given = [
        examples.Example(str(n), f"{n * 7919 % 1009:04}", {"common" if n % 40 else "rare": ("x",)})
        for n in range(1_000)
    ]
    at_once = examples.sample(given)
    monkeypatch.setattr(examples, "SAMPLED_AT_ONCE", 50)
    assert examples.sample(given) == at_once
    assert len(at_once) == 30


def test_held_changes_reach_the_file_once_they_have_waited_long(
    project, corpus, model, monkeypatch
):
    monkeypatch.setattr(outbox, "LONGEST_HOLD_SECONDS", -1)
    corpus.put(*notes(30))
    rewrites = count_rewrites(monkeypatch)
    project.open_gate()
    project.run("sweep", corpus.target, "--apply", *model.flags, expect=0)
    assert len(rewrites) == 3


def test_quick_model_does_not_hold_back_the_changes_that_need_none(
    project, fake, fake_bank, model, monkeypatch
):
    poll = Dispatcher.poll
    monkeypatch.setattr(Dispatcher, "poll", lambda self: filter(None, poll(self)))
    fake_bank.put(*(row(f"q{n}", text=f"{n} [scope:global]") for n in range(3)))
    fake_bank.put(*(row(f"r{n}", "Scope:Global") for n in range(2)))
    project.open_gate()
    project.run("sweep", fake_bank.target, "--apply", "--batch-size", "1", *model.flags, expect=0)
    assert "".join(each.path[-2] for each in fake.patches()) == "qrqrq"
