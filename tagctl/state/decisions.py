"""What a reviewer made of a classifier's proposals. They are a person's, so live in taxonomy/."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.util.jsonlines import load_records, save_records


class Decision(BaseModel):
    """The proposed tags that a reviewer accepted and rejected for one document."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    hash: str | None = None
    """The reviewed text's hash. An acceptance lapses when it changes, and a rejection does not."""
    version: Literal[1] = 1


def load_decisions(path: Path) -> dict[str, Decision]:
    """Read a decisions file, by document id."""
    return {each.id: each for _, each in load_records(Decision, path)}


def save_decisions(path: Path, decisions: Iterable[Decision]) -> None:
    """Write a decisions file, sorted by document id."""
    save_records(path, sorted(decisions, key=lambda each: each.id))
