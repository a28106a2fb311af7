"""`tagctl label`: the conversation, one key for each answer."""

import re
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from tagctl.cli import options
from tagctl.cli.context import Command, print_json
from tagctl.cli.options import Format
from tagctl.errors import InputError

if TYPE_CHECKING:
    from tagctl.ops.label import Labelling
    from tagctl.report.label import Screen

_MOVES = {"\x1b[A": -1, "\x1bOA": -1, "\x1b[B": 1, "\x1bOB": 1}
_LISTED_IN_JSON = 50


def label(
    context: typer.Context,
    target: options.TargetArgument = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many documents.")
    ] = None,
    namespace: options.NamespaceOption = None,
    ids: options.IdOption = None,
    tags: options.TagOption = None,
    precision: options.PrecisionOption = None,
    embeddings: options.EmbeddingsOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Tag typical documents by hand, to teach the learner.

    Each answer is saved at once, and the next plan writes it. With --format json it only lists the
    questions.

    Examples:
        tagctl label main --namespace scope --count 50
    """
    from tagctl.ops.label import label
    from tagctl.policy.selector import Selector
    from tagctl.report import label as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    flags = {"precision": precision, "embeddings": embeddings}
    with ExitStack() as stack:
        with command.progress() as progress:
            opened = label(
                deployment,
                target,
                count=count or (_LISTED_IN_JSON if format is Format.JSON else None),
                namespaces=namespace or (),
                selector=Selector(tuple(ids or ()), tuple(tags or ())),
                settings=deployment.config.classifier.overridden(flags),
                progress=progress,
            )
            session = stack.enter_context(opened)
        if format is Format.JSON:
            print_json(view.as_json(session))
            return
        out = command.terminal()
        with out.full_screen():
            _converse(session, view.Screen(out, session))
        view.print_summary(out, session, target or deployment.config.default_target)


def _converse(session: "Labelling", screen: "Screen") -> None:
    """Ask each question in turn, until the person quits."""
    at = 0
    while at < len(session.questions):
        screen.turn_to(at)
        choice = _ask(session, screen)
        if choice == "q":
            return
        if choice != "u":
            at += 1
        if at == len(session.questions) and sys.stdin.isatty():  # The last can be a slip too.
            screen.draw_the_end()
            choice = _read_key()
        if choice == "u" and at:
            at -= 1
            session.undo(session.questions[at])
            screen.taken_back()


def _ask(session: "Labelling", screen: "Screen") -> str:
    """Take keys until the question is answered or left. Returns the last one."""
    while True:
        screen.draw()
        key = _read_key()
        if key in ("q", "s", "u"):
            screen.last = "Skipped." if key == "s" else screen.last
            return key
        if key in _MOVES:
            screen.move(_MOVES[key])
        elif key == "m":
            screen.next_page()
        elif (values := _values_meant(screen, key)) is not None:
            try:
                session.answer(screen.question, values)
            except InputError as error:
                screen.problem = str(error)
            else:
                screen.answered(values)
                return "answered"


def _values_meant(screen: "Screen", key: str) -> list[str] | None:
    """The values that a key or a line stands for. None if it gives no answer."""
    if key == "n":
        return []
    if not key:
        return [screen.selected]
    if key in screen.values:
        return [screen.values[key]]
    if key == "/":
        sys.stdout.write("Values or their keys, or nothing to go back: ")
        sys.stdout.flush()
        key = sys.stdin.readline().strip()
    find = screen.question.namespace.find_listed
    words = [key] if find(key) else re.split(r"\s*,\s*" if "," in key else r"\s+", key)
    return [find(word) or screen.values.get(word, word) for word in words if word] or None


def _read_key() -> str:
    """One key from a terminal, or one line from a pipe. Enter is empty, and the end is "q"."""
    sys.stdout.flush()
    if not sys.stdin.isatty():
        return (sys.stdin.readline() or "q").strip()
    try:
        key = typer.getchar()
    except (EOFError, KeyboardInterrupt):
        return "q"
    if key in ("\r", "\n"):
        return ""
    # Of keys that came together, only the first was meant for this document.
    return key if key.startswith("\x1b") else key[:1].lower() or "q"
