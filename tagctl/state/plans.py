"""Plan files: a header, then one change on each line, made to be read, diffed and edited."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from tagctl.errors import InputError
from tagctl.files import MEGABYTE, UnreadableFile, replacing, shown
from tagctl.jsonlines import LineFile, actual_key
from tagctl.policy.change import Change
from tagctl.policy.document import SETTINGS, Key, Kind
from tagctl.records import parse_record
from tagctl.spool import Spool
from tagctl.state.plan_lines import Header, parse_change, row_for
from tagctl.targets import BankTarget

_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Changes(Spool[Change]):
    """Documents sort first, so that a filter moves to a new tag only once it can find something."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.has_settings = False
        super().__init__(Change, lambda change: _place(change.bank, change.key), changes)

    def add(self, item: Change) -> None:
        self.has_settings |= item.kind in SETTINGS
        super().add(item)

    def to(self, key: Key) -> Change | None:
        return self.find(_place(None, key)) if self else None

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        return self.below(_place(None, (kind, "")))

    def in_bank(self, bank: str) -> Iterator[Change]:
        return (replace(change, bank=None) for change in self.below(_bank_place(bank)))


@dataclass(frozen=True)
class Plan:
    path: Path
    digest: str
    header: Header
    changes: Changes

    def part(self, bank: BankTarget) -> "Plan":
        """One bank's share of a plan for several. The digest is still that of the whole."""
        own = (self.header.banks or {})[bank.bank]
        header = Header(target=str(bank), registry=self.header.registry, **own.model_dump())
        return Plan(self.path, self.digest, header, Changes(self.changes.in_bank(bank.bank)))


def save_plan(path: Path, header: Header, changes: Changes) -> Plan:
    banks = header.banks and dict(sorted(header.banks.items()))
    version = 2 if banks is not None or changes.has_settings else 1
    header = header.model_copy(update={"version": version, "banks": banks})
    digest = hashlib.sha256()
    with replacing(path) as stream:
        for row in chain([header.model_dump(exclude_none=True)], map(row_for, changes.sorted())):
            line = f"{_ENCODER.encode(row)}\n".encode()
            digest.update(line)
            stream.write(line)
    return Plan(path, f"sha256:{digest.hexdigest()}", header, changes)


def load_plan(path: Path) -> Plan:
    if not path.is_file():
        raise InputError(f"there is no plan at {shown(path)}. `tagctl plan` makes one.")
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
    try:
        with path.open("rb") as stream:
            return _is_header(next(LineFile(stream, path).rows(), (None, {}))[1])
    except InputError:
        return False


def _is_header(row: dict[str, object]) -> bool:
    return row.get(actual_key(row, "kind")) == "plan"


def _place(bank: str | None, key: Key) -> str:
    kind, id = key
    return f"{_bank_place(bank)}{'' if kind == 'document' else kind}\0{id}"


def _bank_place(bank: str | None) -> str:
    return "" if bank is None else f"{bank}\0"
