import gc
import os
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
from hypothesis import settings

from tagctl.classify.llm import pace
from tests.support.corpora import Bank, JsonlCorpus
from tests.support.fake_hindsight import FakeHindsight
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN, VERSIONS, real_hindsight
from tests.support.scripted_model import ScriptedModel, tags_in_brackets
from tests.support.trials import TRIALS, examples, slow_among
from tests.support.workspaces import FILE_STORES

# Tests run side by side, and on small matrices more threads only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Otherwise each child process compiles the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=examples(100)
)
settings.load_profile("seeded")

LIVE = [pytest.param(version, marks=pytest.mark.live) for version in VERSIONS]


def pytest_collection_modifyitems(config, items):
    if not TRIALS:
        slow = set(slow_among(items))
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks all that has been imported.


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test may reach the developer's own server or model."""
    for name in list(os.environ):
        if name.startswith(
            ("HINDSIGHT_", "OPENAI_", "TAGCTL_", "FORCE_COLOR", "GITHUB_", "OPENCLAW_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", TOKEN)
    monkeypatch.setattr("tagctl.util.http.FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr("psutil.process_iter", _our_processes)
    monkeypatch.chdir(tmp_path)


def _our_processes(attrs):
    """In place of all the machine's, whose open files take long to list."""
    for process in (psutil.Process(), *psutil.Process().children()):
        with suppress(psutil.NoSuchProcess):
            process.info = process.as_dict(attrs)
            yield process


@pytest.fixture(scope="session")
def live_server():
    """Starts each version on first use, and keeps it for the session."""
    started = {}
    with ExitStack() as stack:

        def start(version):
            if version not in started:
                started[version] = stack.enter_context(real_hindsight(version))
            return started[version]

        yield start


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def model():
    with ScriptedModel(tags_in_brackets) as server:
        yield server


@pytest.fixture
def fake():
    with FakeHindsight(TOKEN) as server:
        yield server


@pytest.fixture
def fake_bank(fake):
    with closing(Bank(fake)) as bank:
        yield bank


@pytest.fixture
def corpus(tmp_path):
    return JsonlCorpus(tmp_path / "memories.jsonl")


def _store(request):
    if request.param in VERSIONS:
        bank = Bank(request.getfixturevalue("live_server")(request.param))
        request.addfinalizer(bank.close)
        return bank
    if request.param in FILE_STORES:
        return FILE_STORES[request.param](request.getfixturevalue("tmp_path"))
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["corpus", "fake_bank", *FILE_STORES, *LIVE])
def any_store(request):
    """Every kind of store."""
    return _store(request)


@pytest.fixture(params=["corpus", "fake_bank", *LIVE])
def store(request):
    """The stores that take any id and any tag."""
    return _store(request)


@pytest.fixture(params=["fake_bank", *LIVE])
def bank(request):
    return _store(request)


@pytest.fixture(params=LIVE)
def live_bank(request):
    return _store(request)


@pytest.fixture
def clock(monkeypatch):
    """The model client's time, which passes only while it waits."""

    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += max(seconds, 1e-6)

    monkeypatch.setattr("tagctl.classify.llm.pace.time", Clock())
    return pace.time
