"""cursor.json: a sweep's progress for people and monitors.

Work is resumed from the verdict cache and the store, by document, so no offset is kept here.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tagctl.state.database import now
from tagctl.util.files import UnreadableFile, read_text, write_atomically


class Cursor(BaseModel):
    """How far the latest sweep of a target has got."""

    version: Literal[1] = 1
    target: str
    run: int
    model: str
    total: int
    done: int = 0
    failed: int = 0
    written: int = 0
    last_document: str | None = None
    finished: bool = False
    updated: str = ""


def save_cursor(path: Path, cursor: Cursor) -> None:
    """Stamp the cursor with the time, and write it."""
    cursor.updated = now()
    write_atomically(path, f"{cursor.model_dump_json(indent=2)}\n".encode())


def load_cursor(path: Path) -> Cursor | None:
    """Read the cursor, or return None if no sweep has run. Raises if the file is corrupt."""
    if not path.exists():
        return None
    try:
        return Cursor.model_validate_json(read_text(path))
    except (ValidationError, UnreadableFile):
        problem = (
            "the file is corrupt, or from a newer tagctl. It only shows progress, "
            "so you can delete it and lose nothing."
        )
        raise UnreadableFile(path, problem) from None
