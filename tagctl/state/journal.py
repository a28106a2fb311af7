"""The record of runs and writes. A write is entered before it is sent."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from tagctl.policy.change import Change, PageChange, change_type
from tagctl.policy.document import Key, Scopes
from tagctl.state.database import Database, now
from tagctl.util.value_class import value


class WriteState(StrEnum):
    """How far a write is known to have got."""

    INTENDED = "intended"
    """About to be sent, or sent by a run that died or could not read it back."""
    VERIFIED = "verified"
    UNWRITTEN = "unwritten"
    MISMATCH = "mismatch"
    LOST = "lost"
    """Read back, but gone by the end of the run."""
    NOTED = "noted"
    """Nothing was sent, and the entry only ties a decision to its run."""


_PAGE = 1_000
_DECISIONS = "statements"
_WROTE_A_DOCUMENT = "kind = 'document' AND state IN (?, ?, ?)"
_HAS_DETAIL = "json_extract(details, ?) IS NOT NULL"
WROTE = (WriteState.VERIFIED, WriteState.MISMATCH, WriteState.LOST)


@value
class Intent:
    """A write that is about to be sent."""

    change: Change
    """With `was` and `content_hash` as read just before writing."""
    models: Mapping[str, str] = field(default_factory=dict)
    """For each tag that a classifier chose, its name."""
    scopes_before: Scopes | None = None
    decisions: tuple[str, ...] = ()
    """The identities of the decisions that it carries out, which a revert ends."""
    as_written: str | None = None
    """How a file had the tags before, so that a revert can give back its very bytes."""
    unredacted: str | None = None
    """The hash of the text that was sent, if the store blanked parts. `change.page` is its own."""

    @property
    def sent_hash(self) -> str | None:
        """The hash of the page as it was sent, if one was."""
        return self.unredacted or self.change.page


@value
class Entry:
    """A write as the journal has it."""

    id: int
    run: int
    state: WriteState
    intent: Intent
    store_time: datetime | None
    """The store's own time of the write, which tells it from another writer's."""
    at: str

    @property
    def change(self) -> Change:
        """What was written."""
        return self.intent.change


@dataclass
class Run:
    """One sweep or apply of one target."""

    id: int
    command: str
    started: str
    finished: str | None = None
    outcome: str | None = None
    """None while it runs, and for good if it was killed."""
    plan_digest: str | None = None
    set_id: int | None = None
    """Shared by the runs that one command made over several banks. A later one sorts higher."""
    written: int = 0
    decided: int = 0
    """The subjects on which it recorded or carried out a decision."""


class Journal:
    """The `runs` and `writes` tables of state.db."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def run(self, command: str, plan_digest: str | None, set_id: int | None) -> Iterator[Run]:
        """Record a run. The block sets its outcome, and one left unset counts as stopped."""
        started = now()
        with self._database.transaction() as sql:
            query = "INSERT INTO runs (command, started, plan_digest, set_id) VALUES (?, ?, ?, ?)"
            number = sql.execute(query, (command, started, plan_digest, set_id)).lastrowid
        run = Run(number or 0, command, started, plan_digest=plan_digest, set_id=set_id)
        try:
            yield run
        except KeyboardInterrupt:
            run.outcome = "interrupted"
            raise
        finally:
            with self._database.transaction(synced=True) as sql:
                query = "UPDATE runs SET finished = ?, outcome = ? WHERE id = ?"
                sql.execute(query, (now(), run.outcome or "stopped", run.id))

    def runs(self) -> list[Run]:
        """Every run, oldest first."""
        query = (
            "SELECT run, count(DISTINCT kind || ' ' || subject) FROM writes "
            "WHERE state IN (?, ?, ?) GROUP BY run"
        )
        written = dict(self._database.rows(query, *WROTE))
        query = f"SELECT run, count(DISTINCT subject) FROM writes WHERE {_HAS_DETAIL} GROUP BY run"
        decided = dict(self._database.rows(query, f"$.{_DECISIONS}"))
        query = "SELECT id, command, started, finished, outcome, plan_digest, set_id FROM runs"
        runs = [Run(*row) for row in self._database.rows(f"{query} ORDER BY id")]
        for run in runs:
            run.written, run.decided = written.get(run.id, 0), decided.get(run.id, 0)
        return runs

    def was_cut_short(self) -> bool:
        """Return whether the latest run, or the latest that could write, stopped before its end."""
        latest = "SELECT max(id) FROM runs GROUP BY command = 'sweep'"
        query = f"SELECT outcome FROM runs WHERE id IN ({latest})"
        outcomes = [outcome for (outcome,) in self._database.rows(query)]
        return any(each in (None, "stopped", "interrupted") for each in outcomes)

    def runs_of_plan(self, digest: str | None) -> set[int]:
        """The ids of the runs that applied this plan."""
        rows = self._database.rows("SELECT id FROM runs WHERE plan_digest = ?", digest)
        return {run for (run,) in rows}

    def enter(
        self, run: int, intents: Sequence[Intent], state: WriteState = WriteState.INTENDED
    ) -> list[int]:
        """Record writes durably, before they are sent, and return their entries' ids."""
        query = "INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
        ids, at = [], datetime.now(UTC).isoformat(timespec="microseconds")
        with self._database.transaction(synced=True) as sql:
            for intent in intents:
                change, before = intent.change, intent.change.was or ()
                parts = map(json.dumps, (before, change.applied_to(before), _details(intent)))
                row = (run, change.kind, change.id, change.content_hash, *parts, state, at)
                ids.append(sql.execute(query, row).lastrowid or 0)
        return ids

    def settle(self, outcomes: Mapping[int, tuple[WriteState, datetime | None]]) -> None:
        """Record how each entry's write ended, with the store's time for it."""
        rows = [(state, time and time.isoformat(), id) for id, (state, time) in outcomes.items()]
        with self._database.transaction() as sql:
            sql.executemany("UPDATE writes SET state = ?, store_time = ? WHERE id = ?", rows)

    def note_redaction(self, entry: int, sent_hash: str, stored_hash: str) -> None:
        """Record the text that the store made of an entry's page."""
        details = "json_set(details, '$.unredacted', ?, '$.page', ?)"
        with self._database.transaction() as sql:
            query = f"UPDATE writes SET details = {details} WHERE id = ?"
            sql.execute(query, (sent_hash, stored_hash, entry))

    def move(self, entries: Sequence[Entry], run: int) -> None:
        """Make entries part of another run."""
        with self._database.transaction(synced=True) as sql:
            rows = [(run, entry.id) for entry in entries]
            sql.executemany("UPDATE writes SET run = ? WHERE id = ?", rows)

    def unsettled(self) -> Iterator[Entry]:
        """The entries whose write has not been read back."""
        return self._paged("state = ?", WriteState.INTENDED)

    def of_run(self, run: int) -> Iterator[Entry]:
        """A run's entries, oldest first."""
        return self._paged("run = ?", run)

    def of_subject(self, key: Key) -> list[Entry]:
        """Every entry for one subject, oldest first."""
        return self._entries("kind = ? AND subject = ? ORDER BY id", *key)

    def unlogged(self) -> list[Entry]:
        """Return the entries from before the decisions log held every decision."""
        return self._entries("id IN (SELECT id FROM unlogged) ORDER BY id")

    def mark_logged(self, identities: Mapping[int, str]) -> None:
        """Record that the log has every decision, and tie each of these to its entry."""
        listed = f"coalesce(json_extract(details, '$.{_DECISIONS}'), '[]')"
        details = f"json_set(details, '$.{_DECISIONS}', json_insert({listed}, '$[#]', ?))"
        with self._database.transaction(synced=True) as sql:
            rows = [(identity, id) for id, identity in identities.items()]
            sql.executemany(f"UPDATE writes SET details = {details} WHERE id = ?", rows)
            sql.execute("DELETE FROM unlogged")

    def copies(self) -> Iterator[Entry]:
        """The entries that copied tags from front matter."""
        return self._paged(_HAS_DETAIL, "$.copied")

    def written_ids(self) -> list[str]:
        """The ids of the documents that have ever been written."""
        query = f"SELECT DISTINCT subject FROM writes WHERE {_WROTE_A_DOCUMENT}"
        return [id for (id,) in self._database.rows(query, *WROTE)]

    def has_written(self, document_id: str) -> bool:
        """Whether this document has ever been written."""
        query = f"SELECT 1 FROM writes WHERE subject = ? AND {_WROTE_A_DOCUMENT} LIMIT 1"
        return bool(self._database.rows(query, document_id, *WROTE))

    def _paged(self, condition: str, parameter: object) -> Iterator[Entry]:
        """By id, so that the caller may settle entries as it goes."""
        clauses, last = f"{condition} AND id > ? ORDER BY id LIMIT {_PAGE}", 0
        while entries := self._entries(clauses, parameter, last):
            yield from entries
            last = entries[-1].id

    def _entries(self, clauses: str, *parameters: object) -> list[Entry]:
        rows = self._database.rows(
            "SELECT id, run, state, store_time, at, kind, subject, content_hash, tags_before, "
            f"tags_after, details FROM writes WHERE {clauses}",
            *parameters,
        )
        return [
            Entry(id, run, WriteState(state), _intent(*rest), _parse_time(time), at)
            for id, run, state, time, at, *rest in rows
        ]


def _parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _details(intent: Intent) -> dict[str, object]:
    change = intent.change
    details = {
        "why": change.why,
        "models": intent.models,
        "renames": change.renames,
        "scopes_before": intent.scopes_before,
        "scopes_after": change.scopes,
        _DECISIONS: intent.decisions,
        "releases": change.releases,
        "reason": change.reason,
        "copied": change.copied,
    }
    given: dict[str, object] = {key: value for key, value in details.items() if value}
    if intent.as_written is not None:
        given["as_written"] = intent.as_written
    return given if not change.is_to_page else given | {"page": change.page}


def _intent(kind: Any, subject: str, content_hash: str, *encoded: str) -> Intent:
    before, after, details = map(json.loads, encoded)
    scopes_before, scopes_after = (
        tuple(map(tuple, details[key])) if key in details else None
        for key in ("scopes_before", "scopes_after")
    )
    shape = PageChange if "page" in details else change_type(kind)
    change = shape.between(
        before,
        after,
        id=subject,
        kind=kind,
        why=details.get("why", {}),
        content_hash=content_hash,
        renames=details.get("renames", {}),
        scopes=scopes_after,
        releases=tuple(details.get("releases", ())),
        reason=details.get("reason"),
        copied=tuple(details.get("copied", ())),
        page=details.get("page"),
    )
    decisions = tuple(details.get(_DECISIONS, ()))
    models, as_written = details.get("models", {}), details.get("as_written")
    return Intent(change, models, scopes_before, decisions, as_written, details.get("unredacted"))
