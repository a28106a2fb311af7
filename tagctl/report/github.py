"""Findings as GitHub Actions annotations."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tagctl.findings import Finding
from tagctl.report.repository import from_repository_root
from tagctl.report.terminal import printable


def annotations(findings: Iterable[Finding], registry_file: str) -> Iterator[str]:
    path_of = from_repository_root(registry_file)
    return (f"{_annotation(finding, path_of)}\n" for finding in findings)


def _annotation(finding: Finding, path_of: Callable[[str], Path]) -> str:
    file = finding.file and path_of(finding.file).as_posix()
    given = {"file": file, "line": finding.line, "title": f"tagctl {finding.code}"}
    properties = ",".join(f"{key}={_property(str(value))}" for key, value in given.items() if value)
    return f"::{finding.severity} {properties}::{_data(finding.sentence)}"


def _data(text: str) -> str:
    """A line break would let an id start a workflow command of its own."""
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
