"""Plan files: a header, then one change on each line, made to be read, diffed and edited."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.errors import InputError
from tagctl.files import UnreadableFile, shown, write_atomically
from tagctl.jsonlines import LineFile, actual_key
from tagctl.policy.change import Change
from tagctl.state.records import parse_record


class Header(BaseModel):
    """Holds no time, so that the same decisions always have the same digest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["plan"] = "plan"
    version: Literal[1] = 1
    target: str
    registry: str
    models: dict[str, str] = {}
    """For each namespace, the classifier behind the tags whose origin is "model"."""


class _DocumentLine(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    why: dict[str, str] = {}
    was: tuple[str, ...] | None = None
    hash: str | None = None


@dataclass(frozen=True)
class Plan:
    path: Path
    digest: str
    header: Header
    changes: list[Change]
    lines: Mapping[str, int]
    """The line of each document's change."""


def save_plan(path: Path, header: Header, changes: Iterable[Change]) -> Plan:
    ordered = sorted(changes, key=lambda change: change.id)
    rows = [header.model_dump(), *map(_row, ordered)]
    content = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()
    write_atomically(path, content)
    lines = {change.id: number for number, change in enumerate(ordered, start=2)}
    return Plan(path, _digest(content), header, ordered, lines)


def load_plan(path: Path) -> Plan:
    if not path.is_file():
        raise InputError(f"there is no plan at {shown(path)}. `tagctl plan` makes one.")
    # Read once, so that the bytes that the gate approves are the bytes that are applied.
    content = path.read_bytes()
    rows = LineFile(io.BytesIO(content), path).rows()
    line, row = next(rows, (None, {}))
    if line is None or not _is_header(row):
        problem = "this is not a plan: its first line is not a plan's header."
        raise UnreadableFile(path, problem, 1)
    header = parse_record(Header, row, path, line.number)
    changes = []
    lines: dict[str, int] = {}
    for line, row in rows:
        given = parse_record(_DocumentLine, row, path, line.number)
        if given.id in lines:
            problem = f'"{given.id}" already has a change on line {lines[given.id]}. Keep one.'
            raise UnreadableFile(path, problem, line.number)
        lines[given.id] = line.number
        add, remove = tuple(dict.fromkeys(given.add)), tuple(dict.fromkeys(given.remove))
        changes.append(Change(given.id, add, remove, given.why, given.was, given.hash))
    return Plan(path, _digest(content), header, changes, lines)


def is_plan(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return _is_header(next(LineFile(stream, path).rows(), (None, {}))[1])
    except InputError:
        return False


def _is_header(row: dict[str, object]) -> bool:
    return row.get(actual_key(row, "kind")) == "plan"


def _row(change: Change) -> dict[str, object]:
    return {
        "id": change.id,
        "add": change.add,
        "remove": change.remove,
        "why": change.why,
        "was": change.was,
        "hash": change.content_hash,
    }


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
