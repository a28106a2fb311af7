"""A terminal for the demo, which leaves sections of a report out."""

from collections.abc import Collection
from typing import TextIO

from tagctl.report.terminal import Part, Terminal


class Abridged(Terminal):
    """Prints nothing from one of these headings up to the next blank line."""

    def __init__(self, stream: TextIO, without: Collection[str]) -> None:
        super().__init__(stream)
        self._without = without
        self._is_hidden = False

    def heading(self, text: str) -> None:
        if text in self._without:
            self._is_hidden = True
        else:
            super().heading(text)

    def line(self, *parts: Part) -> None:
        if not parts:
            self._is_hidden = False
        if not self._is_hidden:
            super().line(*parts)

    def paragraph(self, *parts: Part, indent: int = 0) -> None:
        if not self._is_hidden:
            super().paragraph(*parts, indent=indent)
