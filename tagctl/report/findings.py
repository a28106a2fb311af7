"""Findings, grouped by cause for a person and listed whole for a script."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tagctl.findings import Finding
from tagctl.report.terminal import SEVERITY_STYLES, Terminal, examples, plural, shortened

MOST_CAUSES = 8
# A tag of its own on every document makes as many messages. Past this, they are only counted.
_MOST_TRACKED = 10_000


@dataclass(slots=True)
class _Cause:
    """How many documents or banks have one message, and the first few of them."""

    count: int = 0
    places: list[str] = field(default_factory=list)


class Causes:
    """Collects messages to print each once, with a count of its documents and a few ids."""

    def __init__(self) -> None:
        self._causes: dict[str, _Cause] = {}
        self._untracked = 0

    def add(self, message: str, target: str | None, document: str | None) -> None:
        """Count a message for one document or bank."""
        cause = self._causes.get(message)
        if cause is None:
            if len(self._causes) >= _MOST_TRACKED:
                self._untracked += 1
                return
            cause = self._causes[message] = _Cause()
        if target or document:
            cause.count += 1
            if len(cause.places) < 4:
                cause.places.append(": ".join(filter(None, (target, document))))

    def print(self, out: Terminal) -> None:
        """Print the commonest messages, and how many more there are."""
        ranked = sorted(self._causes.items(), key=lambda pair: (-pair[1].count, pair[0]))
        for message, cause in ranked[:MOST_CAUSES]:
            if not cause.count:
                out.paragraph(message, indent=2)
                continue
            out.paragraph((f"{cause.count:,} × ", "bold"), shortened(message, 400), indent=2)
            out.line((f"      in {examples(cause.places, out.width - 9)}", "dim"))
        if (more := len(ranked) + self._untracked - MOST_CAUSES) > 0:
            out.line((f"  and {more:,} more; --format json lists them all", "dim"))


@dataclass(slots=True)
class _Group:
    """The findings of one severity and code."""

    noun: str
    causes: Causes = field(default_factory=Causes)
    size: int = 0
    """How many documents or banks have them."""
    last_place: tuple[str | None, str | None] = (None, None)


def print_grouped(out: Terminal, findings: Iterable[Finding]) -> int:
    """Print findings under their codes, and return how many documents have any.

    One document's findings must come one after another, or it is counted twice.
    """
    groups: dict[tuple[str, str], _Group] = {}
    affected = 0
    last_place = None
    for finding in findings:
        key = (finding.severity, finding.code)
        if key not in groups:
            groups[key] = _Group("document" if finding.document else "bank")
        group = groups[key]
        place = (finding.target, finding.document)
        group.causes.add(finding.message, *place)
        if any(place) and place != group.last_place:
            group.size += 1
        if finding.document and place != last_place:
            affected += 1
        group.last_place = last_place = place

    def errors_then_largest(key: tuple[str, str]) -> tuple[str, int, str]:
        severity, code = key
        return severity, -groups[key].size, code

    for severity, code in sorted(groups, key=errors_then_largest):
        group = groups[severity, code]
        size = f": {plural(group.size, group.noun)}" if group.size else ""
        out.line()
        out.line((severity, SEVERITY_STYLES[severity]), (f" {code}", "bold"), size)
        group.causes.print(out)
    return affected


def print_messages(out: Terminal, messages: Iterable[tuple[str, str | None, str]]) -> None:
    """Print messages grouped by cause. Each comes with its bank, or None, and its document."""
    causes = Causes()
    for message, target, document in messages:
        causes.add(message, target, document)
    causes.print(out)


def print_listed(out: Terminal, findings: Iterable[Finding]) -> None:
    """Print a line for each finding, starting with its place, which editors can follow."""
    for finding in findings:
        severity = (finding.severity, SEVERITY_STYLES[finding.severity])
        out.line(
            f"{finding.place}: ", severity, f": {finding.message} ", (f"[{finding.code}]", "dim")
        )


def print_each(out: Terminal, findings: Iterable[Finding]) -> None:
    """Print the findings on one document, which need no place."""
    for finding in findings:
        severity = (finding.severity, SEVERITY_STYLES[finding.severity])
        out.paragraph(severity, f": {finding.message} ", (f"[{finding.code}]", "dim"))


def tally(findings: Iterable[Finding]) -> str:
    """Count findings by severity, in words: "1 error, 2 warnings"."""
    return in_words(Counter(finding.severity for finding in findings))


def in_words(severities: Mapping[str, int]) -> str:
    """Put counts by severity into words: "1 error, 2 warnings"."""
    return ", ".join(plural(severities.get(each, 0), each) for each in SEVERITY_STYLES)
