"""The lines of a plan file, to and from the values that they stand for."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from tagctl.files import UnreadableFile
from tagctl.patterns import field_name
from tagctl.policy.change import Change
from tagctl.policy.document import SETTINGS, Kind, Scopes
from tagctl.policy.settings import as_tags, value_in
from tagctl.records import parse_record


class BankHeader(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    models: dict[str, str] = {}
    reverts: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_any_key_case(cls, given: Any) -> Any:
        return {field_name(k): v for k, v in given.items()} if isinstance(given, dict) else given


class Header(BaseModel):
    """Holds no time, so that the same decisions always have the same digest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["plan"] = "plan"
    version: Literal[1, 2] = 1
    """2 only with several banks or with settings, so that any other plan keeps its digest."""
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
        return self.reverts is not None

    @property
    def classifiers(self) -> list[str]:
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
    hash: str | None = None
    old: JsonValue = None
    new: JsonValue = None


def parse_change(row: dict[str, Any], header: Header, path: Path, number: int) -> Change:
    line = parse_record(_Line, row, path, number)
    if problem := _bank_problem(line, header) or _shape_problem(line):
        raise UnreadableFile(path, problem, number)
    is_setting = line.kind in SETTINGS
    return Change(
        id=line.id,
        add=tuple(dict.fromkeys(line.add)),
        remove=tuple(dict.fromkeys(line.remove)),
        why=line.why,
        was=as_tags(line.old) if is_setting else line.was,
        content_hash=line.hash,
        renames=line.renames,
        scopes=line.scopes,
        kind=line.kind,
        name=line.name,
        becomes=as_tags(line.new) if is_setting else line.becomes,
        confidence=line.confidence,
        quotes=line.quotes,
        bank=line.bank,
        line=number,
    )


def row_for(change: Change) -> dict[str, object]:
    row: dict[str, object] = {} if change.bank is None else {"bank": change.bank}
    row |= {} if change.kind == "document" else {"kind": change.kind}
    row |= {"id": change.id, "add": change.add, "remove": change.remove, "why": change.why}
    if change.kind in SETTINGS:
        return row | {"old": value_in(change.was), "new": value_in(change.becomes)}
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


def _bank_problem(line: _Line, header: Header) -> str | None:
    if header.banks is None:
        return None if line.bank is None else 'only a plan for several banks has "bank" on a line.'
    return None if line.bank in header.banks else '"bank" must name one of the header\'s banks.'


def _shape_problem(line: _Line) -> str | None:
    """What is shown and vetted must be all that is written."""
    values = line.model_fields_set & {"old", "new"}
    if line.kind in SETTINGS:
        has_tags = line.add or line.remove or line.was is not None or line.becomes is not None
        return (
            'a setting has "old" and "new", and no tags.' if len(values) < 2 or has_tags else None
        )
    if values:
        return 'only a setting has "old" and "new".'
    if line.kind != "tag_group" or line.becomes is None or line.was is None:
        agrees = line.kind != "tag_group" and line.becomes is None
    else:
        was, becomes = set(line.was), set(line.becomes)
        moves = (becomes - was, was - becomes) == (set(line.add), set(line.remove))
        agrees = moves and len(line.was) == len(line.becomes)
    if not agrees:
        return 'only a tag_group has "becomes", and it must agree with "was", "add" and "remove".'
    return None
