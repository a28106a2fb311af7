"""One target's folder under state/, and the lock that admits one run at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tagctl.errors import Incomplete
from tagctl.state.cursor import load_cursor
from tagctl.state.database import Database, damaged
from tagctl.state.journal import Journal
from tagctl.state.verdicts import FailureLog, VerdictCache
from tagctl.util.files import display_path, remove_drafts


class State:
    def __init__(self, database: Database) -> None:
        self.verdicts = VerdictCache(database)
        self.failures = FailureLog(database)
        self.journal = Journal(database)


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def cursor_path(self) -> Path:
        return self.path / "cursor.json"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The operating system drops the lock with the process, so a kill leaves none behind."""
        self.path.mkdir(parents=True, exist_ok=True)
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
        with self.lock():
            remove_drafts(self.cursor_path)
            if not self.has_database():
                Database.create(self._database_path)
            with self.unlocked() as state:
                yield state

    @contextmanager
    def unlocked(self) -> Iterator[State]:
        """For looking only. Empty, and left uncreated, where no run has been."""
        load_cursor(self.cursor_path)
        with closing(Database(self._database_path if self.has_database() else None)) as database:
            yield State(database)

    def is_busy(self) -> bool:
        if not self.path.exists():
            return False
        try:
            with FileLock(self.path / "lock", timeout=0):
                return False
        except Timeout:
            return True

    @property
    def _database_path(self) -> Path:
        return self.path / "state.db"

    def has_database(self) -> bool:
        if self._database_path.exists():
            return True
        if self.cursor_path.exists():
            raise damaged(self._database_path, "it is missing, though a sweep has run")
        return False
