"""The record of audits: a dated line of counts for each, from which a trend is drawn."""

import json
import os
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tagctl.util.files import UnreadableFile, decode, encode_like
from tagctl.util.jsonlines import LineFile, actual_key, load_records
from tagctl.util.times import parse_time

# Enough to tell a record with a damaged start from a corpus, without reading all of a corpus.
_LINES_TO_RECOGNISE = 20


def _parse_date(given: object) -> datetime:
    if (date := parse_time(given)) is None:
        raise ValueError("give a date such as 2026-03-01 or 2026-03-01T06:00:00Z")
    return date


Count = Annotated[int, Field(ge=0, le=10**15)]


class AuditCounts(BaseModel):
    """What one audit counted."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # On every line rather than in a header, so that git can merge two branches' lines.
    version: Literal[1] = 1
    kind: Literal["audit"]
    date: Annotated[datetime, BeforeValidator(_parse_date)]
    target: str
    store: str
    """What a target's lines are found by. Unlike its path, this survives moving the deployment."""
    documents: Count
    untagged: Count
    skipped: Count
    unreadable: Count
    """Documents whose tags could not be checked."""
    errors: Count
    warnings: Count
    baselined: Count
    recent: Count
    """Those of the warnings that would be errors but for `--idle`."""
    tag_sets: Count
    coverage: dict[str, Count]
    """For each namespace, the documents that have a known value."""


def is_audit_record(path: Path) -> bool:
    """Whether a file is a record of audits, damaged or not, or has only blank lines."""
    with path.open("rb") as stream, suppress(UnreadableFile):
        file = LineFile(stream, path)
        written = (line for line in file.lines() if line.raw.strip())
        lines = list(islice(written, _LINES_TO_RECOGNISE))
        for line in lines:
            with suppress(UnreadableFile):
                row = file.parse(line) or {}
                if row.get(actual_key(row, "kind")) == "audit" and actual_key(row, "store") in row:
                    return True
        return not lines
    return False


def load_audits(path: Path) -> list[AuditCounts]:
    """Read every line of a record. A file that is not there has none."""
    return [counts for _, counts in load_records(AuditCounts, path)]


def append_audit(path: Path, counts: AuditCounts) -> None:
    """Add a line in the file's own encoding and line ends, leaving every byte that is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # One write in append mode, so that audits of several targets can share a file.
    with path.open("a+b") as stream:
        stream.seek(0)
        raw = stream.read()
        text = decode(raw, path)
        newline = "\r\n" if "\r\n" in text else "\n"
        line = json.dumps(counts.model_dump(mode="json")) + newline
        if text and not text.endswith("\n"):
            line = newline + line
        mark = b"".join(encode_like(raw, [""]))
        stream.write(b"".join(encode_like(raw, [line])).removeprefix(mark))
        stream.flush()
        os.fsync(stream.fileno())
