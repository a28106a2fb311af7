"""state/servers.jsonl: the servers that the operator has named, and how."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from tagctl.errors import Incomplete
from tagctl.util.files import display_path
from tagctl.util.jsonlines import load_records, save_records
from tagctl.util.private import make_private_folder

# A run holds the lock for one small write, unless it is suspended.
LOCK_WAIT_SECONDS = 5


class Meeting(BaseModel):
    """A record that a server was used, and what named it."""

    model_config = ConfigDict(frozen=True)

    server: str
    named_by: Literal["operator", "variable", "plan"]
    """The variable is HINDSIGHT_API_URL. A plan's line, which version 1 may have, earns nothing."""
    version: Literal[1, 2] = 1


def load_meetings(path: Path) -> list[Meeting]:
    """Read every record in the file."""
    return [meeting for _, meeting in load_records(Meeting, path)]


def record_meeting(path: Path, meeting: Meeting) -> None:
    """Add a record to the file, unless it is already there."""
    if meeting in load_meetings(path):
        return
    with shared_file_lock(path.with_suffix(".lock")):
        save_records(path, dict.fromkeys([*load_meetings(path), meeting]))


@contextmanager
def shared_file_lock(lock: Path) -> Iterator[None]:
    """Hold the lock of a file that all targets share, since each run holds only its target's."""
    make_private_folder(lock.parent)
    try:
        with FileLock(lock, timeout=LOCK_WAIT_SECONDS):
            yield
    except Timeout:
        raise Incomplete(
            f"another tagctl run holds {display_path(lock)}, and may be suspended. "
            "Run again when it has finished."
        ) from None
