"""Reading a corpus by streaming it, and writing it by replacing it whole."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tagctl.errors import Incomplete, InputError
from tagctl.files import UnreadableFile, replacing, shown
from tagctl.gate import Permit
from tagctl.jsonlines import Line, LineFile
from tagctl.policy.document import Document
from tagctl.stores.interface import Content, Edit, Reader, Writer, require_file
from tagctl.stores.jsonl.rows import read_row, with_tags

Stamp = tuple[int, int, int]


class JsonlReader(Reader):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: tuple[Stamp | None, dict[str, tuple[int, int]]] = (None, {})
        self._indexing = threading.Lock()

    def confirm(self) -> None:
        require_file(self._path)

    def documents(self) -> Iterator[Document]:
        self.confirm()
        with _opened(self._path) as (file, stamp):
            yield from self._scan(file, stamp)

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {found.document.id: found.document for found in self._fetch(ids)}

    def content(self, document_id: str) -> Content | None:
        found = list(self._fetch([document_id]))
        return found[0] if found else None

    def close(self) -> None:
        self._index = (None, {})

    def _scan(self, file: LineFile, stamp: Stamp) -> Iterator[Document]:
        places: dict[str, tuple[int, int]] = {}
        for line, row in file.rows():
            document = read_row(file, line, row).document
            if document.id in places:
                first = places[document.id][0]
                problem = f'id "{document.id}" is already on line {first}. Give each row its own.'
                raise UnreadableFile(self._path, problem, line.number)
            places[document.id] = (line.number, line.offset)
            yield document
        self._index = (stamp, places)

    def _fetch(self, ids: Collection[str]) -> Iterator[Content]:
        with _opened(self._path) as (file, stamp):
            with self._indexing:
                if self._index[0] != stamp:
                    for _ in self._scan(file, stamp):
                        pass
                places = self._index[1]
            for document_id in (wanted for wanted in ids if wanted in places):
                line = file.line_at(*places[document_id])
                found = read_row(file, line, file.parse(line) or {})
                if found.document.id != document_id:
                    raise _changed(self._path)
                yield found


class JsonlWriter(Writer):
    # Every write copies the whole file, so take as many edits as memory comfortably holds.
    group_size = 50_000

    def __init__(self, path: Path, permit: Permit) -> None:
        super().__init__(permit)
        self._path = path
        # Replacing a file needs only its folder's permission, which would defeat a read-only file.
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{shown(path)} is read-only. Make it writable to change its tags.")

    def _write(self, edits: Sequence[Edit]) -> set[str]:
        waiting = {edit.seen.id: edit for edit in edits}
        with replacing(self._path) as draft:
            with _opened(self._path) as (file, stamp):
                draft.write(file.mark)
                for line in file.lines():
                    raw = _edited(file, line, waiting) if waiting else line.raw
                    is_utf8 = file.encoding == "utf-8"
                    draft.write(raw if is_utf8 else raw.decode().encode(file.encoding))
            # Sync first, so that little time is left between the last look and the rename.
            draft.flush()
            os.fsync(draft.fileno())
            if _stamp(self._path.stat()) != stamp:
                raise _changed(self._path)
        return set(waiting)

    def close(self) -> None:
        """Nothing stays open between writes."""


def _edited(file: LineFile, line: Line, waiting: dict[str, Edit]) -> bytes:
    """The line with its edit made and struck off, unless it has none or has moved."""
    row = file.parse(line)
    if row is None:
        return line.raw
    document = read_row(file, line, row).document
    edit = waiting.get(document.id)
    if edit is None or edit.seen != document:
        return line.raw
    del waiting[document.id]
    return with_tags(line.raw.decode(), row, edit.tags).encode()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[LineFile, Stamp]]:
    with path.open("rb") as stream:
        stamp = _stamp(os.fstat(stream.fileno()))
        yield LineFile(stream, path), stamp


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _changed(path: Path) -> Incomplete:
    return Incomplete(f"another program is writing {shown(path)}, so it was left alone. Run again.")
