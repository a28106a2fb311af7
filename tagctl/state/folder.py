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
    """What a target's database holds: the verdict cache, the failures and the journal."""

    def __init__(self, database: Database) -> None:
        self.verdicts = VerdictCache(database)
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

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the target's lock, or raise Incomplete if another run has it.

        The operating system drops the lock with the process, so a kill leaves none behind.
        """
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
        """Take the lock and open the state for writing, creating it on the first run."""
        with self.lock():
            remove_drafts(self.cursor_path)
            if not self.has_database():
                Database.create(self._database_path)
            with self.unlocked() as state:
                yield state

    @contextmanager
    def unlocked(self) -> Iterator[State]:
        """Open the state for reading. Where no run has been, it is empty and no file is made."""
        load_cursor(self.cursor_path)  # Only to raise if it is corrupt.
        with closing(Database(self._database_path if self.has_database() else None)) as database:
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
    def _database_path(self) -> Path:
        return self.path / "state.db"

    def has_database(self) -> bool:
        """Return whether state.db exists. Raises if it is gone though a sweep has run."""
        if self._database_path.exists():
            return True
        if self.cursor_path.exists():
            raise damaged(self._database_path, "it is missing, though a sweep has run")
        return False
