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
from tagctl.policy.document import Key, Kind, Scopes
from tagctl.records import parse_record


class Header(BaseModel):
    """Holds no time, so that the same decisions always have the same digest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["plan"] = "plan"
    version: Literal[1] = 1
    target: str
    registry: str
    models: dict[str, str] = {}
    """For each namespace, the classifier behind the tags whose origin is "model"."""
    reverts: int | None = None
    """The run that this plan undoes."""


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    kind: Kind = "document"
    id: str = Field(min_length=1)
    name: str | None = None
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    why: dict[str, str] = {}
    renames: dict[str, str] = {}
    scopes: Scopes | None = None
    confidence: dict[str, float] = {}
    quotes: dict[str, str] = {}
    was: tuple[str, ...] | None = None
    becomes: tuple[str, ...] | None = None
    hash: str | None = None


@dataclass(frozen=True)
class Plan:
    path: Path
    digest: str
    header: Header
    changes: list[Change]
    lines: Mapping[Key, int]


def save_plan(path: Path, header: Header, changes: Iterable[Change]) -> Plan:
    """Documents come first, so that a filter moves to a new tag only once it can find something."""
    ordered = sorted(changes, key=lambda change: (change.kind != "document", change.key))
    rows = [header.model_dump(exclude_none=True), *map(_row, ordered)]
    content = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()
    write_atomically(path, content)
    lines = {change.key: number for number, change in enumerate(ordered, start=2)}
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
    lines: dict[Key, int] = {}
    for line, row in rows:
        change = _change(parse_record(_Line, row, path, line.number))
        if change.key in lines:
            problem = f'"{change.id}" already has a change on line {lines[change.key]}. Keep one.'
            raise UnreadableFile(path, problem, line.number)
        if not _is_coherent(change):
            problem = (
                'only a tag_group has "becomes", and it must agree with "was", "add" and "remove".'
            )
            raise UnreadableFile(path, problem, line.number)
        lines[change.key] = line.number
        changes.append(change)
    return Plan(path, _digest(content), header, changes, lines)


def is_plan(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return _is_header(next(LineFile(stream, path).rows(), (None, {}))[1])
    except InputError:
        return False


def _is_header(row: dict[str, object]) -> bool:
    return row.get(actual_key(row, "kind")) == "plan"


def _change(line: _Line) -> Change:
    fields = line.model_dump(exclude={"add", "remove", "hash"})
    add, remove = tuple(dict.fromkeys(line.add)), tuple(dict.fromkeys(line.remove))
    return Change(add=add, remove=remove, content_hash=line.hash, **fields)


def _is_coherent(change: Change) -> bool:
    """`add` and `remove` are what is shown and vetted, so `becomes` must hide nothing from them."""
    if change.kind != "tag_group" or change.becomes is None or change.was is None:
        return change.kind != "tag_group" and change.becomes is None
    was, becomes = set(change.was), set(change.becomes)
    same_shape = len(change.was) == len(change.becomes)
    return same_shape and (becomes - was, was - becomes) == (set(change.add), set(change.remove))


def _row(change: Change) -> dict[str, object]:
    row: dict[str, object] = {} if change.kind == "document" else {"kind": change.kind}
    row |= {"id": change.id, "add": change.add, "remove": change.remove, "why": change.why}
    extras = {
        "name": change.name,
        "renames": change.renames,
        "scopes": change.scopes,
        "becomes": change.becomes,
        "confidence": change.confidence,
        "quotes": change.quotes,
    }
    row |= {key: value for key, value in extras.items() if value}
    return row | {"was": change.was, "hash": change.content_hash}


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
