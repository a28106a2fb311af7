"""A JSON Lines file with rows of id, text and tags: read by streaming, replaced whole."""

import os
import threading
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

from tagctl.errors import Incomplete, InputError
from tagctl.gate import Permit
from tagctl.policy.document import Document
from tagctl.stores.interface import Content, Edit, Reader, Writer, require_file
from tagctl.stores.jsonl.rows import id_of, read_row, tags_path
from tagctl.stores.jsonl.splice import as_written, restored, with_tags
from tagctl.stores.tag_edit import TagEdit
from tagctl.targets import RowKeys
from tagctl.util.files import (
    UnreadableFile,
    display_path,
    encode_like,
    remove_drafts,
    replacing,
    why_not_replaceable,
)
from tagctl.util.jsonlines import Line, LineFile
from tagctl.util.spool import Spool

FileVersion = tuple[int, int, int]
"""A file's inode, size and time of last change, which together show that it was written."""


@dataclass(slots=True)
class _RowPosition:
    """Where the row with an id stands in the file."""

    id: str
    number: int
    offset: int


@dataclass(frozen=True)
class _Index:
    """The position of every row, in one version of the file."""

    version: FileVersion
    positions: Spool[_RowPosition]
    decoded: LineFile | None
    """A file that is not UTF-8 is held in memory, or each read would decode all of it."""


def _build_index(file: LineFile, keys: RowKeys, version: FileVersion) -> _Index:
    """Find every row's position, and raise UnreadableFile if an id repeats."""
    rows = (
        _RowPosition(id_of(file, line, row, keys), line.number, line.offset)
        for line, row in file.rows()
    )
    positions = Spool(_RowPosition, attrgetter("id"), rows)
    if repeat := positions.first_repeat():
        first, second = repeat
        problem = f'id "{first.id}" is already on line {first.number}. Give each row its own.'
        raise UnreadableFile(file.path, problem, second.number)
    return _Index(version, positions, file if file.is_in_memory else None)


class JsonlReader(Reader):
    """Reads a JSONL file: a listing streams it, and a read by id goes through an index."""

    def __init__(self, path: Path, keys: RowKeys) -> None:
        self._path = path
        self._keys = keys
        self._index: _Index | None = None
        self._fetching = threading.Lock()

    def confirm(self) -> None:
        require_file(self._path)

    def documents(self) -> Iterator[Document]:
        self.confirm()
        hashes = array("q")
        with _open_lines(self._path) as (file, version):
            for line, row in file.rows():
                document = read_row(file, line, row, self._keys)[0]
                hashes.append(hash(document.id))
                yield document
            # Hashes are far cheaper than the index, which tells a repeated id from a coincidence.
            if any(first == second for first, second in pairwise(sorted(hashes))):
                _build_index(file, self._keys, version)

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {found.document.id: found.document for found in self._fetch(ids)}

    def content(self, document_id: str) -> Content | None:
        return next(iter(self._fetch([document_id])), None)

    def close(self) -> None:
        self._index = None

    def caution(self) -> str | None:
        cause = why_not_replaceable(self._path) or _why_held_open(self._path)
        return f"The file will be left alone: {cause}." if cause else None

    def _fetch(self, ids: Collection[str]) -> list[Content]:
        found = []
        with self._fetching, self._path.open("rb") as stream:
            index, version = self._index, _file_version(os.fstat(stream.fileno()))
            if index is None or index.version != version:
                index = self._index = _build_index(
                    LineFile(stream, self._path), self._keys, version
                )
            file = index.decoded or LineFile(stream, self._path)
            for position in filter(None, map(index.positions.find, ids)):
                line = file.line_at(position.number, position.offset)
                row = file.parse(line) or {}
                document, text = read_row(file, line, row, self._keys)
                if document.id != position.id:
                    raise _concurrent_write_error(self._path)
                written = as_written(line.raw.decode(), tags_path(row, self._keys))
                found.append(Content(replace(document, as_written=written), text))
        return found


@dataclass(slots=True)
class _LineEdit:
    """The new tags for one line, and what its row must still be for them to be written."""

    number: int
    id: str
    seen: tuple[tuple[str, ...], str]
    """The row's tags and its text's hash."""
    tags: tuple[str, ...]
    as_written: str | None


class JsonlWriter(Writer):
    """Changes tags by writing a new copy of the file, in which no other byte differs."""

    replaces_a_file = True

    def __init__(self, path: Path, keys: RowKeys, permit: Permit) -> None:
        super().__init__(permit)
        self._path = path
        self._keys = keys
        if path.exists() and (cause := why_not_replaceable(path)):
            raise InputError(f"{display_path(path)} was left alone: {cause}.")
        remove_drafts(path)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        placed = map(_line_edit, edits)
        waiting = Spool(_LineEdit, lambda edit: f"{edit.number:012}", placed).sorted()
        moved: set[str] = set()
        version = _file_version(self._path.stat())

        def require_no_other_writer() -> None:
            if cause := _why_held_open(self._path):
                raise Incomplete(f"the file was left alone: {cause}")
            if _file_version(self._path.stat()) != version:
                raise _concurrent_write_error(self._path)

        with (
            replacing(self._path, require_no_other_writer) as draft,
            _open_lines(self._path) as (file, _),
        ):
            lines = _edited_lines(file, self._keys, waiting, moved)
            draft.writelines(encode_like(file.head, lines))
        return moved

    def close(self) -> None:
        """Nothing stays open between writes."""


def _line_edit(edit: Edit) -> _LineEdit:
    seen = edit.seen
    add = [tag for tag in edit.tags if tag not in seen.tags]
    tags = TagEdit(add, set(seen.tags) - set(edit.tags), edit.places).applied_to(seen.tags)
    return _LineEdit(seen.line or 0, seen.id, (seen.tags, seen.content_hash), tags, edit.as_written)


def _edited_lines(
    file: LineFile, keys: RowKeys, edits: Iterator[_LineEdit], moved: set[str]
) -> Iterator[str]:
    """Yield every line with its edit made, and add to `moved` each id whose row has changed."""
    edit = next(edits, None)
    for line in file.lines():
        text = line.raw.decode(errors="surrogateescape")
        while edit and edit.number <= line.number:
            if edited := _apply_edit(file, keys, line, edit):
                text = edited
            else:
                moved.add(edit.id)
            edit = next(edits, None)
        yield text
    # The file has become shorter than these edits expect.
    if edit:
        moved.add(edit.id)
    moved.update(each.id for each in edits)


def _apply_edit(file: LineFile, keys: RowKeys, line: Line, edit: _LineEdit) -> str | None:
    """Return the line with its new tags, or None if its row is no longer as it was seen."""
    row = file.parse(line)
    if row is None:
        return None
    document = read_row(file, line, row, keys)[0]
    if document.id != edit.id or (document.tags, document.content_hash) != edit.seen:
        return None
    text, path = line.raw.decode(), tags_path(row, keys)
    earlier = edit.as_written and restored(text, path, edit.as_written, edit.tags)
    return earlier or with_tags(text, path, edit.tags)


@contextmanager
def _open_lines(path: Path) -> Iterator[tuple[LineFile, FileVersion]]:
    with path.open("rb") as stream:
        version = _file_version(os.fstat(stream.fileno()))
        yield LineFile(stream, path), version


def _file_version(status: os.stat_result) -> FileVersion:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _concurrent_write_error(path: Path) -> Incomplete:
    return Incomplete(
        f"another program is writing {display_path(path)}, so it was left alone. Run again."
    )


def _why_held_open(path: Path) -> str | None:
    """Name a process that has the file open for writing, among those that this user may see."""
    import psutil

    for process in psutil.process_iter(["name", "open_files"]):
        # Only Linux tells the mode, and tagctl itself may be reading the file.
        unknown = "r" if process.pid == os.getpid() else "w"
        for file in process.info["open_files"] or ():
            if file.path == str(path) and getattr(file, "mode", unknown) != "r":
                return (
                    f"{process.info['name']} (process {process.pid}) has {display_path(path)} "
                    "open, and what it appended after a rewrite would be lost. Stop it first"
                )
    return None
