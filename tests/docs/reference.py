"""docs/commands.md, made from `--help`."""

from typer.main import get_command
from typer.testing import CliRunner

from tagctl.cli.main import app
from tests.support.registries import CHECKOUT

PAGE = CHECKOUT / "docs/commands.md"
PROGRAM = get_command(app)
INTRODUCTION = """\
# Commands

<!-- Generated from `--help` by `python -m tests.docs`. Edit tagctl/cli/, not this page. -->

In the examples, `main` is a [target](configuration.md#targets) that `tagctl.toml` names.
[Output](output.md) has the exit codes and the JSON keys.
"""
# The page that says more about each command.
TOPICS = {
    "init": "registry.md#drafting-one-from-a-store",
    "audit": "audit.md",
    "lint": "lint.md",
    "find": "stores.md#finding-documents",
    "status": "state.md",
    "label": "learner.md#starting-from-nothing",
    "sweep": "sweep.md",
    "review": "review.md",
    "eval": "eval.md",
    "plan": "plans.md",
    "show": "impact.md",
    "apply": "plans.md#how-a-change-is-applied",
    "revert": "revert.md",
    "inspect": "corrections.md",
    "check": "corrections.md",
    "tag": "corrections.md",
    "ingest": "ingest.md",
    "skip": "state.md#skips",
    "guard": "guard.md",
    "verify": "verify.md",
    "move": "moving.md",
    "mcp": "agents.md",
    "describe": "ci.md#people-and-prompts",
    "export": "contract.md#labels-from-the-registry",
    "schema": "ci.md#editors",
}


def help_text(*words):
    """What `tagctl WORDS --help` prints in 80 columns, of which Click leaves two empty."""
    result = CliRunner().invoke(app, [*words, "--help"], prog_name="tagctl", terminal_width=78)
    assert result.exit_code == 0, result.output
    return result.stdout


def leaves(name):
    """The words of a command, or of each of its subcommands."""
    return [(name, each) for each in getattr(PROGRAM.commands[name], "commands", ())] or [(name,)]


def page():
    parts = [INTRODUCTION, f"```text\n{help_text()}```\n"]
    for job, names in PROGRAM.jobs().items():
        parts.append(f"## {job}\n")
        for name in names:
            parts.append(f"### {name}\n")
            parts += [f"```text\n{help_text(*words)}```\n" for words in leaves(name)]
            if topic := TOPICS.get(name):
                parts.append(f"More in [{topic.partition('#')[0]}]({topic}).\n")
    return "\n".join(parts)
