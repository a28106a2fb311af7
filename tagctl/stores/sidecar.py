"""Tags for a store that has no place for them, kept in a file beside the registry.

It is the user's data: outside state/, and outside the workspace, where it could reach a prompt.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.gate import Permit
from tagctl.policy.document import Document, Notice
from tagctl.reconcile.recheck import CHANGED_SINCE_TAGGED
from tagctl.stores.interface import Content, Edit, LeftOut, Reader, Writer
from tagctl.util.files import UnreadableFile, remove_drafts, write_atomically
from tagctl.util.jsonlines import load_records


class _Row(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    tags: tuple[str, ...]
    hash: str | None = None
    """Of the text when it was tagged."""
    version: Literal[1] = 1


def _load(path: Path) -> dict[str, _Row]:
    rows: dict[str, _Row] = {}
    for line, row in load_records(_Row, path):
        if rows.setdefault(row.id, row) is not row:
            raise UnreadableFile(path, f'"{row.id}" is given twice. Keep one.', line)
    return rows


class SidecarReader(Reader):
    """Reads another reader's documents, with the tags that the sidecar has for them."""

    def __init__(self, store: Reader, path: Path) -> None:
        self._store = store
        self.path = path
        self.keeps_times = store.keeps_times
        self._cache: tuple[bytes, dict[str, _Row]] = (b"", {})

    def confirm(self) -> None:
        self._store.confirm()

    def documents(self) -> Iterator[Document]:
        rows = self._rows()
        return (_tagged(document, rows) for document in self._store.documents())

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        rows = self._rows()
        return {id: _tagged(document, rows) for id, document in self._store.read(set(ids)).items()}

    def content(self, document_id: str) -> Content | None:
        content = self._store.content(document_id)
        return content and replace(content, document=_tagged(content.document, self._rows()))

    def close(self) -> None:
        self._store.close()

    def left_out(self) -> Iterable[LeftOut]:
        return self._store.left_out()

    def _rows(self) -> dict[str, _Row]:
        raw = self.path.read_bytes() if self.path.exists() else b""
        if raw != self._cache[0]:
            self._cache = (raw, _load(self.path))
        return self._cache[1]


def _tagged(document: Document, rows: dict[str, _Row]) -> Document:
    row = rows.get(document.id)
    if row is None:
        return document
    changed = row.tags and document.readable and row.hash not in (None, document.content_hash)
    notices = (
        [Notice(CHANGED_SINCE_TAGGED, "its text has changed since it was tagged")]
        if changed
        else []
    )
    return replace(document, tags=row.tags, notices=(*document.notices, *notices))


class SidecarWriter(Writer):
    """Writes tags to the sidecar. The store itself is never touched."""

    replaces_a_file = True

    def __init__(self, reader: SidecarReader, permit: Permit) -> None:
        super().__init__(permit)
        self._reader = reader
        remove_drafts(reader.path)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        edits = list(edits)
        live = self._reader.read([edit.seen.id for edit in edits])
        # The rows of documents that are gone are kept: a file may only be away for a while.
        rows, moved = _load(self._reader.path), set()
        for edit in edits:
            seen, now = edit.seen, live.get(edit.seen.id)
            if now is None or (now.tags, now.content_hash) != (seen.tags, seen.content_hash):
                moved.add(seen.id)
            else:
                row = rows.get(seen.id) or _Row(id=seen.id, tags=())
                # A rename says nothing of the text, so only a write that just adds renews the hash.
                renews = not row.tags or set(row.tags) < set(edit.tags)
                update = {"tags": edit.tags, "hash": seen.content_hash if renews else row.hash}
                rows[seen.id] = row.model_copy(update=update)
        lines = (
            json.dumps(rows[id].model_dump(), ensure_ascii=False) + "\n" for id in sorted(rows)
        )
        write_atomically(self._reader.path, "".join(lines).encode())
        return moved

    def close(self) -> None:
        self._reader.close()
