"""The pages that `ingest` or a revert replaced. They are private memory, for the owner's eyes."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from tagctl.errors import InputError
from tagctl.util.files import display_path, write_atomically


class SavedPage(BaseModel):
    """A document as it was before a run replaced or deleted it."""

    id: str
    text: str
    fields: dict[str, Any]
    version: Literal[1] = 1


class PageArchive:
    """The `pages` folder in a target's state, with a file for each run and document."""

    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / "pages"

    def save(self, run: int, page: SavedPage) -> None:
        """Save a page durably, in a file that only its owner can read."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        path = self._path(run, page.id)
        path.touch(mode=0o600)  # The draft takes its mode before it has any text.
        write_atomically(path, json.dumps(page.model_dump()).encode())

    def copy(self, document_id: str, run: int, to_run: int) -> None:
        """Give another run the page that one saved, unless its owner has deleted it."""
        if self._path(run, document_id).exists():
            self.save(to_run, self.load(run, document_id))

    def load(self, run: int, document_id: str) -> SavedPage:
        """The page that a run replaced. Raises InputError if its file is gone or damaged."""
        path = self._path(run, document_id)
        try:
            return SavedPage.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            raise InputError(
                f'the text that run {run} replaced in "{document_id}" was saved in '
                f"{display_path(path)}, which is gone or damaged."
            ) from None

    def _path(self, run: int, document_id: str) -> Path:
        return self.folder / f"{run}-{hashlib.sha256(document_id.encode()).hexdigest()[:16]}.json"
