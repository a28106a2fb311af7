"""Findings for GitHub: as workflow annotations, and as SARIF 2.1.0 for code scanning."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tagctl import __version__
from tagctl.findings import Finding
from tagctl.report.terminal import printable
from tagctl.state.baseline import identity


def from_repository_root(registry_file: str) -> Callable[[str], Path]:
    """Return a function that makes paths relative to the git repository that holds the registry.

    A file outside that repository keeps its path.
    """
    folders = Path(registry_file).resolve().parents
    root = next((folder for folder in folders if (folder / ".git").exists()), None)

    @cache
    def path_of(file: str) -> Path:
        path = Path(file).resolve()
        return path.relative_to(root) if root and path.is_relative_to(root) else Path(file)

    return path_of


def annotations(findings: Iterable[Finding], registry_file: str) -> Iterator[str]:
    """Return a line for each finding, as a GitHub Actions workflow command."""
    path_of = from_repository_root(registry_file)
    return (f"{_annotation(finding, path_of)}\n" for finding in findings)


def _annotation(finding: Finding, path_of: Callable[[str], Path]) -> str:
    file = finding.file and path_of(finding.file).as_posix()
    given = {"file": file, "line": finding.line, "title": f"tagctl {finding.code}"}
    properties = ",".join(
        f"{key}={_escape_property(str(value))}" for key, value in given.items() if value
    )
    return f"::{finding.severity} {properties}::{_escape_message(finding.sentence)}"


def _escape_message(text: str) -> str:
    """Escape an annotation's text. A line break would let an id start a command of its own."""
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")


MAX_RESULTS = 25_000
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif(
    findings: Iterable[Finding], registry_file: str, failures: Mapping[str, object]
) -> dict[str, Any]:
    """Build a SARIF log of the findings, with a notification for each target that failed.

    `findings` is gone through several times. Past the cap, errors are kept before warnings.
    """
    counts = Counter(finding.code for finding in findings)
    codes = sorted(counts)
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in codes
    ]
    driver = {"name": "tagctl", "version": __version__, "rules": rules}
    notes = [_notification("error", f"{name}: {error}") for name, error in failures.items()]
    kept = findings
    if notice := cap_notice(counts.total()):
        notes.append(_notification("warning", notice))
        kept = islice(_errors_first(findings), MAX_RESULTS)
    invocation = {"executionSuccessful": not failures, "toolExecutionNotifications": notes}
    results = _results(kept, codes, registry_file)
    return {
        "$schema": _SCHEMA,
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    }


def cap_notice(count: int) -> str | None:
    """Return a warning if this many findings are more than SARIF may hold, or else None."""
    if count <= MAX_RESULTS:
        return None
    return (
        f"{count - MAX_RESULTS:,} of {count:,} findings are left out, since GitHub takes at most "
        f"{MAX_RESULTS:,}. --format json lists them all."
    )


def _errors_first(findings: Iterable[Finding]) -> Iterator[Finding]:
    for severity in ("error", "warning"):
        yield from (finding for finding in findings if finding.severity == severity)


def _notification(level: str, text: str) -> dict[str, Any]:
    return {"level": level, "message": {"text": _escape_sarif(text)}}


def _results(
    findings: Iterable[Finding], codes: list[str], registry_file: str
) -> Iterator[dict[str, Any]]:
    path_of = from_repository_root(registry_file)
    seen: Counter[str] = Counter()
    for finding in findings:
        # Code scanning drops a result with no file, so a bank's findings point at the registry.
        path = path_of(finding.file or registry_file)
        # Without a fingerprint, GitHub takes all of a rule's findings on one line for one alert.
        digest = hashlib.sha256(
            json.dumps([path.as_posix(), *identity(finding)]).encode()
        ).hexdigest()[:32]
        seen[digest] += 1
        result = _result(finding, codes.index(finding.code), path)
        result["partialFingerprints"] = {"primaryLocationLineHash": f"{digest}:{seen[digest]}"}
        yield result


def _result(finding: Finding, rule: int, path: Path) -> dict[str, Any]:
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}}
    location: dict[str, Any] = {"physicalLocation": place}
    if finding.document is not None:
        location["logicalLocations"] = [{"name": finding.document, "kind": "object"}]
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": finding.severity,
        "message": {"text": _escape_sarif(finding.sentence)},
        "locations": [location],
        "properties": {} if finding.tag is None else {"tag": finding.tag},
    }


def _escape_sarif(text: str) -> str:
    """Escape a SARIF message, in which `{0}` is a placeholder and `[text](target)` a link."""
    text = re.sub(r"\{\d+\}", r"{\g<0>}", printable(text))
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
