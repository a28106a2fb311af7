"""What `label` shows: each question, and at the end how far the answers go."""

from collections.abc import Sequence
from typing import Any

from tagctl.ops.label import Labelling, Reach
from tagctl.report import findings
from tagctl.report.screen import Card
from tagctl.report.terminal import Terminal, plural

_MENU = {
    "Enter": "the marked one",
    "n": "none fits",
    "s": "skip",
    "u": "undo",
    "m": "more",
    "/": "type",
    "q": "quit",
}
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
            steps.append((check, "a spot check, to measure its precision"))
        out.suggest(*steps)


class Cards:
    """Makes each question's card, and remembers the share of ten answers ago."""

    def __init__(self, session: Labelling) -> None:
        self._session = session
        self._shares: dict[tuple[str, int], float] = {}

    def of(self, at: int) -> Card:
        """Return the card of the question at this position, with the best guess suggested."""
        question = self._session.questions[at]
        number = len({each.document for each in self._session.questions[: at + 1]})
        return Card(
            question.document,
            [(f"document {number}", "dim")],
            question.text,
            self._progress(question.namespace.name),
            _MENU,
            question.namespace,
            self._session.guess(question),
        )

    def _progress(self, name: str) -> str:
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
