"""What the texts that classifiers read were like, and how their documents have changed since."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from tagctl.state.database import Database


@dataclass(frozen=True, slots=True)
class Reading:
    """The size and the fingerprint of a text that a classifier was asked about."""

    length: int
    fingerprint: list[int]


@dataclass(frozen=True, slots=True)
class Watch:
    """What sweeps have seen of a document whose text changed after it was tagged."""

    asked: str
    """The hash of the last text that was due to be asked about."""
    seen: str
    """The hash of the last text that a sweep saw."""
    since: datetime
    """When a sweep first saw that text."""


class ReadingLog:
    """Readings by the hash of their text, and watches by document."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def reading(self, content_hash: str) -> Reading | None:
        """Return what a text was like, if a classifier has read it."""
        query = "SELECT length, fingerprint FROM readings WHERE content_hash = ?"
        for length, fingerprint in self._database.rows(query, content_hash):
            return Reading(length, json.loads(fingerprint))
        return None

    def save_readings(self, readings: Mapping[str, Reading]) -> None:
        """Keep what these texts are like."""
        rows = [(key, each.length, json.dumps(each.fingerprint)) for key, each in readings.items()]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO readings VALUES (?, ?, ?)", rows)

    def watch(self, document: str) -> Watch | None:
        """Return what sweeps have seen of a document, if its text has changed."""
        query = "SELECT asked, seen, since FROM watches WHERE document = ?"
        for asked, seen, since in self._database.rows(query, document):
            return Watch(asked, seen, datetime.fromisoformat(since))
        return None

    def save_watches(self, watches: Mapping[str, Watch]) -> None:
        """Keep what a sweep has seen of these documents."""
        rows = [(id, each.asked, each.seen, each.since.isoformat()) for id, each in watches.items()]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO watches VALUES (?, ?, ?, ?)", rows)
