"""state/servers.jsonl: the servers that this deployment has met, and who named each."""

from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

from tagctl.util.jsonlines import load_records, save_records


class Meeting(BaseModel):
    """A record that a server was used, and whether the operator or only a plan named it."""

    model_config = ConfigDict(frozen=True)

    server: str
    named_by: Literal["operator", "plan"]
    version: Literal[1] = 1


def load_meetings(path: Path) -> list[Meeting]:
    """Read every record in the file."""
    return [meeting for _, meeting in load_records(Meeting, path)]


def record_meeting(path: Path, meeting: Meeting) -> None:
    """Add a record to the file, unless it is already there."""
    if meeting not in load_meetings(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # A lock of its own, since runs on other targets hold other locks.
        with FileLock(path.with_suffix(".lock")):
            save_records(path, dict.fromkeys([*load_meetings(path), meeting]))
