"""state/<target>/private.jsonl: the private tags that each document has been seen with.

It is only appended to, in single writes, so commands that hold no lock can share it.
"""

import json
import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tagctl.state.folder import StateFolder
from tagctl.util.jsonlines import load_records


class Sighting(BaseModel):
    """A record that a document had a private tag at some time."""

    id: str
    tag: str
    date: str
    version: Literal[1] = 1


class Sightings:
    """One target's sightings. Safe to share between threads."""

    def __init__(self, folder: StateFolder) -> None:
        self.path = folder.sightings_path
        self._folder = folder
        self._dates: dict[str, dict[str, str]] = {}
        self._known_size = 0
        self._lock = threading.Lock()
        self.catch_up()

    def __bool__(self) -> bool:
        return bool(self._dates)

    def of(self, document_id: str) -> Mapping[str, str]:
        """Return a document's tags, each with the date of its latest sighting."""
        return self._dates.get(document_id, {})

    def add(self, document_id: str, tags: Iterable[str], date: str) -> None:
        """Record that a document has these tags."""
        sightings = [Sighting(id=document_id, tag=tag, date=date) for tag in sorted(tags)]
        with self._lock:
            self._known_size += append_sightings(self._folder, sightings)
            for sighting in sightings:
                self._take(sighting)

    def catch_up(self) -> None:
        """Read the file again if another process has added to it."""
        with self._lock:
            size = self.path.stat().st_size if self.path.exists() else 0
            if size != self._known_size:
                for sighting in load_sightings(self.path):
                    self._take(sighting)
                self._known_size = size

    def _take(self, sighting: Sighting) -> None:
        dates = self.of(sighting.id)
        latest = max(sighting.date, dates.get(sighting.tag, ""))
        # A new mapping, since another thread may be reading the old one.
        self._dates[sighting.id] = {**dates, sighting.tag: latest}


def load_sightings(path: Path) -> list[Sighting]:
    """Read every line. Raises UnreadableFile, with its place."""
    return [sighting for _, sighting in load_records(Sighting, path)]


def append_sightings(folder: StateFolder, sightings: Iterable[Sighting]) -> int:
    """Add lines to a file that only its owner may read, and return their size."""
    # Not pydantic's JSON, which refuses half of a surrogate pair.
    lines = "".join(f"{json.dumps(each.model_dump())}\n" for each in sightings).encode()
    folder.make()
    descriptor = os.open(folder.sightings_path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "ab+") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        if stream.read(1) not in (b"", b"\n"):  # An editor has dropped the last line end.
            lines = b"\n" + lines
        stream.write(lines)
    return len(lines)
