"""state/servers.jsonl: the servers that this deployment has met, and who named each."""

from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

from tagctl.util.jsonlines import load_records, save_records


class Meeting(BaseModel):
    model_config = ConfigDict(frozen=True)

    server: str
    named_by: Literal["operator", "plan"]
    version: Literal[1] = 1


def load_meetings(path: Path) -> list[Meeting]:
    return [meeting for _, meeting in load_records(Meeting, path)]


def record_meeting(path: Path, meeting: Meeting) -> None:
    """It has a lock of its own, since runs on other targets hold other locks."""
    if meeting not in load_meetings(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            save_records(path, dict.fromkeys([*load_meetings(path), meeting]))
