"""RagZoom's SQLite database, opened read-only. Its write-ahead log often holds all of the data."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tagctl.errors import Incomplete, InputError
from tagctl.policy.document import Document
from tagctl.stores.interface import Content, Reader, require_file
from tagctl.util.files import display_path
from tagctl.util.times import parse_time

# Summaries are rebuilt in the background, so only the leaves say whether the text has changed.
_DOCUMENTS = """
SELECT d.id, d.file_path, d.indexed_at, max(n.time_end),
       count(n.id), max(n.span_end), min(n.id), max(n.id), total(length(n.text))
FROM documents d LEFT JOIN tree_nodes n ON n.document_id = d.id AND n.height = 0
{where} GROUP BY d.id ORDER BY d.id
"""
# A document is a forest. Its roots, in order, cover all of it.
_ROOTS = (
    "SELECT text FROM tree_nodes WHERE document_id = ? AND parent_id IS NULL ORDER BY span_start"
)


class RagZoomReader(Reader):
    """Reads RagZoom's documents. They come with no tags, which are kept in a sidecar."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def confirm(self) -> None:
        with self._connect() as database:
            database.execute(_ROOTS, ("",))

    def documents(self) -> Iterator[Document]:
        with self._connect() as database:
            return map(_document, database.execute(_DOCUMENTS.format(where="")).fetchall())

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {each.id: each for each in self.documents() if each.id in ids}

    def content(self, document_id: str) -> Content | None:
        with self._connect() as database:
            database.execute("BEGIN")
            row = database.execute(
                _DOCUMENTS.format(where="WHERE d.id = ?"), (document_id,)
            ).fetchone()
            roots = database.execute(_ROOTS, (document_id,)).fetchall()
        text = "\n".join(str(root) for (root,) in roots).strip()
        return Content(_document(row), text or None) if row else None

    def close(self) -> None:
        """Do nothing: no connection stays open, so RagZoom's checkpoints are never held up."""

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        require_file(self._path)
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as database:
                database.text_factory = lambda raw: raw.decode(errors="replace")
                yield database
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise Incomplete(f"{display_path(self._path)} is locked. Run again.") from None
            problem = f"cannot be read as a RagZoom database ({error}). Name its data/sqlite.db."
            raise InputError(f"{display_path(self._path)} {problem}") from None


def _document(row: tuple[Any, ...]) -> Document:
    """Make a Document of one row of `_DOCUMENTS`."""
    document_id, file_path, indexed_at, last_time, *leaf_summary = row
    text_length = leaf_summary[-1]
    has_time = isinstance(last_time, int | float) and 0 < last_time < 1e11
    return Document(
        id=str(document_id),
        tags=(),
        content_hash=hashlib.sha256(repr([document_id, *leaf_summary]).encode()).hexdigest(),
        has_text=bool(text_length),
        metadata={"file_path": file_path} if file_path else {},
        date=datetime.fromtimestamp(last_time, UTC) if has_time else parse_time(indexed_at),
    )
