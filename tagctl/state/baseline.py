"""A baseline: the findings that are known and tolerated, so that only new ones fail."""

import json
from collections.abc import Iterable
from pathlib import Path

from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.check import TOO_MANY_VALUES
from tagctl.util.files import UnreadableFile, display_path, read_text, write_atomically

VERSION = 1
_KEYS = ("target", "document", "code", "tag", "namespace", "message")

Identity = tuple[str, str, str, str]
"""A finding's target, document, code and subject."""


def identity(finding: Finding) -> Identity:
    """Return what a finding is matched by, which outlasts a change of line or of hint."""
    return finding.target or "", finding.document or "", finding.code, _subject(finding)[1]


def save_baseline(path: Path, findings: Iterable[Finding]) -> None:
    """Write a baseline, sorted and with a finding on each line, so that it diffs well."""
    rows = {identity(finding): _row(finding) for finding in findings}
    lines = ",\n".join(f"  {json.dumps(rows[key])}" for key in sorted(rows))
    write_atomically(path, f'{{"version": {VERSION}, "findings": [\n{lines}\n]}}\n'.encode())


def load_baseline(path: Path) -> set[Identity]:
    """Read the identities in a baseline. The output of `audit --format json` will do as one."""
    if not path.is_file():
        raise InputError(
            f"there is no baseline at {display_path(path)}. --write-baseline makes one."
        )
    try:
        data = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UnreadableFile(path, f"this is not valid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        data = None
    rows = data.get("findings") if isinstance(data, dict) else None
    if not isinstance(rows, list):
        raise UnreadableFile(path, 'this is not a baseline: it has no "findings" list.')
    if data.get("version", VERSION) != VERSION:
        raise UnreadableFile(path, "this version of the format is not one that tagctl reads.")
    return {_identity_of(row, number, path) for number, row in enumerate(rows, start=1)}


def is_baseline(path: Path) -> bool:
    """Return whether a file is a baseline that tagctl wrote, and not just a report of findings."""
    try:
        load_baseline(path)
    except InputError:
        return False
    return set(json.loads(read_text(path))) == {"version", "findings"}


def _row(finding: Finding) -> dict[str, str]:
    """Return the fields of a finding that a baseline keeps."""
    subject_key, subject = _subject(finding)
    row = {
        "target": finding.target,
        "document": finding.document,
        "code": finding.code,
        subject_key: subject,
    }
    return {key: value for key, value in row.items() if value is not None}


def _identity_of(row: object, number: int, path: Path) -> Identity:
    given = {key: row[key] for key in _KEYS if key in row} if isinstance(row, dict) else {}
    if "code" not in given or not all(isinstance(value, str) for value in given.values()):
        raise UnreadableFile(path, f'finding {number} needs a "code", and text in each key.')
    return identity(Finding(severity="error", **{"message": "", **given}))


def _subject(finding: Finding) -> tuple[str, str]:
    """Return the name and value of the field that best says what a finding is about."""
    if finding.tag is not None:
        return "tag", finding.tag
    # The message of too many values lists them, so one more value is a new finding.
    if finding.namespace and finding.code != TOO_MANY_VALUES:
        return "namespace", finding.namespace
    return "message", finding.message
