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


def identity(finding: Finding) -> Identity:
    """The same while the fault is, whatever happens to its line or to the registry's hints."""
    return finding.target or "", finding.document or "", finding.code, _subject(finding)[1]


def save_baseline(path: Path, findings: Iterable[Finding]) -> None:
    """One finding on each line, sorted, so that a diff shows what was accepted."""
    rows = {
        identity(each): {
            key: value
            for key, value in [
                ("target", each.target),
                ("document", each.document),
                ("code", each.code),
                _subject(each),
            ]
            if value is not None
        }
        for each in findings
    }
    lines = ",\n".join(f"  {json.dumps(rows[key])}" for key in sorted(rows))
    write_atomically(path, f'{{"version": {VERSION}, "findings": [\n{lines}\n]}}\n'.encode())


def load_baseline(path: Path) -> set[Identity]:
    """The output of `audit --format json` is a baseline too."""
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
    """One that tagctl wrote, and not just any report with findings in it."""
    try:
        load_baseline(path)
    except InputError:
        return False
    return set(json.loads(read_text(path))) == {"version", "findings"}


def _identity_of(row: object, number: int, path: Path) -> Identity:
    given = {key: row[key] for key in _KEYS if key in row} if isinstance(row, dict) else {}
    if "code" not in given or not all(isinstance(value, str) for value in given.values()):
        raise UnreadableFile(path, f'finding {number} needs a "code", and text in each key.')
    return identity(Finding(severity="error", **{"message": "", **given}))


def _subject(finding: Finding) -> tuple[str, str]:
    if finding.tag is not None:
        return "tag", finding.tag
    # The message of too many values lists them, so one more value is a new finding.
    if finding.namespace and finding.code != TOO_MANY_VALUES:
        return "namespace", finding.namespace
    return "message", finding.message
