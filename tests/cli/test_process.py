"""tagctl as a process: signals, pipes, crashes and its log."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.corpora import row
from tests.support.loopback import Reply
from tests.support.real_hindsight import TOKEN
from tests.support.scripted_model import documents_in, refusal


def run_after(project, setup, *arguments, **options):
    """Run the program in a process of its own, after a line of Python that may sabotage it."""
    program = f"{setup}\nfrom tagctl.__main__ import main\nmain()"
    command = [sys.executable, "-c", program, "-C", project.root, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, text=True, timeout=120, **options)


@pytest.fixture
def notes(project):
    folder = project.root / "notes"
    folder.mkdir()
    (folder / "a.md").write_text("---\ntags: [Scope:Global]\n---\nA note.")
    project.run("plan", "markdown:notes", "--out", project.plan, expect=0)
    project.open_gate()
    return folder


def signal_at_fsync(name):
    return f"import os, signal; os.fsync = lambda _: os.kill(os.getpid(), signal.{name})"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_signal_in_a_write_is_as_ctrl_c_and_leaves_no_draft(project, notes, name):
    default = "signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    result = run_after(project, f"{signal_at_fsync(name)}; {default}", "apply", project.plan)
    assert (result.returncode, "Progress is saved" in result.stderr) == (130, True)
    assert [path.name for path in notes.iterdir()] == ["a.md"]
    assert project.json("status", "markdown:notes")["runs"][0]["outcome"] == "interrupted"


def test_draft_that_a_kill_left_is_cleared_by_the_next_run(project, notes):
    run_after(project, signal_at_fsync("SIGKILL"), "apply", project.plan)
    assert len(list(notes.iterdir())) == 2
    (notes / ".other.md.7.tmp").touch()
    project.run("apply", project.plan, expect=0)
    assert sorted(path.name for path in notes.iterdir()) == [".other.md.7.tmp", "a.md"]


def test_sigterm_ends_a_wait_for_the_model(project, corpus, model):
    corpus.put(row("a"))
    refused = threading.Event()
    model.bend = lambda request, good: refused.set() or Reply({}, 429, {"Retry-After": 100})
    process = project.spawn("sweep", corpus.target, *model.flags)
    assert refused.wait(60)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    assert (process.returncode, len(model.requests)) == (130, 1)


@pytest.mark.parametrize("env", [{}, {"PYTHONUNBUFFERED": "1"}, {"FORCE_COLOR": "1"}], ids=str)
@pytest.mark.parametrize("command", ["audit", "--help"])
def test_closed_pipe_ends_it_quietly_as_sigpipe_would(project, corpus, env, command):
    corpus.put(row("a", "scope:global"))
    reader, writer = os.pipe()
    os.close(reader)
    result = run_after(project, "", command, corpus.target, stdout=writer, env=os.environ | env)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.parametrize("error", ["ZeroDivisionError", "EOFError", "MemoryError"])
def test_crash_has_an_exit_code_of_its_own(project, error):
    bug = f"import tagctl.ops.lint\ndef bug(*_, **__): raise {error}\ntagctl.ops.lint.lint = bug"
    result = run_after(project, bug, "lint")
    assert (result.returncode, error in result.stderr) == (70, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_under_the_log_is_not_exit_1(project):
    with Path("/dev/full").open("w") as full:
        assert run_after(project, "", "lint", stdout=full, stderr=full).returncode == 70


def test_broken_installation_is_a_crash_too(project):
    assert run_after(project, "import sys; sys.modules['typer'] = None", "lint").returncode == 70


def test_verbose_logs_requests_retries_and_waits_and_no_secret_or_text(
    project, fake_bank, model, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    fake_bank.put(row("a", text="My diagnosis. [scope:global]"))

    def echo_then_answer(request, good):
        words = f"{documents_in(request)} {request.headers['Authorization']}"
        status = {1: 429, 2: 500, 3: 400}.get(len(model.requests))
        return status and refusal(words, status)

    model.bend = echo_then_answer
    project.open_gate()
    command = ("sweep", fake_bank.target, "--apply", *model.flags)
    log = project.run("--verbose", *command, expect=0).err
    wanted = ["chat/completions: 429", "rate limited", "retry 1 of 2", "refused", "PATCH http"]
    assert [each for each in wanted if each not in log] == []
    assert [each for each in ("diagnosis", "sk-secret", TOKEN) if each in log] == []
    assert "GET" not in project.run(*command, expect=0).err
