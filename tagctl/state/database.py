"""state.db: one SQLite file for each target, shared safely by a run's threads."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tagctl.errors import Incomplete, InputError, TagctlError
from tagctl.util.files import display_path

_FIRST_SCHEMA = """
CREATE TABLE verdicts (
    content_hash TEXT NOT NULL,
    namespace TEXT NOT NULL,
    question TEXT NOT NULL,  -- digest of what the model was told of the namespace
    model TEXT NOT NULL,
    answer TEXT NOT NULL,    -- JSON: the values and evidence, [] for none, null if undecided
    PRIMARY KEY (content_hash, namespace, question, model)
) WITHOUT ROWID;
CREATE TABLE models (        -- whose verdicts a plan uses
    namespace TEXT PRIMARY KEY,
    model TEXT NOT NULL
);
CREATE TABLE errors (
    document TEXT PRIMARY KEY,
    attempts INTEGER NOT NULL,
    message TEXT NOT NULL,
    at TEXT NOT NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    command TEXT NOT NULL,
    started TEXT NOT NULL,
    finished TEXT,
    outcome TEXT,
    plan_digest TEXT
);
CREATE TABLE writes (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    tags_before TEXT NOT NULL,
    tags_after TEXT NOT NULL,
    details TEXT NOT NULL,   -- JSON: why, models, renames, scopes_before, scopes_after
    state TEXT NOT NULL,
    at TEXT NOT NULL,
    store_time TEXT
);
CREATE INDEX writes_by_subject ON writes (subject);
CREATE INDEX writes_by_run ON writes (run);
"""

# Each raises the version by one. A new database takes the same steps as an old one.
_MIGRATIONS = (
    # The runs that one command made over several banks share it, and are reverted together.
    "ALTER TABLE runs ADD COLUMN set_id INTEGER",
    # The writes that may hold a decision which is not yet in the decisions log.
    "CREATE TABLE unlogged AS SELECT id FROM writes",
    # The precision that plans hold each namespace to, and what sweeps have learnt.
    """ALTER TABLE models ADD COLUMN precision REAL NOT NULL DEFAULT 0.9;
    CREATE TABLE measurements (
        namespace TEXT NOT NULL,
        question TEXT NOT NULL,
        classifier TEXT NOT NULL,
        method TEXT NOT NULL,
        found TEXT NOT NULL,  -- JSON
        PRIMARY KEY (namespace, question, classifier, method)
    );
    CREATE TABLE readings (   -- the texts that classifiers were asked about
        content_hash TEXT PRIMARY KEY,
        length INTEGER NOT NULL,
        fingerprint TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE watches (    -- the documents whose text has changed since
        document TEXT PRIMARY KEY,
        asked TEXT NOT NULL,
        seen TEXT NOT NULL,
        since TEXT NOT NULL
    );
    CREATE TABLE extracts (   -- what the rules found in each document's text
        document TEXT PRIMARY KEY,
        basis TEXT NOT NULL,
        found TEXT NOT NULL   -- JSON
    ) WITHOUT ROWID""",
)
VERSION = 1 + len(_MIGRATIONS)
_SCHEMA = f"{_FIRST_SCHEMA} {'; '.join(_MIGRATIONS)}; PRAGMA user_version = {VERSION};"

_PASSING_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")


def now() -> str:
    """Return the time as the state stores it: ISO 8601 in UTC, to the second."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def damaged(path: Path, cause: object) -> InputError:
    """Return the error for a corrupt state file, with how to recover."""
    return InputError(
        f"{display_path(path)} is corrupt ({cause}), and nothing was changed. Restore it from a "
        f"backup, or move {display_path(path.parent)} aside to start afresh without its verdicts "
        "and its journal."
    )


class Database:
    """A connection to state.db that threads can share. SQLite's errors become TagctlErrors."""

    def __init__(self, path: Path | None) -> None:
        """Open an existing file, or with None an empty database that is never saved."""
        self._path = path or Path(":memory:")
        self._lock = threading.RLock()
        self._synced = True
        with self._translating_errors():
            self._connection = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
            try:
                if path is None:
                    self._connection.executescript(_SCHEMA)
                self._check_and_migrate()
            except BaseException:
                self._connection.close()
                raise

    @staticmethod
    def create(path: Path) -> None:
        """Create the file with its tables.

        It appears whole or not at all, so that a file without tables can only mean damage.
        """
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        try:
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(f"BEGIN; {_SCHEMA} COMMIT; PRAGMA journal_mode = WAL;")
        except sqlite3.Error as error:
            raise Incomplete(f"{display_path(path)} could not be made: {error}.") from None
        draft.replace(path)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a query and return all of its rows."""
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translate(error) from None

    @contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield the connection, and commit when the block ends without an error.

        The commit survives a kill. If `synced`, it and all before it survive a power cut too.
        """
        with self._lock, self._translating_errors():
            self._connection.rollback()  # Ctrl-C can land between a block and its commit.
            if synced != self._synced:
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                self._synced = synced
            with self._connection:
                yield self._connection

    def close(self) -> None:
        """Close the connection, once no other thread is using it."""
        with self._lock:
            self._connection.close()

    def _check_and_migrate(self) -> None:
        """Refuse a database that is corrupt or too new, and bring an older one up to date."""
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(
                f"{display_path(self._path)} was written by a newer tagctl. Upgrade tagctl."
            )
        if version < 1:
            raise damaged(self._path, "it is not a tagctl database")
        (integrity,) = self._connection.execute("PRAGMA quick_check(1)").fetchone()
        if integrity != "ok":
            raise damaged(self._path, "it fails SQLite's integrity check")
        self._connection.execute("PRAGMA synchronous = FULL")
        if version < VERSION:
            self._migrate()

    def _migrate(self) -> None:
        with self._connection as sql:
            sql.execute("BEGIN IMMEDIATE")
            # Again under the write lock, since `status` holds no run lock and may have done it.
            (version,) = sql.execute("PRAGMA user_version").fetchone()
            for step in _MIGRATIONS[version - 1 :]:
                for statement in step.split(";"):
                    sql.execute(statement)
            sql.execute(f"PRAGMA user_version = {VERSION}")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._translate(error) from None

    def _translate(self, error: sqlite3.Error) -> TagctlError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_PASSING_FAULTS):
            return Incomplete(
                f"{display_path(self._path)}: {error}. Check the disk, then run again."
            )
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return InputError(
                f"{display_path(self._path)}: {error}. Check its folder's permissions."
            )
        return damaged(self._path, error)
