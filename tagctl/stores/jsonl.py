"""A JSON Lines file with rows of `id`, `text` and `tags`: read by streaming, replaced whole."""

import hashlib
import json
import os
import re
import threading
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

from tagctl.errors import Incomplete, InputError
from tagctl.gate import Permit
from tagctl.policy.document import Document
from tagctl.stores.interface import Content, Edit, Reader, Writer, require_file
from tagctl.util.files import UnreadableFile, display_path, encode_like, remove_drafts, replacing
from tagctl.util.jsonlines import Line, LineFile, actual_key, is_text
from tagctl.util.spool import Spool
from tagctl.util.times import parse_time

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


def _build_index(file: LineFile, version: FileVersion) -> _Index:
    """Find every row's position, and raise UnreadableFile if an id repeats."""
    rows = (
        _RowPosition(id_of(file, line, row), line.number, line.offset) for line, row in file.rows()
    )
    positions = Spool(_RowPosition, attrgetter("id"), rows)
    if repeat := positions.first_repeat():
        first, second = repeat
        problem = f'id "{first.id}" is already on line {first.number}. Give each row its own.'
        raise UnreadableFile(file.path, problem, second.number)
    return _Index(version, positions, file if file.is_in_memory else None)


class JsonlReader(Reader):
    """Reads a JSONL file: a listing streams it, and a read by id goes through an index."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: _Index | None = None
        self._fetching = threading.Lock()

    def confirm(self) -> None:
        require_file(self._path)

    def documents(self) -> Iterator[Document]:
        self.confirm()
        hashes = array("q")
        with _open_lines(self._path) as (file, version):
            for line, row in file.rows():
                document = read_row(file, line, row)[0]
                hashes.append(hash(document.id))
                yield document
            # Hashes are far cheaper than the index, which tells a repeated id from a coincidence.
            if any(first == second for first, second in pairwise(sorted(hashes))):
                _build_index(file, version)

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {found.document.id: found.document for found in self._fetch(ids)}

    def content(self, document_id: str) -> Content | None:
        return next(iter(self._fetch([document_id])), None)

    def close(self) -> None:
        self._index = None

    def _fetch(self, ids: Collection[str]) -> list[Content]:
        found = []
        with self._fetching, self._path.open("rb") as stream:
            index, version = self._index, _file_version(os.fstat(stream.fileno()))
            if index is None or index.version != version:
                index = self._index = _build_index(LineFile(stream, self._path), version)
            file = index.decoded or LineFile(stream, self._path)
            for position in filter(None, map(index.positions.find, ids)):
                line = file.line_at(position.number, position.offset)
                found.append(Content(*read_row(file, line, file.parse(line) or {})))
                if found[-1].document.id != position.id:
                    raise _concurrent_write_error(self._path)
        return found


@dataclass(slots=True)
class _LineEdit:
    """The new tags for one line, and what its row must still be for them to be written."""

    number: int
    id: str
    seen: tuple[tuple[str, ...], str]
    """The row's tags and its text's hash."""
    tags: tuple[str, ...]


class JsonlWriter(Writer):
    """Changes tags by writing a new copy of the file, in which no other byte differs."""

    replaces_a_file = True

    def __init__(self, path: Path, permit: Permit) -> None:
        super().__init__(permit)
        self._path = path
        # Replacing a file needs only its folder's permission, which would defeat a read-only file.
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(
                f"{display_path(path)} is read-only. Make it writable to change its tags."
            )
        remove_drafts(path)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        placed = (
            _LineEdit(e.seen.line or 0, e.seen.id, (e.seen.tags, e.seen.content_hash), e.tags)
            for e in edits
        )
        waiting = Spool(_LineEdit, lambda edit: f"{edit.number:012}", placed).sorted()
        moved: set[str] = set()
        with replacing(self._path) as draft:
            with _open_lines(self._path) as (file, version):
                draft.writelines(encode_like(file.head, _edited_lines(file, waiting, moved)))
            # Sync first, so that little time is left between the last look and the rename.
            draft.flush()
            os.fsync(draft.fileno())
            if _file_version(self._path.stat()) != version:
                raise _concurrent_write_error(self._path)
        return moved

    def close(self) -> None:
        """Nothing stays open between writes."""


def _edited_lines(file: LineFile, edits: Iterator[_LineEdit], moved: set[str]) -> Iterator[str]:
    """Yield every line with its edit made, and add to `moved` each id whose row has changed."""
    edit = next(edits, None)
    for line in file.lines():
        text = line.raw.decode(errors="surrogateescape")
        while edit and edit.number <= line.number:
            if edited := _apply_edit(file, line, edit):
                text = edited
            else:
                moved.add(edit.id)
            edit = next(edits, None)
        yield text
    # The file has become shorter than these edits expect.
    if edit:
        moved.add(edit.id)
    moved.update(each.id for each in edits)


def _apply_edit(file: LineFile, line: Line, edit: _LineEdit) -> str | None:
    """Return the line with its new tags, or None if its row is no longer as it was seen."""
    row = file.parse(line)
    if row is None:
        return None
    document = read_row(file, line, row)[0]
    if document.id != edit.id or (document.tags, document.content_hash) != edit.seen:
        return None
    return with_tags(line.raw.decode(), row, edit.tags)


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


_DECODER = json.JSONDecoder()
_BETWEEN_TOKENS = re.compile(r"[\s:,]*")


def read_row(file: LineFile, line: Line, row: dict[str, Any]) -> tuple[Document, str | None]:
    """Turn a row into a document, and its text if it has any."""
    document_id = id_of(file, line, row)
    text, tags, metadata = map(row.get, _actual_keys(tuple(row)))
    if text is not None and not isinstance(text, str):
        raise UnreadableFile(file.path, '"text" must be a string or null.', line.number)
    if tags is not None and not _is_text_list(tags):
        problem = '"tags" must be a list of strings, such as ["scope:global"].'
        raise UnreadableFile(file.path, problem, line.number)
    metadata = metadata if isinstance(metadata, dict) else {}
    date = row.get("created_at") or row.get("date") or metadata.get("date")
    has_text = bool(text and not text.isspace())
    document = Document(
        document_id,
        tuple(tags or ()),
        hashlib.sha256((text or "").encode("utf-8", "surrogatepass")).hexdigest(),
        has_text,
        metadata=metadata,
        date=parse_time(date) if date else None,
        line=line.number,
    )
    return document, text if has_text else None


@lru_cache(maxsize=256)
def _actual_keys(keys: tuple[str, ...]) -> list[str]:
    return [actual_key(keys, name) for name in ("text", "tags", "metadata")]


def _is_text_list(tags: Any) -> bool:
    try:
        return isinstance(tags, list) and is_text("".join(tags))
    except TypeError:
        return False


def id_of(file: LineFile, line: Line, row: dict[str, Any]) -> str:
    """Return a row's id as text, or raise UnreadableFile if it has no usable one."""
    given = row.get(actual_key(row, "id"))
    if type(given) is int or (given and is_text(given)):
        return str(given)
    problem = 'the row needs an "id" that is a string or a whole number, and not empty.'
    raise UnreadableFile(file.path, problem, line.number)


def with_tags(line: str, row: dict[str, Any], tags: tuple[str, ...]) -> str:
    """Return the line with its `tags` value replaced or added, and all else as it was."""
    key = actual_key(row, "tags")
    spans = _value_spans(line)
    first_value = min(start for start, _ in spans.values())
    space = " " if line[first_value - 1] == " " else ""
    encoded = json.dumps(tags, ensure_ascii=False, separators=(f",{space}", ":"))
    if key in spans:
        start, end = spans[key]
        return line[:start] + encoded + line[end:]
    end = max(end for _, end in spans.values())
    return f'{line[:end]},{space}"tags":{space}{encoded}{line[end:]}'


def _value_spans(line: str) -> dict[str, tuple[int, int]]:
    """Find where each top-level value stands in a line that is known to be one JSON object."""

    def next_token(position: int) -> int:
        gap = _BETWEEN_TOKENS.match(line, position)
        return gap.end() if gap else position

    spans = {}
    position = next_token(line.index("{") + 1)
    while line[position] != "}":
        key, position = _DECODER.raw_decode(line, position)
        start = next_token(position)
        _, end = _DECODER.raw_decode(line, start)
        spans[key] = (start, end)
        position = next_token(end)
    return spans
