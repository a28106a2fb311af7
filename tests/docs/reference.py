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

In the examples, `main` is a [target](reference.md#targets) that `tagctl.toml` names.
The [reference](reference.md) has the exit codes and the JSON keys.
"""
# The page that says more about each command.
TOPICS = {
    "init": "registry.md#draft-one-from-a-store",
    "audit": "auditing.md",
    "lint": "registry.md#lint-it",
    "find": "auditing.md#find-documents",
    "recall": "recall.md",
    "label": "filling-gaps.md#give-the-learner-examples",
    "sweep": "filling-gaps.md",
    "review": "filling-gaps.md#check-a-plan",
    "eval": "filling-gaps.md#compare-classifiers",
    "plan": "applying.md",
    "show": "applying.md#read-a-plan",
    "apply": "applying.md#apply",
    "revert": "applying.md#undo-a-run",
    "inspect": "correcting.md",
    "check": "correcting.md",
    "tag": "correcting.md",
    "ingest": "correcting.md#add-or-update-a-page",
    "skip": "correcting.md#leave-a-document-alone",
    "guard": "keeping-tags-right.md",
    "verify": "keeping-tags-right.md#without-the-guard",
    "move": "hindsight.md#move-to-a-new-address",
    "mcp": "openclaw.md#the-agents-tools",
    "export": "hindsight.md#label-facts-not-documents",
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
