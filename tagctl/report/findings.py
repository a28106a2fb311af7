"""Findings, grouped by cause for a person and listed whole for a script."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from tagctl.findings import Finding
from tagctl.report.terminal import SEVERITY_STYLES, Terminal, examples, plural, shortened

MOST_CAUSES = 8
# A tag of its own on every document makes as many messages. Past this, they are only counted.
_MOST_TRACKED = 10_000


@dataclass(slots=True)
class _Cause:
    count: int = 0
    places: list[str] = field(default_factory=list)


class Causes:
    """Each message once, with the number of its documents and a few of their ids."""

    def __init__(self) -> None:
        self._causes: dict[str, _Cause] = {}
        self._untracked = 0

    def add(self, message: str, target: str | None, document: str | None) -> None:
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
    noun: str
    causes: Causes = field(default_factory=Causes)
    size: int = 0
    last: object = (None, None)


def as_json(records: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Findings, or flat records of another one kind, without the fields that do not apply."""
    keys: list[str] = []
    for each in records:
        keys = keys or [column.name for column in fields(each)]
        yield {key: value for key in keys if (value := getattr(each, key)) is not None}


def print_grouped(out: Terminal, findings: Iterable[Finding]) -> int:
    """One document's findings must stand together. Returns how many documents have any."""
    groups: dict[tuple[str, str], _Group] = {}
    affected, last = 0, None
    for finding in findings:
        key, place = (finding.severity, finding.code), (finding.target, finding.document)
        if (group := groups.get(key)) is None:
            group = groups[key] = _Group("document" if finding.document else "bank")
        group.causes.add(finding.message, *place)
        group.size += place != group.last and any(place)
        affected += place != last and bool(finding.document)
        group.last = last = place
    for (severity, code), group in sorted(
        groups.items(), key=lambda pair: (pair[0][0], -pair[1].size, pair[0][1])
    ):
        size = f": {plural(group.size, group.noun)}" * (group.size > 0)
        out.line()
        out.line((severity, SEVERITY_STYLES[severity]), (f" {code}", "bold"), size)
        group.causes.print(out)
    return affected


def print_messages(out: Terminal, messages: Iterable[tuple[str, str | None, str]]) -> None:
    """Each is a message, a bank if there are several, and a document."""
    causes = Causes()
    for each in messages:
        causes.add(*each)
    causes.print(out)


def print_listed(out: Terminal, findings: Iterable[Finding]) -> None:
    """One line each, starting with the place, which editors and terminals can follow."""
    for finding in findings:
        severity = (finding.severity, SEVERITY_STYLES[finding.severity])
        out.line(
            f"{finding.place}: ", severity, f": {finding.message} ", (f"[{finding.code}]", "dim")
        )


def tally(findings: Iterable[Finding]) -> str:
    return in_words(Counter(finding.severity for finding in findings))


def in_words(severities: Mapping[str, int]) -> str:
    return ", ".join(plural(severities.get(each, 0), each) for each in SEVERITY_STYLES)
