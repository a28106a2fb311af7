"""Permanent skips. They live in taxonomy/, because they are a person's decisions."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.files import write_atomically
from tagctl.jsonlines import LineFile
from tagctl.records import parse_record


class Skip(BaseModel):
    # Keys that a team adds, such as a ticket, survive a rewrite.
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    reason: str = Field(min_length=1)
    date: str = ""
    # On every line rather than in a header, so that git can merge two people's skips.
    version: Literal[1] = 1


def load_skips(path: Path) -> dict[str, Skip]:
    if not path.exists():
        return {}
    with path.open("rb") as stream:
        rows = LineFile(stream, path).rows()
        skips = [parse_record(Skip, row, path, line.number) for line, row in rows]
    return {skip.id: skip for skip in skips}


def save_skips(path: Path, skips: Iterable[Skip]) -> None:
    lines = (f"{skip.model_dump_json()}\n" for skip in sorted(skips, key=lambda skip: skip.id))
    write_atomically(path, "".join(lines).encode())
