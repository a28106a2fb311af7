"""Findings, grouped by cause for a person and listed whole for a script."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from tagctl.findings import Finding
from tagctl.report.terminal import SEVERITY_STYLES, Terminal, examples, plural, shortened

MOST_CAUSES = 8
_KEYS = [field.name for field in fields(Finding)]


def as_json(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [
        {key: value for key in _KEYS if (value := getattr(finding, key)) is not None}
        for finding in findings
    ]


def print_grouped(out: Terminal, findings: Iterable[Finding]) -> None:
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for finding in findings:
        causes = groups.setdefault((finding.severity, finding.code), {})
        documents = causes.setdefault(finding.message, [])
        if where := ": ".join(filter(None, (finding.target, finding.document))):
            documents.append(where)
    sizes = {
        key: len({d for ids in causes.values() for d in ids}) for key, causes in groups.items()
    }
    for severity, code in sorted(groups, key=lambda key: (key[0], -sizes[key], key[1])):
        size = sizes[severity, code]
        out.line()
        out.line(
            (severity, SEVERITY_STYLES[severity]),
            (f" {code}", "bold"),
            f": {plural(size)}" * (size > 0),
        )
        print_causes(out, groups[severity, code])


def print_causes(out: Terminal, causes: Mapping[str, list[str]]) -> None:
    """Each message once, with the number of its documents and a few of their ids."""
    ranked = sorted(causes.items(), key=lambda cause: (-len(cause[1]), cause[0]))
    for message, ids in ranked[:MOST_CAUSES]:
        if not ids:
            out.paragraph(message, indent=2)
            continue
        out.paragraph((f"{len(ids):,} × ", "bold"), shortened(message, 400), indent=2)
        out.line((f"      in {examples(ids, out.width - 9)}", "dim"))
    if len(ranked) > MOST_CAUSES:
        out.line((f"  and {len(ranked) - MOST_CAUSES:,} more; --format json lists them all", "dim"))


def print_messages(out: Terminal, messages: Iterable[tuple[str, str]]) -> None:
    """Pairs of a document and a message, grouped by the message."""
    causes: dict[str, list[str]] = {}
    for document, message in messages:
        causes.setdefault(message, []).append(document)
    print_causes(out, causes)


def print_listed(out: Terminal, findings: Iterable[Finding]) -> None:
    """One line each, starting with the place, which editors and terminals can follow."""
    for finding in findings:
        severity = (finding.severity, SEVERITY_STYLES[finding.severity])
        out.line(
            f"{finding.place}: ", severity, f": {finding.message} ", (f"[{finding.code}]", "dim")
        )


def tally(findings: Iterable[Finding]) -> str:
    severities: list[str] = [finding.severity for finding in findings]
    return ", ".join(plural(severities.count(severity), severity) for severity in SEVERITY_STYLES)
