"""Plan files: a header, then one change on each line, made to be read, diffed and edited."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from tagctl.errors import InputError
from tagctl.policy.change import Change, PageChange, TagGroupChange, as_tags, change_type, value_in
from tagctl.policy.document import Key, Kind, Scopes
from tagctl.reconcile.decision import as_date
from tagctl.targets import BankTarget, Target
from tagctl.util.files import MEGABYTE, UnreadableFile, display_path, replacing
from tagctl.util.jsonlines import LineFile, actual_key, parse_record
from tagctl.util.patterns import field_name
from tagctl.util.spool import Spool


class BankHeader(BaseModel):
    """What a plan for several banks says of one of them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    models: dict[str, str] = {}
    reverts: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_any_key_case(cls, given: Any) -> Any:
        return {field_name(k): v for k, v in given.items()} if isinstance(given, dict) else given


class Header(BaseModel):
    """A plan's first line. It holds no time, so the same decisions always have one digest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["plan"] = "plan"
    version: Literal[1, 2, 3, 4] = 1
    """The lowest that can hold the plan, so that the same decisions keep their digest."""
    target: str
    registry: str
    models: dict[str, str] = {}
    """For each namespace, the classifier behind the tags whose origin is "model"."""
    reverts: int | None = None
    """The run that this plan undoes. With `banks`, each has its own run as well."""
    banks: dict[str, BankHeader] | None = None
    """When the target is a glob: the only banks that the plan may change."""

    @property
    def is_revert(self) -> bool:
        """Whether the plan undoes a run."""
        return self.reverts is not None

    @property
    def classifiers(self) -> list[str]:
        """Every classifier behind the plan's tags, in any bank."""
        of_banks = (name for bank in (self.banks or {}).values() for name in bank.models.values())
        return sorted({*self.models.values(), *of_banks})


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    bank: str | None = None
    kind: Kind = "document"
    id: str = Field(min_length=1)
    name: str | None = None
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    why: dict[str, str] = Field(default_factory=dict)
    renames: dict[str, str] = Field(default_factory=dict)
    scopes: Scopes | None = None
    confidence: dict[str, float] = Field(default_factory=dict)
    quotes: dict[str, str] = Field(default_factory=dict)
    was: tuple[str, ...] | None = None
    becomes: tuple[str, ...] | None = None
    sets: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    reason: str | None = None
    after: str | None = None
    redone: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()
    page: str | None = None
    hash: str | None = None
    old: JsonValue = None
    new: JsonValue = None


def parse_change(row: dict[str, Any], header: Header, path: Path, number: int) -> Change:
    """Read one line of a plan. Raises UnreadableFile, with its place."""
    line = parse_record(_Line, row, path, number)
    if problem := _bank_problem(line, header) or _shape_problem(line):
        raise UnreadableFile(path, problem, number)
    shape = change_type(line.kind) if line.page is None else PageChange
    return shape(
        id=line.id,
        add=tuple(dict.fromkeys(line.add)),
        remove=tuple(dict.fromkeys(line.remove)),
        why=line.why,
        was=as_tags(line.old) if shape.is_to_setting else line.was,
        content_hash=line.hash,
        renames=line.renames,
        scopes=line.scopes,
        kind=line.kind,
        name=line.name,
        becomes=as_tags(line.new) if shape.is_to_setting else line.becomes,
        confidence=line.confidence,
        quotes=line.quotes,
        bank=line.bank,
        sets=line.sets,
        releases=line.releases,
        reason=line.reason,
        after=line.after,
        redone=line.redone,
        copied=line.copied,
        page=line.page,
        line=number,
    )


def row_for(change: Change) -> dict[str, object]:
    """A change as a line of a plan. The keys and their order are part of its digest."""
    row: dict[str, object] = {}
    if change.bank is not None:
        row["bank"] = change.bank
    if not change.is_to_document:
        row["kind"] = change.kind
    row |= {"id": change.id, "add": change.add, "remove": change.remove, "why": change.why}
    if change.redone:
        row["redone"] = change.redone
    if change.is_to_setting:
        return row | {"old": value_in(change.was), "new": value_in(change.becomes)}
    extras = {
        "name": change.name,
        "renames": change.renames,
        "scopes": change.scopes,
        "becomes": change.becomes,
        "confidence": change.confidence,
        "quotes": change.quotes,
        "sets": change.sets,
        "releases": change.releases,
        "reason": change.reason,
        "copied": change.copied,
    }
    row |= {key: value for key, value in extras.items() if value}
    if change.after is not None:
        row["after"] = change.after
    if change.is_to_page:
        row["page"] = change.page
    return row | {"was": change.was, "hash": change.content_hash}


def _bank_problem(line: _Line, header: Header) -> str | None:
    if header.banks is None:
        return None if line.bank is None else 'only a plan for several banks has "bank" on a line.'
    return None if line.bank in header.banks else '"bank" must name one of the header\'s banks.'


def _shape_problem(line: _Line) -> str | None:
    """Why a line's keys do not suit its kind: what is shown must be all that is written."""
    shape, values = change_type(line.kind), line.model_fields_set & {"old", "new"}
    if not shape.is_to_document and (line.sets or line.releases or line.page is not None):
        return 'only a document has "sets", "releases" or "page".'
    if shape.is_to_setting:
        has_tags = line.add or line.remove or line.was is not None or line.becomes is not None
        if has_tags or len(values) < 2:
            return 'a setting has "old" and "new", and no tags.'
        return None
    if values:
        return 'only a setting has "old" and "new".'
    if _becomes_agrees(line) if shape is TagGroupChange else line.becomes is None:
        return None
    return (
        '"becomes" is for tag_group and config_tags, and must agree with "was", "add" and "remove".'
    )


def _becomes_agrees(line: _Line) -> bool:
    if line.becomes is None or line.was is None or len(line.was) != len(line.becomes):
        return False
    was, becomes = set(line.was), set(line.becomes)
    return (becomes - was, was - becomes) == (set(line.add), set(line.remove))


def _lowest_version(change: Change) -> int:
    if change.kind == "config_tags" or change.after is not None or change.redone:
        return 4
    if change.sets or change.releases or change.reason or change.copied or change.is_to_page:
        return 3
    return 2 if change.is_to_setting else 1


_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Changes(Spool[Change]):
    """A plan's changes, on disk. Documents sort first, so a renamed filter finds them retagged."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.version = 1
        """The lowest version of the plan's format that can hold them."""
        super().__init__(Change, lambda change: _place(change.bank, change.key), changes)

    def add(self, item: Change) -> None:
        self.version = max(self.version, _lowest_version(item))
        super().add(item)

    def to(self, key: Key) -> Change | None:
        """The change to this subject, if there is one."""
        return self.find(_place(None, key)) if self else None

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        """The changes to one kind of subject."""
        return self.below(_place(None, (kind, "")))

    def in_bank(self, bank: str) -> Iterator[Change]:
        """One bank's changes, as its own plan would have them."""
        return (replace(change, bank=None) for change in self.below(_bank_place(bank)))


@dataclass(frozen=True)
class Plan:
    """A plan's file, as it was read or written. It can stand wherever a path can."""

    path: Path
    digest: str
    header: Header
    changes: Changes

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @property
    def date(self) -> str:
        """When it was made or last edited, which dates the decisions in it."""
        return as_date(datetime.fromtimestamp(self.path.stat().st_mtime, UTC))

    def part(self, bank: Target) -> "Plan":
        """One target's share of the plan. The digest is still that of the whole."""
        if self.header.banks is None or not isinstance(bank, BankTarget):
            return self
        own = self.header.banks[bank.bank]
        header = Header(target=str(bank), registry=self.header.registry, **own.model_dump())
        return Plan(self.path, self.digest, header, Changes(self.changes.in_bank(bank.bank)))


def save_plan(path: Path, header: Header, changes: Changes) -> Plan:
    """Write a plan atomically, in the lowest version of the format that can hold it."""
    banks = header.banks and dict(sorted(header.banks.items()))
    version = max(changes.version, 1 if banks is None else 2)
    header = header.model_copy(update={"version": version, "banks": banks})
    digest = hashlib.sha256()
    with replacing(path) as stream:
        for row in chain([header.model_dump(exclude_none=True)], map(row_for, changes.sorted())):
            line = f"{_ENCODER.encode(row)}\n".encode()
            digest.update(line)
            stream.write(line)
    return Plan(path, f"sha256:{digest.hexdigest()}", header, changes)


def load_plan(path: Path) -> Plan:
    """Read a plan, and check the form of every line. Raises InputError."""
    if not path.is_file():
        raise InputError(f"there is no plan at {display_path(path)}. `tagctl plan` makes one.")
    digest = hashlib.sha256()
    # Read once, so that the bytes that the gate approves are the bytes that are applied.
    with path.open("rb") as original, tempfile.TemporaryFile() as copy:
        while block := original.read(MEGABYTE):
            digest.update(block)
            copy.write(block)
        rows = LineFile(copy, path).rows()
        line, row = next(rows, (None, {}))
        if line is None or not _is_header(row):
            problem = "this is not a plan: its first line is not a plan's header."
            raise UnreadableFile(path, problem, 1)
        header = parse_record(Header, row, path, line.number)
        if (header.banks is None) == ("*" in header.target and header.target.startswith("http")):
            problem = 'a plan has "banks" if its target is a glob of banks, and only then.'
            raise UnreadableFile(path, problem, line.number)
        changes = Changes(parse_change(row, header, path, line.number) for line, row in rows)
    if repeat := changes.first_repeat():
        first, second = repeat
        problem = f'"{first.id}" already has a change on line {first.line}. Keep one.'
        raise UnreadableFile(path, problem, second.line)
    return Plan(path, f"sha256:{digest.hexdigest()}", header, changes)


def is_plan(path: Path) -> bool:
    """Whether the file starts with a plan's header."""
    try:
        with path.open("rb") as stream:
            return _is_header(next(LineFile(stream, path).rows(), (None, {}))[1])
    except InputError:
        return False


def _is_header(row: dict[str, object]) -> bool:
    return row.get(actual_key(row, "kind")) == "plan"


def _place(bank: str | None, key: Key) -> str:
    kind, id = key
    return f"{_bank_place(bank)}{'' if change_type(kind).is_to_document else kind}\0{id}"


def _bank_place(bank: str | None) -> str:
    return "" if bank is None else f"{bank}\0"
