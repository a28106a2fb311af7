"""taxonomy/addresses.jsonl: where each named target has been used, and which stores are separate.

It lives in taxonomy/ so that it outlasts state/, as the skips and decisions that it guards do.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tagctl.errors import InputError
from tagctl.targets import is_glob, is_storage_name, parse_target
from tagctl.util.files import UnreadableFile, remove_drafts, write_atomically
from tagctl.util.jsonlines import load_records


class Entry(BaseModel):
    """One line: a name's records, or a note that two sets of records are separate."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    name: str | None = None
    """A name in tagctl.toml, or `default_target`."""
    records: str
    """A place: the name of one store's records, or the URL of a glob of banks."""
    address: str | None = None
    """The store behind the records' name, which is a digest and cannot be read back."""
    separate_from: str | None = None
    """Another place."""
    version: Literal[1] = 1


def load_entries(path: Path) -> list[Entry]:
    """Read every line. Raises UnreadableFile, with its place."""
    entries = []
    for line, entry in load_records(Entry, path):
        if (entry.name is None) == (entry.separate_from is None):
            raise UnreadableFile(path, 'a line has either "name" or "separate_from".', line)
        for place in (entry.records, entry.separate_from):
            if place is not None and not _is_place(place):
                problem = (
                    f'"{place}" is neither the name of a target\'s records nor the URL of a glob '
                    "of banks. Mend or remove the line."
                )
                raise UnreadableFile(path, problem, line)
        entries.append(entry)
    return entries


def save_entries(path: Path, entries: Iterable[Entry]) -> None:
    """Write the file, sorted and with no line twice. Call this under its lock."""
    lines = sorted({f"{each.model_dump_json(exclude_none=True)}\n" for each in entries})
    remove_drafts(path)
    write_atomically(path, "".join(lines).encode())


def _is_place(text: str) -> bool:
    try:
        return is_storage_name(text) or (
            text.startswith("http") and is_glob(parse_target(text, Path()))
        )
    except InputError:
        return False
