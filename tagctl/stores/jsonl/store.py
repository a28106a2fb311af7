"""Reading a corpus by streaming it, and writing it by replacing it whole."""

import os
import threading
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, starmap
from operator import attrgetter, eq
from pathlib import Path

from tagctl.errors import Incomplete, InputError
from tagctl.files import UnreadableFile, remove_drafts, replacing, shown
from tagctl.gate import Permit
from tagctl.jsonlines import Line, LineFile
from tagctl.policy.document import Document
from tagctl.spool import Spool
from tagctl.stores.interface import Content, Edit, Reader, Writer, require_file
from tagctl.stores.jsonl.rows import id_of, read_row, with_tags

Stamp = tuple[int, int, int]


@dataclass(slots=True)
class _Place:
    id: str
    number: int
    offset: int


@dataclass(frozen=True)
class _Index:
    stamp: Stamp
    places: Spool[_Place]
    decoded: LineFile | None
    """A file that is not UTF-8 is held in memory, or each read would decode all of it."""


def _index(file: LineFile, stamp: Stamp) -> _Index:
    rows = (_Place(id_of(file, line, row), line.number, line.offset) for line, row in file.rows())
    places = Spool(_Place, attrgetter("id"), rows)
    if repeat := places.first_repeat():
        first, second = repeat
        problem = f'id "{first.id}" is already on line {first.number}. Give each row its own.'
        raise UnreadableFile(file.path, problem, second.number)
    return _Index(stamp, places, None if file.encoding == "utf-8" else file)


class JsonlReader(Reader):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: _Index | None = None
        self._fetching = threading.Lock()

    def confirm(self) -> None:
        require_file(self._path)

    def documents(self) -> Iterator[Document]:
        self.confirm()
        hashes = array("q")
        with _opened(self._path) as (file, stamp):
            for line, row in file.rows():
                document = read_row(file, line, row)[0]
                hashes.append(hash(document.id))
                yield document
            # Hashes are far cheaper than the index, which tells a repeated id from a coincidence.
            if any(starmap(eq, pairwise(sorted(hashes)))):
                _index(file, stamp)

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {found.document.id: found.document for found in self._fetch(ids)}

    def content(self, document_id: str) -> Content | None:
        return next(iter(self._fetch([document_id])), None)

    def close(self) -> None:
        self._index = None

    def _fetch(self, ids: Collection[str]) -> list[Content]:
        found = []
        with self._fetching, self._path.open("rb") as stream:
            index, stamp = self._index, _stamp(os.fstat(stream.fileno()))
            if index is None or index.stamp != stamp:
                index = self._index = _index(LineFile(stream, self._path), stamp)
            file = index.decoded or LineFile(stream, self._path)
            for place in filter(None, map(index.places.find, ids)):
                line = file.line_at(place.number, place.offset)
                found.append(Content(*read_row(file, line, file.parse(line) or {})))
                if found[-1].document.id != place.id:
                    raise _changed(self._path)
        return found


@dataclass(slots=True)
class _LineEdit:
    number: int
    id: str
    seen: tuple[tuple[str, ...], str]
    """The row's tags and its text's hash."""
    tags: tuple[str, ...]


class JsonlWriter(Writer):
    replaces_a_file = True

    def __init__(self, path: Path, permit: Permit) -> None:
        super().__init__(permit)
        self._path = path
        # Replacing a file needs only its folder's permission, which would defeat a read-only file.
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{shown(path)} is read-only. Make it writable to change its tags.")
        remove_drafts(path)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        placed = (
            _LineEdit(e.seen.line or 0, e.seen.id, (e.seen.tags, e.seen.content_hash), e.tags)
            for e in edits
        )
        waiting = Spool(_LineEdit, lambda edit: f"{edit.number:012}", placed).sorted()
        moved: set[str] = set()
        with replacing(self._path) as draft:
            with _opened(self._path) as (file, stamp):
                draft.write(file.mark)
                is_utf8 = file.encoding == "utf-8"
                for raw in _edited_lines(file, waiting, moved):
                    draft.write(raw if is_utf8 else raw.decode().encode(file.encoding))
            # Sync first, so that little time is left between the last look and the rename.
            draft.flush()
            os.fsync(draft.fileno())
            if _stamp(self._path.stat()) != stamp:
                raise _changed(self._path)
        return moved

    def close(self) -> None:
        """Nothing stays open between writes."""


def _edited_lines(file: LineFile, edits: Iterator[_LineEdit], moved: set[str]) -> Iterator[bytes]:
    """Only a line with an edit is parsed. An edit whose row is not as it was seen joins `moved`."""
    edit = next(edits, None)
    for line in file.lines():
        raw = None
        while edit and edit.number <= line.number:
            if made := _edited(file, line, edit):
                raw = made
            else:
                moved.add(edit.id)
            edit = next(edits, None)
        yield raw or line.raw
    moved.update(each.id for each in (edit, *edits) if each)


def _edited(file: LineFile, line: Line, edit: _LineEdit) -> bytes | None:
    row = file.parse(line)
    if row is None:
        return None
    document = read_row(file, line, row)[0]
    if document.id != edit.id or (document.tags, document.content_hash) != edit.seen:
        return None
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
