"""What `label` shows: one question to a screen, and at the end how far the answers go."""

import math
import string
from collections.abc import Sequence
from typing import Any

from tagctl.ops.label import Labelling, Reach
from tagctl.report import findings
from tagctl.report.terminal import Part, Terminal, plural, shortened

_KEYS = [key for key in string.digits[1:] + string.ascii_lowercase if key not in "mnqsu"]
_MENU = "Enter: the marked one   n: none fits   s: skip   u: undo   m: more   /: type   q: quit"
_SHORT_MENU = "Enter: marked  n: none fits  s: skip  u: undo  m: more  /: type  q: quit"
_FRAME_LINES = 8
_FEWEST_TEXT_LINES = 6
_TREND_ANSWERS = 10
_FOR_THE_SWEEP = ("--namespace", "--id", "--tag", "--precision", "--embeddings")


def as_json(session: Labelling) -> dict[str, Any]:
    """The questions as `--format json` prints them."""
    questions = [
        {"document": each.document, "namespace": each.namespace.name, "guess": session.guess(each)}
        for each in session.questions
    ]
    return {"questions": questions, "warnings": session.warnings}


def print_summary(out: Terminal, session: Labelling, target: str | None) -> None:
    """Print what was saved, what a sweep can now do, and what to run next."""
    call = out.invocation
    if not session.questions:
        out.paragraph(
            "No document that a classifier may read has a gap that a sweep would fill, but for "
            "copies of a tagged text. Name one of those with --id, or an optional namespace with "
            "--namespace."
        )
    elif session.answers:
        out.line(f"{plural(session.answers, 'answer')} saved in ", out.path(session.decisions_path))
    else:
        out.line("No answer was given.")
    for name, reach in session.reach().items():
        out.paragraph(_reach_in_words(name, reach), indent=2)
        if reach.unseen and reach.examples:
            out.paragraph((reach.unseen, "dim"), indent=4)
    findings.print_grouped(out, session.warnings)
    if session.answers:
        sweep = call.command("sweep", call.target, *_flags(call.again, _FOR_THE_SWEEP))
        steps = [(sweep, "plan your answers, and the learner's for the rest")]
        if any(reach.share for reach in session.reach().values()):
            flags = _flags(call.again, ["--precision"])
            check = call.command("review", target, "--sample", "30", *flags)
            steps.append((check, "a spot check, to measure how many of the learner's are right"))
        out.suggest(*steps)


class Screen:
    """The question that is being asked, as it is drawn."""

    def __init__(self, out: Terminal, session: Labelling) -> None:
        self.last = ""
        """What became of the question before."""
        self.problem = ""
        self._out = out
        self._session = session
        self._shares: dict[tuple[str, int], float] = {}

    def turn_to(self, at: int) -> None:
        """Show another question, with the best guess marked."""
        self.question = question = self._session.questions[at]
        spec = question.namespace.spec
        self._names = [
            name
            for name, value in spec.values.items()
            if not value.deprecated and name != spec.unclassified
        ]
        self.values = dict(zip(_KEYS, self._names, strict=False))
        """By key. Any more have to be typed."""
        self.selected = self._session.guess(question)
        self._number = len({each.document for each in self._session.questions[: at + 1]})
        self._page = 0

    def move(self, step: int) -> None:
        """Mark the value above or below."""
        self.selected = self._names[(self._names.index(self.selected) + step) % len(self._names)]

    def next_page(self) -> None:
        """Show more of the text, and after its end the start again."""
        self._page += 1

    def answered(self, values: Sequence[str]) -> None:
        """Note the answer, to show it under the next question."""
        tags = ", ".join(map(self.question.namespace.tag, values)) or "none fits"
        self.last = f"Saved {tags} for {shortened(self.question.document, 40)}."

    def taken_back(self) -> None:
        """Note an undo."""
        self.last = "Went back. This question has no answer now."

    def draw(self) -> None:
        """Draw the question so that it fills the terminal, with the values always in one place."""
        out, namespace = self._out, self.question.namespace
        rows = self._value_rows()
        room = max(2, min(out.height, 50) - _FRAME_LINES - len(rows))
        lines = out.wrap(self.question.text, out.width - 2)
        pages = math.ceil(len(lines) / room)
        page = self._page % pages
        more = f", page {page + 1} of {pages}" if pages > 1 else ""
        out.clear()
        title = shortened(self.question.document, out.width - 34)
        out.line((title, "bold"), (f"  document {self._number}{more}", "dim"))
        shown = lines[page * room :][:room]
        for line in shown + [""] * (room - len(shown) if out.is_interactive else 0):
            out.line(f"  {line}".rstrip())
        out.line()
        several = "" if namespace.spec.max == 1 else " (/ for several)"
        about = _cut(namespace.spec.description, out.width - len(namespace.name + several) - 3)
        out.line((namespace.name, "bold"), (f"{several}  {about}".rstrip(), "dim"))
        out.columns(rows, indent=0)
        meaning = namespace.spec.values[self.selected].description
        is_cut = not any((_cut(meaning, len(meaning)), "dim") in row for row in rows)
        out.line((_cut(f"{self.selected}: {meaning}", out.width) if is_cut else "", "dim"))
        out.line(_cut(self._progress(), out.width))
        note = (self.problem, "red") if self.problem else (self.last, "green")
        out.line((_cut(note[0], out.width), note[1]))
        out.line((_MENU if len(_MENU) < out.width else _SHORT_MENU, "dim"))
        self.problem = ""

    def draw_the_end(self) -> None:
        """Offer to take back the last answer."""
        self._out.clear()
        self._out.line((self.last, "green"))
        self._out.line("That was the last. Press u to undo, or any other key to finish.")

    def _value_rows(self) -> list[list[Part]]:
        """A line for each value, or if that leaves no room for the text, several columns."""
        out, values = self._out, self.question.namespace.spec.values
        most = max(4, out.height - _FRAME_LINES - _FEWEST_TEXT_LINES)
        longest = max(map(len, self._names))
        columns = max(1, min(math.ceil(len(self._names) / most), (out.width + 2) // (longest + 7)))
        room = out.width // columns - longest - 9
        keys = {name: key for key, name in self.values.items()}
        cells: list[list[Part]] = [
            [
                (f"{'>' if name == self.selected else ' '} {keys.get(name, ' ')}", "cyan"),
                (name, "reverse" if name == self.selected else ""),
                *([(_cut(values[name].description, room), "dim")] if room > 8 else []),
            ]
            for name in self._names
        ]
        count = math.ceil(len(cells) / columns)
        cells += [[""] * len(cells[0])] * (count * columns - len(cells))
        return [[part for cell in cells[row::count] for part in cell] for row in range(count)]

    def _progress(self) -> str:
        name = self.question.namespace.name
        reach = self._session.reach()[name]
        words = _reach_in_words(name, reach)
        if reach.share is None:
            return words
        self._shares[name, reach.examples] = reach.share
        earlier = self._shares.get((name, reach.examples - _TREND_ANSWERS))
        return words if earlier is None else f"{words} Ten ago: {earlier:.0%}."


def _reach_in_words(name: str, reach: Reach) -> str:
    have = f"{name}: {plural(reach.examples, 'example')}."
    if not reach.gaps:
        return f"{have} No other text is left to ask about."
    if reach.share is not None:
        return f"{have} A sweep would tag about {reach.share:.0%}."
    if reach.examples < reach.examples_needed:
        return f"{have} The learner starts at {reach.examples_needed}."
    return f"{have} The learner needs some with another value."


def _flags(arguments: Sequence[str], shared: Sequence[str]) -> list[str]:
    """Return those of this `label`'s flags that another command shares, with their values."""
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word.partition("=")[0] in shared or before in shared
    ]


def _cut(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: max(0, width - 1)]}…"
