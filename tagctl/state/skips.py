"""Permanent skips. They live in taxonomy/, because they are a person's decisions."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tagctl.errors import InputError
from tagctl.util.jsonlines import load_records, save_records
from tagctl.util.patterns import glob_matches


class Skip(BaseModel):
    """A document that tagctl must leave alone, or a glob of them, and why."""

    JSON_KEYS: ClassVar[str] = "id reason date"

    # Keys that a team adds, such as a ticket, survive a rewrite.
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    reason: str = Field(min_length=1)
    date: str = ""
    # On every line rather than in a header, so that git can merge two people's skips.
    version: Literal[1, 2] = 1
    """2 if the id is a glob, which an earlier release must refuse and not take for one id."""

    @model_validator(mode="before")
    @classmethod
    def _default_to_a_glob(cls, line: dict[str, Any]) -> dict[str, Any]:
        return {"version": 2, **line} if "*" in str(line.get("id")) else line

    @property
    def made_for(self) -> str:
        """The bank that its line names, if any. Two banks' files can be named alike."""
        return str((self.model_extra or {}).get("bank") or "")

    @property
    def is_glob(self) -> bool:
        """Whether `*` in its id matches anything."""
        return self.version == 2

    def covers(self, document_id: str) -> bool:
        """Whether it applies to this document."""
        return glob_matches(self.id, document_id) if self.is_glob else self.id == document_id


class Skips:
    """A target's skip list. `in` and `get` take a document's id, and heed the globs."""

    def __init__(self, skips: Iterable[Skip] = ()) -> None:
        self._by_id: dict[str, Skip] = {}
        self._globs: dict[str, Skip] = {}
        for skip in skips:
            self[skip.id] = skip

    def __setitem__(self, id: str, skip: Skip) -> None:
        self.pop(id)
        self._by_id[id] = skip
        if skip.is_glob:
            self._globs[id] = skip

    def __delitem__(self, id: str) -> None:
        self.pop(id)

    def __contains__(self, document_id: object) -> bool:
        return isinstance(document_id, str) and self.get(document_id) is not None

    def __len__(self) -> int:
        return len(self._by_id)

    def get(self, document_id: str) -> Skip | None:
        """The entry that covers a document, if one does."""
        if document_id in self._by_id or not self._globs:
            return self._by_id.get(document_id)
        return next((skip for skip in self._globs.values() if skip.covers(document_id)), None)

    def pop(self, id: str) -> Skip | None:
        """Remove and return the entry with just this id or glob, if there is one."""
        self._globs.pop(id, None)
        return self._by_id.pop(id, None)

    def values(self) -> list[Skip]:
        """Every entry."""
        return list(self._by_id.values())


def load_skips(path: Path) -> Skips:
    """Read a skips file."""
    return Skips(skip for _, skip in load_records(Skip, path))


def save_skips(path: Path, skips: Iterable[Skip]) -> None:
    """Write a skips file, sorted by document id."""
    save_records(path, sorted(skips, key=lambda skip: skip.id))


def new_skip(document_id: str, reason: str, *, is_glob: bool = False) -> Skip:
    """Make a skip dated today. Raises InputError if the id or the reason is empty."""
    if not reason.strip():
        raise InputError("the reason is empty. Say why, for whoever reads the skip list later.")
    if not document_id:
        raise InputError("the document's id is empty.")
    today = datetime.now(UTC).date().isoformat()
    return Skip(id=document_id, reason=reason.strip(), date=today, version=2 if is_glob else 1)
