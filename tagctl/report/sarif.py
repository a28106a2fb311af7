"""Findings as SARIF 2.1.0, for code scanning."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tagctl import __version__
from tagctl.findings import Finding
from tagctl.report.terminal import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif(
    findings: Iterable[Finding], registry_file: str, failures: Mapping[str, object]
) -> dict[str, Any]:
    """Code scanning drops a result with no file, so a bank's findings point at the registry."""
    codes = sorted({finding.code for finding in findings})
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in codes
    ]
    driver = {"name": "tagctl", "version": __version__, "rules": rules}
    results = (_result(finding, codes.index(finding.code), registry_file) for finding in findings)
    notes = [
        {"level": "error", "message": {"text": _plain(f"{name}: {error}")}}
        for name, error in failures.items()
    ]
    invocation = {"executionSuccessful": not failures, "toolExecutionNotifications": notes}
    return {
        "$schema": _SCHEMA,
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    }


def _result(finding: Finding, rule: int, registry_file: str) -> dict[str, Any]:
    path = Path(finding.file or registry_file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}}
    location: dict[str, Any] = {"physicalLocation": place}
    if finding.document is not None:
        location["logicalLocations"] = [{"name": finding.document, "kind": "object"}]
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": finding.severity,
        "message": {"text": _plain(finding.sentence)},
        "locations": [location],
        "properties": {} if finding.tag is None else {"tag": finding.tag},
    }


def _plain(text: str) -> str:
    """Even a plain message has syntax: `{0}` is a placeholder, and `[text](target)` a link."""
    text = re.sub(r"\{\d+\}", r"{\g<0>}", printable(text))
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
