"""One target's folder under state/, and the lock that admits one run at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tagctl.errors import Incomplete
from tagctl.state.cursor import load_cursor
from tagctl.state.database import Database, damaged
from tagctl.state.extracts import ExtractCache
from tagctl.state.journal import Journal
from tagctl.state.measurements import MeasurementLog
from tagctl.state.readings import ReadingLog
from tagctl.state.verdicts import FailureLog, VerdictCache
from tagctl.util.files import display_path, remove_drafts
from tagctl.util.private import make_private_file, make_private_folder

# What is made again when it is needed, so is no loss.
_PASSING_FILES = ("lock", "plan.jsonl", "cursor.json", "state.new", "state.db-wal", "state.db-shm")


class State:
    """What a target's database holds: verdicts, measurements, failures and the journal."""

    def __init__(self, database: Database) -> None:
        self.verdicts = VerdictCache(database)
        self.measurements = MeasurementLog(database)
        self.readings = ReadingLog(database)
        self.extracts = ExtractCache(database)
        self.failures = FailureLog(database)
        self.journal = Journal(database)


@dataclass(frozen=True)
class StateFolder:
    """The folder that holds one target's database, cursor and lock."""

    path: Path

    @property
    def cursor_path(self) -> Path:
        """The file in which a sweep shows its progress."""
        return self.path / "cursor.json"

    @property
    def plan_path(self) -> Path:
        """Where a plan is saved without --out."""
        return self.path / "plan.jsonl"

    @property
    def sightings_path(self) -> Path:
        """The file of the private tags that documents have been seen with."""
        return self.path / "private.jsonl"

    def kept(self) -> list[Path]:
        """The files and folders in it that would be a loss. A mere `plan` leaves none."""
        entries = sorted(self.path.iterdir()) if self.path.is_dir() else []
        return [each for each in entries if not self._is_passing(each)]

    def _is_passing(self, entry: Path) -> bool:
        if entry == self.database_path:
            return self._database_is_empty()
        return entry.name in _PASSING_FILES or entry.match(".*.tmp")

    def _database_is_empty(self) -> bool:
        """Looks without a lock or a write, as a read-only checkout needs. In doubt it is not."""
        log = self.path / "state.db-wal"
        if log.exists() and log.stat().st_size:
            return False
        address = f"{self.database_path.absolute().as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(address, uri=True)) as sql:
                query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'extracts'"
                tables = [name for (name,) in sql.execute(query).fetchall()]
                return bool(tables) and not any(
                    sql.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in tables
                )
        except sqlite3.Error:
            return False

    def make(self) -> None:
        """Make the folder, and state/ above it, for their owner alone."""
        make_private_folder(self.path.parent)
        self.path.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the target's lock, or raise Incomplete if another run has it.

        The operating system drops the lock with the process, so a kill leaves none behind.
        """
        self.make()
        lock = FileLock(self.path / "lock")
        try:
            # Long enough to outlast another process's `is_busy`.
            lock.acquire(timeout=0.3)
        except Timeout:
            raise Incomplete(
                f"another tagctl run is working on this target and holds the lock in "
                f"{display_path(self.path)}. Run again when it has finished."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def locked(self) -> Iterator[State]:
        """Take the lock and open the state for writing, creating it on the first run."""
        with self.lock():
            remove_drafts(self.cursor_path)
            if not self.has_database():
                Database.create(self.database_path)
            make_private_file(self.database_path)
            with self.unlocked() as state:
                yield state

    @contextmanager
    def unlocked(self) -> Iterator[State]:
        """Open the state for reading. Where no run has been, it is empty and no file is made."""
        load_cursor(self.cursor_path)  # Only to raise if it is corrupt.
        with closing(Database(self.database_path if self.has_database() else None)) as database:
            yield State(database)

    def is_busy(self) -> bool:
        """Return whether a run holds the lock now."""
        if not self.path.exists():
            return False
        try:
            with FileLock(self.path / "lock", timeout=0):
                return False
        except Timeout:
            return True

    @property
    def database_path(self) -> Path:
        """The file with the verdicts, the failures and the journal."""
        return self.path / "state.db"

    def has_database(self) -> bool:
        """Return whether state.db exists. Raises if it is gone though a sweep has run."""
        if self.database_path.exists():
            return True
        if self.cursor_path.exists():
            raise damaged(self.database_path, "it is missing, though a sweep has run")
        return False
