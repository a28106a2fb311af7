"""The record of runs and writes. A write is entered before it is sent."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from tagctl.policy.change import Change
from tagctl.state.database import Database, now


class WriteState(StrEnum):
    INTENDED = "intended"
    """About to be sent, or sent by a run that died or could not read it back."""
    VERIFIED = "verified"
    UNWRITTEN = "unwritten"
    MISMATCH = "mismatch"
    LOST = "lost"
    """Read back, but gone by the end of the run."""


@dataclass(frozen=True, slots=True)
class Intent:
    change: Change
    """With `was` and `content_hash` as read just before writing, and only what really changes."""
    models: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    run: int
    change: Change
    state: WriteState


@dataclass
class Run:
    id: int
    command: str
    started: str
    finished: str | None = None
    outcome: str | None = None
    """None while it runs, and for good if it was killed."""
    written: int = 0


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def run(self, command: str, plan_digest: str | None = None) -> Iterator[Run]:
        """The block sets the run's outcome. One that it leaves unset counts as stopped."""
        started = now()
        with self._database.transaction() as sql:
            query = "INSERT INTO runs (command, started, plan_digest) VALUES (?, ?, ?)"
            number = sql.execute(query, (command, started, plan_digest)).lastrowid
        run = Run(number or 0, command, started)
        try:
            yield run
        except KeyboardInterrupt:
            run.outcome = "interrupted"
            raise
        finally:
            with self._database.transaction() as sql:
                query = "UPDATE runs SET finished = ?, outcome = ? WHERE id = ?"
                sql.execute(query, (now(), run.outcome or "stopped", run.id))

    def runs(self) -> list[Run]:
        query = "SELECT run, count(*) FROM writes WHERE state = ? GROUP BY run"
        written = dict(self._database.rows(query, WriteState.VERIFIED))
        query = "SELECT id, command, started, finished, outcome FROM runs ORDER BY id"
        runs = [Run(*row) for row in self._database.rows(query)]
        for run in runs:
            run.written = written.get(run.id, 0)
        return runs

    def intend(self, run: int, intents: Sequence[Intent]) -> list[int]:
        """Returns the new entries' ids."""
        query = "INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        ids = []
        with self._database.transaction() as sql:
            for intent in intents:
                change, before = intent.change, intent.change.was or ()
                details = map(
                    json.dumps, (before, change.applied_to(before), change.why, intent.models)
                )
                row = (run, change.id, change.content_hash, *details, WriteState.INTENDED, now())
                ids.append(sql.execute(query, row).lastrowid or 0)
        return ids

    def settle(self, states: Mapping[int, WriteState]) -> None:
        with self._database.transaction() as sql:
            rows = [(state, entry) for entry, state in states.items()]
            sql.executemany("UPDATE writes SET state = ? WHERE id = ?", rows)

    def unsettled(self) -> list[Entry]:
        return self._entries("state = ?", WriteState.INTENDED)

    def of_run(self, run: int) -> list[Entry]:
        return self._entries("run = ?", run)

    def classifier_tags(self, document: str) -> dict[str, str]:
        """Each tag that tagctl ever set out to write there for a classifier, with its name."""
        query = "SELECT models FROM writes WHERE document = ? ORDER BY id"
        rows = self._database.rows(query, document)
        return {tag: model for (models,) in rows for tag, model in json.loads(models).items()}

    def _entries(self, condition: str, *parameters: object) -> list[Entry]:
        rows = self._database.rows(
            "SELECT id, run, state, document, content_hash, tags_before, tags_after, why "
            f"FROM writes WHERE {condition} ORDER BY id",
            *parameters,
        )
        return [Entry(row[0], row[1], _change(*row[3:]), WriteState(row[2])) for row in rows]


def _change(document: str, content_hash: str, before: str, after: str, why: str) -> Change:
    was, now_has = json.loads(before), json.loads(after)
    add = tuple(tag for tag in now_has if tag not in was)
    remove = tuple(dict.fromkeys(tag for tag in was if tag not in now_has))
    return Change(document, add, remove, json.loads(why), tuple(was), content_hash)
