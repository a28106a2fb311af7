"""Lines for a person to read. Every string passes through `printable` and is never markup."""

import os
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tagctl.util.files import display_path

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Part = str | tuple[str, str]
"""Text, or text and its style."""

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}
_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
_WIDEST_COLUMN = 64


def printable(text: str) -> str:
    """Escape control and direction characters, so that a tag cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in _INVISIBLE else char
        for char in text
    )


def plural(count: int, noun: str = "document") -> str:
    """Return a count with its noun, such as "1 document" or "2,000 documents"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    """Cut a text to `most` characters by taking out its middle."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def examples(ids: Sequence[str], room: int) -> str:
    """List the first id, and up to two more if they fit in `room` columns."""
    listed = [shortened(printable(each), max(room - 3, 24)) for each in ids[:3]]
    while len(listed) > 1 and _width(", ".join(listed)) + 3 > room:
        listed.pop()
    return ", ".join(listed) + (", …" if len(ids) > len(listed) else "")


@dataclass(frozen=True)
class Invocation:
    """How the user called tagctl, so that a suggested command can be pasted as it is."""

    root: Path
    prefix: tuple[str, ...] = ()
    target: str | None = None
    again: tuple[str, ...] = ()
    """This command with its arguments."""

    def command(self, *words: str | Path | None) -> str:
        """Return a tagctl command line with these words, quoted for a shell. None is left out."""
        given = [self._path(word) if isinstance(word, Path) else word for word in words]
        return shlex.join(["tagctl", *self.prefix, *(word for word in given if word is not None)])

    def _path(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def make_console(stream: TextIO) -> "Console":
    """Return a Rich console that prints text as it is, with no markup or highlighting."""
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)


class Terminal:
    """Prints a report to a stream: styled and wrapped in a terminal, and plain in a pipe."""

    def __init__(self, stream: TextIO, invocation: Invocation | None = None) -> None:
        self._stream = stream
        self._invocation = invocation
        # A pipe gets no colour, and importing Rich would be a tenth of a lint's time in CI.
        styled = stream.isatty() or os.environ.get("FORCE_COLOR")
        self._console = make_console(stream) if styled else None
        self.width = min(self._console.width, 120) if self._console else 120
        self.height = self._console.height if self._console else 50

    @property
    def invocation(self) -> Invocation:
        """How tagctl was called, for building the commands to suggest."""
        return self._invocation or Invocation(Path.cwd())

    @property
    def is_interactive(self) -> bool:
        """Whether the screen can be redrawn."""
        return self._stream.isatty() and not (self._console and self._console.is_dumb_terminal)

    @contextmanager
    def full_screen(self) -> Iterator[None]:
        """Draw on a screen of its own, and afterwards give back what the terminal showed."""
        if self._console and self.is_interactive:
            with self._console.screen(hide_cursor=False):
                yield
        else:
            yield

    def clear(self) -> None:
        """Start a new screen. In a log, that is a blank line."""
        if self._console and self.is_interactive:
            self._console.clear()
        else:
            self.line()

    def wrap(self, text: str, width: int) -> list[str]:
        """Break a text into lines that fit a width. Its own line breaks stay, but no blank line."""
        from rich.text import Text

        lines = (printable(" ".join(line.split())) for line in text.splitlines() if line.strip())
        console = self._console or make_console(self._stream)
        return [each.plain for each in Text("\n".join(lines)).wrap(console, max(10, width))]

    def line(self, *parts: Part) -> None:
        """Print the parts as one line, unwrapped."""
        if self._console:
            self._console.print(_styled(parts))
        else:
            self._stream.write("".join(text for text, _ in map(_escaped, parts)) + "\n")

    def paragraph(self, *parts: Part, indent: int = 0) -> None:
        """Print prose: wrapped in a terminal, and one line in a log so that it can be searched."""
        if self._console is None:
            self.line(" " * indent, *parts)
            return
        for line in _styled(parts).wrap(self._console, self.width - indent):
            line.rstrip()
            line.pad_left(indent)
            self._console.print(line)

    def heading(self, text: str) -> None:
        """Print a blank line, and then the text in bold."""
        self.line()
        self.line((text, "bold"))

    def columns(
        self, rows: Iterable[Sequence[Part]], right: Sequence[int] = (), indent: int = 2
    ) -> None:
        """Print rows as aligned columns. Those whose positions are in `right` align right."""
        cells = [[_escaped(part) for part in row] for row in rows]
        widths = [
            min(_WIDEST_COLUMN, max(_width(text) for text, _ in column))
            for column in zip(*cells, strict=True)
        ]
        for row in cells:
            parts: list[Part] = []
            gap = indent  # Spaces are held back until text follows, so no line ends in them.
            for position, (text, style) in enumerate(row):
                padding = max(0, widths[position] - _width(text))
                if not text:
                    gap += padding
                elif position in right:
                    parts += [" " * (gap + padding), (text, style)]
                    gap = 0
                else:
                    parts += [" " * gap, (text, style)]
                    gap = padding
                gap += 2
            self.line(*parts)

    def bar(self, percent: float, width: int = 24) -> str:
        """Return a bar that is filled to `percent`."""
        # Full only at 100% and empty only at 0%, since those are what the eye looks for.
        fewest = 1 if percent > 0 else 0
        most = width - 1 if percent < 100 else width
        filled = min(max(round(width * percent / 100), fewest), most)
        is_unicode = str(self._stream.encoding).lower().startswith("utf")
        full, empty = ("█", "░") if is_unicode else ("#", ".")
        return full * filled + empty * (width - filled)

    def path(self, path: Path) -> Part:
        """Return a path as a styled part of a line."""
        return display_path(path), "cyan"

    def suggest(self, *steps: tuple[str, str]) -> None:
        """Print the commands to run next, each with what it is for.

        Nothing is printed without an invocation, as in the demo, which runs its own next steps.
        """
        if steps and self._invocation:
            self.heading("Next")
            for command, purpose in steps:
                self.line("  ", (command, "cyan"), (f"  # {purpose}", "dim"))


def _escaped(part: Part) -> tuple[str, str]:
    text, style = (part, "") if isinstance(part, str) else part
    return printable(text), style


def _styled(parts: Iterable[Part]) -> "Text":
    from rich.text import Text

    return Text.assemble(*map(_escaped, parts))


def _width(text: str) -> int:
    """Return how many columns a text takes up in a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
