"""The Hippocampus store. Two of its layers go into prompts whole, so no tag is put in a file."""

import re
from pathlib import PurePosixPath

from tagctl.policy.document import Document
from tagctl.stores.interface import Content
from tagctl.stores.notes.folder import FolderReader, Note, text_and_hash

_LAYERS = {"HIPPOCAMPUS.md": "hippocampus", "MEMORY.md": "memory"}


class HippocampusReader(FolderReader):
    """Reads a workspace's three layers: HIPPOCAMPUS.md, MEMORY.md and the daily notes."""

    elsewhere = "outside Hippocampus's layers, for a markdown: target to read"

    def holds(self, path: PurePosixPath, is_folder: bool) -> bool:
        # No deeper: memory/omg/ belongs to OMG.
        if is_folder:
            return str(path) == "memory"
        return str(path) in _LAYERS or bool(re.match(r"memory/\d{4}-\d\d-\d\d", str(path)))

    def interpret(self, note: Note) -> Content:
        text, content_hash = text_and_hash(note.text)
        date = note.date_in_name
        metadata = {"layer": _LAYERS.get(note.id, "daily")}
        if date:
            metadata["date"] = date.date().isoformat()
        document = Document(
            id=note.id,
            tags=(),
            content_hash=content_hash,
            has_text=text is not None,
            metadata=metadata,
            updated=note.modified,
            date=date or note.modified,
        )
        return Content(document, text)
