"""Permanent skips. They live in taxonomy/, because they are a person's decisions."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.errors import InputError
from tagctl.util.jsonlines import load_records, save_records


class Skip(BaseModel):
    """A document that tagctl must leave alone, and why."""

    # Keys that a team adds, such as a ticket, survive a rewrite.
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    reason: str = Field(min_length=1)
    date: str = ""
    # On every line rather than in a header, so that git can merge two people's skips.
    version: Literal[1] = 1


def load_skips(path: Path) -> dict[str, Skip]:
    """Read a skips file, by document id."""
    return {skip.id: skip for _, skip in load_records(Skip, path)}


def save_skips(path: Path, skips: Iterable[Skip]) -> None:
    """Write a skips file, sorted by document id."""
    save_records(path, sorted(skips, key=lambda skip: skip.id))


def new_skip(document_id: str, reason: str) -> Skip:
    """Make a skip dated today. Raises InputError if the id or the reason is empty."""
    if not reason.strip():
        raise InputError("the reason is empty. Say why, for whoever reads the skip list later.")
    if not document_id:
        raise InputError("the document's id is empty.")
    return Skip(id=document_id, reason=reason.strip(), date=datetime.now(UTC).date().isoformat())
