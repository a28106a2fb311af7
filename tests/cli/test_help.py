import shlex
from itertools import takewhile

import pytest

from tests.docs.reference import PROGRAM, help_text, leaves

COMMANDS = sorted({words for name in PROGRAM.commands for words in [(name,), *leaves(name)]})


def parse(words):
    """Parse a command line without running it. Returns the names of its commands."""
    command, context, names = PROGRAM, None, []
    while hasattr(command, "commands"):
        at = next(at for at, word in enumerate(words) if word in command.commands)
        context = command.make_context("tagctl", words[: at + 1], parent=context)
        names.append(words[at])
        command, words = command.commands[words[at]], words[at + 1 :]
    command.make_context(names[-1], words, parent=context)
    return tuple(names)


def test_every_command_is_under_a_job_with_its_whole_summary_on_one_line():
    rows = {tuple(line.split(None, 1)) for line in help_text().splitlines()}
    for name, command in PROGRAM.commands.items():
        assert (name, command.summary) in rows
        assert command.summary.endswith(".")
    assert {(f"{job}:",) for job in PROGRAM.jobs()} <= {(" ".join(row),) for row in rows}


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_fits_80_columns_and_ends_with_examples_that_parse(words):
    text = help_text(*words)
    assert max(map(len, text.splitlines())) <= 80
    examples = text.partition("\nExamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        program, *typed = takewhile(lambda word: word != ">", shlex.split(example))
        assert (program, *parse(typed)[: len(words)]) == ("tagctl", *words)
