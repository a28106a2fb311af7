"""Read and write JSON Lines as people save it, as plain rows or as validated records."""

import codecs
import io
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from tagctl.util.files import MEGABYTE, UnreadableFile, decode, write_atomically
from tagctl.util.invisible import invisible_at
from tagctl.util.patterns import field_name
from tagctl.util.validation import explain, what_is_wrong

MAX_LINE_BYTES = 64 * MEGABYTE
MAX_DEPTH = 200
_TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels. Flatten or remove the line."


@dataclass(slots=True)
class Line:
    """One line of a file, with its number from 1 and the offset at which to read it again."""

    number: int
    offset: int
    raw: bytes
    """UTF-8, with its line end."""


class LineFile:
    """An open file seen as UTF-8 lines, whatever its encoding."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self.path = path
        stream.seek(0)
        self.head = stream.read(4)
        """The first bytes, which tell the encoding."""
        self.is_in_memory = not json.detect_encoding(self.head).startswith("utf-8")
        """UTF-8 is streamed. Anything else is converted whole, so that a line has an offset."""
        if self.is_in_memory:
            stream = io.BytesIO(decode(self.head + stream.read(), path).encode())
        self._stream = stream
        self._start = len(codecs.BOM_UTF8) if self.head.startswith(codecs.BOM_UTF8) else 0

    def lines(self) -> Iterator[Line]:
        """Yield every line from the start, blank ones included."""
        offset, number = self._stream.seek(self._start), 1
        while raw := self._stream.readline(MAX_LINE_BYTES + 1):
            if len(raw) > MAX_LINE_BYTES:
                problem = f"the line is over the limit of {MAX_LINE_BYTES // MEGABYTE} MB."
                raise UnreadableFile(self.path, problem, number)
            yield Line(number, offset, raw)
            offset, number = offset + len(raw), number + 1

    def line_at(self, number: int, offset: int) -> Line:
        """Read again a line whose number and offset `lines` gave."""
        self._stream.seek(offset)
        return Line(number, offset, self._stream.readline(MAX_LINE_BYTES))

    def rows(self) -> Iterator[tuple[Line, dict[str, Any]]]:
        """Yield each line that is not blank, with its JSON object."""
        for line in self.lines():
            if (row := self.parse(line)) is not None:
                yield line, row

    def parse(self, line: Line) -> dict[str, Any] | None:
        """Return the JSON object on a line, or None for a blank line."""
        # Joining files with `cat` leaves a byte-order mark at the start of a line.
        text = self._decode(line).lstrip("\ufeff")
        if not text or text.isspace():
            return None
        row = self._parse_json(text, line.number)
        if not isinstance(row, dict):
            problem = 'each line must be one JSON object, such as {"id": …}.'
            raise UnreadableFile(self.path, problem, line.number)
        # Counting brackets is far quicker than walking every row.
        if line.raw.count(b"{") + line.raw.count(b"[") > MAX_DEPTH and _depth(row) > MAX_DEPTH:
            raise UnreadableFile(self.path, _TOO_DEEP, line.number)
        return row

    def _decode(self, line: Line) -> str:
        try:
            return line.raw.decode()
        except UnicodeDecodeError:
            problem = "this is not valid UTF-8. Save the file as UTF-8."
            raise UnreadableFile(self.path, problem, line.number) from None

    def _parse_json(self, text: str, number: int) -> Any:
        # Not orjson: it refuses NaN and half a surrogate pair, which Python and JavaScript write.
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"
            if hidden := invisible_at(text, error.pos):
                cause += f", where {hidden}"
        except RecursionError:
            raise UnreadableFile(self.path, _TOO_DEEP, number) from None
        except ValueError:
            cause = "a number is too long"
        problem = f"this is not valid JSON: {cause}. {_remedy(text)}"
        raise UnreadableFile(self.path, problem, number)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level:
        children: list[Any] = []
        for container in level:
            children += container.values() if isinstance(container, dict) else container
        level = [child for child in children if isinstance(child, dict | list)]
        depth += 1
    return depth


def _remedy(line: str) -> str:
    """Suggest what to do about a line that is not JSON."""
    if "\r" in line.strip():
        return "Its lines end in a bare CR: save the file with LF or CRLF."
    if line.lstrip().startswith("["):
        return "JSON Lines has one object on each line, and `jq -c '.[]'` makes it from an array."
    if line.lstrip().startswith(("#", "//", "```")):
        return "JSON Lines has no comments or code fences, so remove the line."
    return "Mend or remove the line."


def actual_key(keys: Collection[str], name: str) -> str:
    """Find how a row spells a key, so that `Tags` is never mistaken for no tags."""
    if name in keys:
        return name
    return next((key for key in keys if field_name(key) == name), name)


def is_text(value: object) -> bool:
    """Whether this is a string with no lone surrogate, which no database or URL can carry."""
    return isinstance(value, str) and (
        value.isascii() or not any("\ud800" <= char <= "\udfff" for char in value)
    )


Record = TypeVar("Record", bound=BaseModel)


def parse_record(shape: type[Record], row: dict[str, Any], path: Path, line: int) -> Record:
    """Validate a row, whose keys may be in any letter case, or raise UnreadableFile."""
    try:
        return shape.model_validate({field_name(key): value for key, value in row.items()})
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and only the first error can suggest the spelling.
        error = min(invalid.errors(), key=lambda error: error["type"] == "missing")
    if not error["loc"] or error["type"] in ("missing", "extra_forbidden"):
        problem = explain(error, shape)
    elif error["loc"][0] != "version":
        problem = f'"{error["loc"][0]}": {what_is_wrong(error)}'
    elif type(error["input"]) is int:
        problem = "this version of the format is not one that tagctl reads. Upgrade tagctl."
    else:
        problem = '"version" must be a whole number, with no quotes.'
    raise UnreadableFile(path, problem, line)


def load_records(shape: type[Record], path: Path) -> Iterator[tuple[int, Record]]:
    """Yield a file's records, each with its line number. A file that is not there has none."""
    if path.exists():
        with path.open("rb") as stream:
            for line, row in LineFile(stream, path).rows():
                yield line.number, parse_record(shape, row, path, line.number)


def save_records(path: Path, records: Iterable[BaseModel]) -> None:
    """Replace a file with these records, one on each line."""
    write_atomically(path, "".join(f"{each.model_dump_json()}\n" for each in records).encode())
