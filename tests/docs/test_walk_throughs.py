"""The README's and the tutorial's commands, taken from the pages and run."""

import re
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.docs.reader import Command, follow, half_tagged_rows, meaning, steps, true_tags
from tests.support import real_hindsight as real
from tests.support.corpora import Bank
from tests.support.registries import CHECKOUT
from tests.support.trials import slow_but

TUTORIAL = (CHECKOUT / "docs/tutorial.md").read_text("utf-8")


@contextmanager
def bank_of(server, rows):
    with closing(Bank(server, "default")) as bank:
        bank.put(*rows)
        yield bank


def rightly_tagged(bank):
    """How many documents have the scope that they should have."""
    truth = true_tags()
    return sum(
        any(tag.startswith("scope:") for tag in truth[id].intersection(map(meaning, tags)))
        for id, tags in bank.tags().items()
    )


def is_bundling(step):
    return isinstance(step, Command) and step.line.startswith("tagctl guard bundle")


@pytest.mark.parametrize(
    ("has_tags", "right"), slow_but([(True, 140)], [(True, 140), (False, 100)])
)
def test_readme_works_as_typed(fake, monkeypatch, has_tags, right):
    rows = [each if has_tags else each | {"tags": []} for each in half_tagged_rows()]
    section = (CHECKOUT / "README.md").read_text("utf-8").partition("## Use it on a bank")[2]
    with bank_of(fake, rows) as bank:
        for step in steps(section, fake.url):
            follow(step, monkeypatch)
        assert rightly_tagged(bank) > right


def test_tutorial_works_as_typed_until_the_server_restarts(fake, monkeypatch):
    with bank_of(fake, half_tagged_rows()) as bank:
        for step in steps(TUTORIAL, fake.url):
            printed = follow(step, monkeypatch)
            if is_bundling(step):
                break
        assert "VALIDATOR_EXTENSION" in printed
        follow(steps(TUTORIAL, fake.url)[-1], monkeypatch)  # Its recall test passes.
        assert rightly_tagged(bank) > 140  # Half were at the start.


@pytest.fixture
def restart(monkeypatch):
    """Restarts the test's real server with more variables, on the same port and database."""
    running, process, started = real.running, ExitStack(), []

    @contextmanager
    def restartable(*arguments):
        started[:] = arguments
        with process:
            process.enter_context(running(*arguments))
            yield

    def again(more_env):
        command, health_url, env, log = started
        process.close()
        process.enter_context(running(command, health_url, env | more_env, log))

    monkeypatch.setattr(real, "running", restartable)
    return again


@pytest.mark.live
@pytest.mark.parametrize("version", real.VERSIONS)
def test_tutorial_ends_with_a_guarded_bank_and_a_passing_recall_test(version, restart, monkeypatch):
    with real.real_hindsight(version) as server, bank_of(server, half_tagged_rows()) as bank:
        for step in steps(TUTORIAL, server.url):
            printed = follow(step, monkeypatch)
            if is_bundling(step):
                restart(dict(re.findall(r"(?m)^(\w+)=(.*)", printed)))
        repaired = bank.tags()
        assert rightly_tagged(bank) > 140  # Half were at the start.
        bank.append(next(id for id, tags in repaired.items() if tags), "One more turn.")
        assert bank.tags() == repaired
