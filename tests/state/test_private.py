"""Whatever makes state/ closes it to other users and to git."""

import os
import shutil
import stat
import subprocess

import pytest

from tagctl.deployment.deployment import Deployment
from tagctl.mcp.tools import Tools
from tests.support.corpora import row


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def state(project, fake_bank):
    """The path of state/, in a deployment that has none."""
    fake_bank.put(row("a", "Scope:Global"))
    project.open_gate()
    shutil.rmtree(project.root / "state")
    return project.root / "state"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def staged(state):
    """The files in state/ that `git add .` takes."""
    git = ["git", "-C", state.parent]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "add", "."], check=True)
    return subprocess.check_output([*git, "ls-files", "state"], text=True).split()


@pytest.mark.parametrize(
    "command",
    [
        "plan BANK",
        "plan BANK*",
        "plan BANK --out state/plans/one.jsonl",
        "sweep BANK --apply",
        "tag BANK a --add domain:storage --apply",
        "skip add BANK a --reason no",
        "audit BANK --record state/audits.jsonl",
        "audit BANK --write-baseline state/baseline.json",
        "guard bundle state/guard",
    ],
)
def test_command_makes_state_private(project, fake_bank, state, command):
    project.run(*command.replace("BANK", fake_bank.target).split())
    assert mode(state) == 0o700
    assert staged(state) == []


def test_agents_ingest_makes_state_private(project, fake_bank, state):
    tools = Tools(Deployment(project.root), fake_bank.target)
    tools.ingest("A page.", title="Page", tags=("scope:global",))
    assert mode(state) == 0o700
    assert staged(state) == []


def test_init_makes_state_private_and_lets_git_keep_only_its_notes(project, fake_bank, state):
    project.run("init", expect=0)
    assert mode(state) == 0o700
    project.run("plan", fake_bank.target, expect=0)
    assert staged(state) == ["state/.gitignore", "state/README.md"]


def test_only_its_owner_can_read_the_database(project, fake_bank, state):
    project.run("plan", fake_bank.target, expect=0)
    assert [mode(each) for each in state.glob("*/state.db")] == [0o600]


@pytest.mark.parametrize("ignore", [None, ""], ids=["none", "left empty by a kill"])
def test_state_that_was_left_open_is_closed(project, fake_bank, state, ignore):
    state.mkdir(0o755)
    if ignore is not None:
        (state / ".gitignore").write_text(ignore)
    project.run("plan", fake_bank.target, expect=0)
    assert mode(state) == 0o700
    assert staged(state) == []


def test_mode_that_the_owner_chose_for_a_group_stays(project, fake_bank, state):
    state.mkdir(0o750)
    project.run("plan", fake_bank.target, expect=0)
    assert mode(state) == 0o750
