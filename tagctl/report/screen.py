"""The screen on which `label` and `review` ask a person one question at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tagctl.registry.model import Namespace
from tagctl.report.terminal import Part, Terminal, shortened

# Digits and then letters, with a sign in the place of each letter that has another meaning.
_VALUE_KEYS = "1234567890b-defghijkl=p+tvwxyz"
_FRAME_LINES = 8
_FEWEST_TEXT_LINES = 6


@dataclass(frozen=True)
class Card:
    """One question, as it is shown."""

    title: str
    remarks: Sequence[tuple[str, str]]
    """What follows the title, each with its style."""
    text: str
    status: str
    menu: Mapping[str, str]
    """The keys to list, with what each does."""
    namespace: Namespace | None = None
    """The one whose values may be given, if any."""
    suggested: str | None = None


class Screen:
    """Draws a card so that it fills the terminal, with the values always in one place."""

    def __init__(self, out: Terminal) -> None:
        self.last = ""
        """What became of the question before."""
        self.problem = ""
        self._out = out

    def turn_to(self, card: Card) -> None:
        """Show another question, with the suggested value marked."""
        self.card = card
        self.marked = card.suggested
        self._page = 0
        self._meanings: dict[str, str] = {}
        if card.namespace:
            spec = card.namespace.spec
            for name, value in spec.values.items():
                if name == card.suggested or not (value.deprecated or name == spec.unclassified):
                    self._meanings[name] = value.description
        self._names = list(self._meanings)
        self.values = {str(number): name for number, name in enumerate(self._names, start=1)}
        """By number and by key."""
        self.values.update(zip(_VALUE_KEYS, self._names, strict=False))

    def move(self, step: int) -> None:
        """Mark the value above or below."""
        if self.marked in self._names:
            self.marked = self._names[(self._names.index(self.marked) + step) % len(self._names)]

    def next_page(self) -> None:
        """Show more of the text, and after its end the start again."""
        self._page += 1

    def draw(self) -> None:
        """Draw the question."""
        out = self._out
        rows = self._value_rows()
        out.clear()
        self._draw_text(room=max(2, min(out.height, 50) - _FRAME_LINES - len(rows)))
        out.line()
        if self.card.namespace:
            self._draw_values(self.card.namespace, rows)
        out.line(_cut(self.card.status, out.width))
        if self.problem:
            out.paragraph((self.problem, "red"))
        else:
            out.line((_cut(self.last, out.width), "green"))
        out.line(("  ".join(f"{key}: {does}" for key, does in self.card.menu.items()), "dim"))
        self.problem = ""

    def draw_the_end(self) -> None:
        """Offer to take back the last answer."""
        self._out.clear()
        self._out.line((self.last, "green"))
        self._out.line("That was the last. Press u to undo, or any other key to finish.")

    def _draw_text(self, room: int) -> None:
        out = self._out
        lines = out.wrap(self.card.text, out.width - 2)
        pages = math.ceil(len(lines) / room)
        page = self._page % pages
        remarks = [(f"  {words}", style) for words, style in self.card.remarks]
        if pages > 1:
            remarks.append((f"  page {page + 1} of {pages}", "dim"))
        left = out.width - sum(len(words) for words, _ in remarks)
        out.line((shortened(self.card.title, max(16, left)), "bold"), *remarks)
        shown = lines[page * room :][:room]
        if out.is_interactive:
            shown += [""] * (room - len(shown))
        for line in shown:
            out.line(f"  {line}".rstrip())

    def _draw_values(self, namespace: Namespace, rows: list[list[Part]]) -> None:
        out = self._out
        several = "" if namespace.spec.max == 1 else " (/ for several)"
        about = _cut(namespace.spec.description, out.width - len(namespace.name + several) - 3)
        out.line((namespace.name, "bold"), (f"{several}  {about}".rstrip(), "dim"))
        out.columns(rows, indent=0)
        meaning = " ".join(self._meanings.get(self.marked or "", "").split())
        if meaning and not any((meaning, "dim") in row for row in rows):
            out.line((_cut(f"{self.marked}: {meaning}", out.width), "dim"))
        else:
            out.line()

    def _value_rows(self) -> list[list[Part]]:
        """Return a line for each value, or if that leaves no room for the text, several columns."""
        if not self._names:
            return []
        out = self._out
        most = max(4, out.height - _FRAME_LINES - _FEWEST_TEXT_LINES)
        longest = max(map(len, self._names))
        columns = max(1, min(math.ceil(len(self._names) / most), (out.width + 2) // (longest + 7)))
        room = out.width // columns - longest - 9
        keys = dict(zip(self._names, _VALUE_KEYS, strict=False))
        cells = [self._cell(keys.get(name, " "), name, room) for name in self._names]
        count = math.ceil(len(cells) / columns)
        cells += [[""] * len(cells[0])] * (count * columns - len(cells))
        return [[part for cell in cells[row::count] for part in cell] for row in range(count)]

    def _cell(self, key: str, name: str, room: int) -> list[Part]:
        cell: list[Part] = [(f"  {key}", "cyan"), name]
        if name == self.marked:
            cell = [(f"> {key}", "cyan"), (name, "reverse")]
        if room > 8:
            cell.append((_cut(self._meanings[name], room), "dim"))
        return cell


def saved(namespace: Namespace, values: Sequence[str], document: str) -> str:
    """Return the note that follows a person's own values for a document."""
    tags = [namespace.tag(value.removeprefix(namespace.tag(""))) for value in values]
    return f"Saved {', '.join(tags) or 'none fits'} for {shortened(document, 40)}."


def _cut(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: max(0, width - 1)]}…"
