"""The keys of `label` and `review`. Each has one meaning, on a terminal and in a pipe."""

import re
import sys
from collections.abc import Sequence
from typing import Protocol

import typer

from tagctl.errors import InputError
from tagctl.report.screen import Card, Screen
from tagctl.report.terminal import Terminal

REJECT, ONE_BY_ONE, SKIP, LEAVE_OUT = "r", "o", "s", "!"
_ACCEPT, _NONE, _TYPE, _MORE, _UNDO, _QUIT = "a", "n", "/", "m", "u", "q"
_MOVES = {"\x1b[A": -1, "\x1bOA": -1, "\x1b[B": 1, "\x1bOB": 1}
_WORDS = {"accept": _ACCEPT, "reject": REJECT, "change": _TYPE, "undo": _UNDO, "quit": _QUIT}


class Interview(Protocol):
    """A run of questions. Each answer moves on, or raises InputError and stays."""

    def card(self) -> Card | None:
        """Return the question that is next, or None after the last."""

    def answer(self, values: Sequence[str] | None) -> str:
        """Give these values, or with None accept a card that lists none. Return what was done."""

    def press(self, key: str) -> str:
        """Take `REJECT`, `ONE_BY_ONE`, `SKIP` or `LEAVE_OUT`, and return what was done."""

    def undo(self) -> bool:
        """Go back to the question before and take back its answer, if there is one."""


def converse(out: Terminal, interview: Interview) -> None:
    """Ask each question in turn, until the person quits."""
    screen = Screen(out)
    with out.full_screen():
        while True:
            if card := interview.card():
                screen.turn_to(card)
                if not _ask(interview, screen):
                    return
            elif screen.last and sys.stdin.isatty():  # The last answer can be a slip too.
                screen.draw_the_end()
                if _read_key() != _UNDO:
                    return
                screen.last = _undo(interview)
            else:
                return


def read_line(prompt: str) -> str:
    """Ask for a line of text. At the end of the input it is empty."""
    sys.stdout.write(f"{prompt}, or nothing to go back: ")
    sys.stdout.flush()
    return sys.stdin.readline().strip()


def _ask(interview: Interview, screen: Screen) -> bool:
    """Take keys until the question is left. Return False if the person quits."""
    while True:
        screen.draw()
        key = _read_key()
        if not (screen.card.namespace and screen.card.namespace.find_listed(key)):
            key = _WORDS.get(key.lower(), key)
        if key == _QUIT:
            return False
        try:
            done = _take(interview, screen, key)
        except InputError as error:
            screen.problem = str(error)
            continue
        if done:
            screen.last = done
            return True


def _take(interview: Interview, screen: Screen, key: str) -> str | None:
    """Do what a key or a line says. Return what was done, or None to stay at the question."""
    if key == _UNDO:
        return _undo(interview)
    if key in (REJECT, ONE_BY_ONE, SKIP, LEAVE_OUT):
        return interview.press(key)
    if key == _ACCEPT and screen.marked is None:
        return interview.answer(None)
    if key == _MORE:
        screen.next_page()
    elif key.startswith("\x1b"):
        screen.move(_MOVES.get(key, 0))
    elif (values := _values_meant(screen, key)) is not None:
        return interview.answer(values)
    return None


def _undo(interview: Interview) -> str:
    if not interview.undo():
        raise InputError("There is no answer to undo.")
    return "Went back. This question has no answer now."


def _values_meant(screen: Screen, key: str) -> list[str] | None:
    """Return the values that a key or a line stands for, or None if it gives no answer."""
    if not (screen.card.namespace and screen.marked):
        raise InputError("There are no values to choose from here.")
    if key == _NONE:
        return []
    if key in ("", _ACCEPT):
        return [screen.marked]
    find = screen.card.namespace.find_listed
    if key in (_TYPE, "c"):
        key = read_line("Values or their keys")
    elif len(key) == 1 and key in screen.values:
        return [screen.values[key]]
    words = [key] if find(key) else re.split(r"\s*,\s*" if "," in key else r"\s+", key)
    return [find(word) or screen.values.get(word, word) for word in words if word] or None


def _read_key() -> str:
    """Return one key from a terminal, or one line from a pipe. Enter is empty."""
    sys.stdout.flush()
    if not sys.stdin.isatty():
        line = (sys.stdin.readline() or _QUIT).strip()
        return line.lower() if len(line) == 1 else line
    try:
        key = typer.getchar()
    except (EOFError, KeyboardInterrupt):
        return _QUIT
    if key in ("\r", "\n"):
        return ""
    # Of keys that came together, only the first was meant for this question.
    return key if key.startswith("\x1b") else key[:1].lower() or _QUIT
