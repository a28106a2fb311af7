"""state/servers.jsonl: the servers that this deployment has met, and who named each."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tagctl.records import load_records


class Meeting(BaseModel):
    server: str
    named_by: Literal["operator", "plan"]
    version: Literal[1] = 1


def load_meetings(path: Path) -> list[Meeting]:
    return [meeting for _, meeting in load_records(Meeting, path)]


def record_meeting(path: Path, meeting: Meeting) -> None:
    """Appended, since runs on other targets hold other locks."""
    if meeting not in load_meetings(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            # The line end comes first too, in case an editor or a full disk left none.
            stream.write(f"\n{meeting.model_dump_json()}\n".encode())
