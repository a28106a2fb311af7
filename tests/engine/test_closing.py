"""A write that a retain under way undoes is made again, within bounds."""

import pytest

from tagctl.engine.write import closing
from tests.support.corpora import row

RUNNING = {"id": "1", "task_type": "retain", "status": "processing", "document_id": "s"}


@pytest.fixture
def overtake(project, fake, fake_bank):
    """After each of so many PATCHes, a retain runs for two looks at the queue, and then lands."""
    fake_bank.put(row("s", text="[scope:global]"), row("t", text="t [scope:global]"))
    project.open_gate()
    queue = fake.banks[fake_bank.name].operations

    def arrange(times, *tags, lands=True):
        left, looks = [None] * times, []

        def intercept(request, proceed):
            if request.method == "PATCH" and request.path.endswith("/s") and left:
                left.pop()
                queue.append(RUNNING)
            if queue and lands and request.query.get("status") == "processing":
                looks.append(request)
                if len(looks) % 3 == 0:
                    queue.clear()
                    fake_bank.append("s", "Another turn.", *tags)
            return proceed()

        fake.intercept = intercept

    return arrange


@pytest.fixture
def sweep(project, fake_bank, model):
    def run(*flags, expect):
        command = ("sweep", fake_bank.target, "--apply", *model.flags, *flags)
        return project.json(*command, expect=expect)

    return run


def test_it_is_waited_for_made_again_and_reverted_as_one(project, fake_bank, overtake, sweep):
    overtake(2, "source:chat")
    result = sweep("--limit", 2, "--out", project.plan, expect=0)
    assert (result["applied"]["verified"], result["changes"]) == (2, 2)
    assert fake_bank.tags()["s"] == {"scope:global", "source:chat"}
    project.run("verify", fake_bank.target, expect=0)
    project.mend("revert", fake_bank.target)
    assert fake_bank.tags() == {"s": {"source:chat"}, "t": set()}


def test_one_that_is_undone_every_time_is_given_up(fake, overtake, sweep):
    overtake(9)
    applied = sweep(expect=4)["applied"]
    assert (applied["verified"], applied["deferred"], len(fake.patches())) == (1, 1, 4)


def test_another_value_that_the_retain_brought_is_not_overwritten(fake_bank, overtake, sweep):
    overtake(1, "scope:session")
    assert (sweep(expect=5)["applied"]["mismatch"], fake_bank.tags()["s"]) == (1, {"scope:session"})


def test_a_retain_that_never_ends_is_not_waited_for_for_ever(overtake, sweep, monkeypatch):
    monkeypatch.setattr(closing, "RETAIN_WAIT_SECONDS", 0)
    overtake(1, lands=False)
    assert sweep(expect=4)["applied"]["deferred"] == 1
