"""JSON Lines as people save it. Corpora, plans and skips are all read through here."""

import io
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from tagctl.files import MEGABYTE, UnreadableFile, decode, sniff_encoding
from tagctl.patterns import field_name

MAX_LINE_BYTES = 64 * MEGABYTE
MAX_DEPTH = 200
_TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels. Flatten or remove the line."


@dataclass(slots=True)
class Line:
    number: int
    offset: int
    raw: bytes
    """UTF-8, with its line end."""


class LineFile:
    """An open file seen as UTF-8 lines, whatever its encoding."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self.path = path
        stream.seek(0)
        self.mark, self.encoding = sniff_encoding(stream.read(4))
        stream.seek(0)
        self._start = len(self.mark) if self.encoding == "utf-8" else 0
        is_utf8 = self.encoding == "utf-8"
        self._stream = stream if is_utf8 else io.BytesIO(decode(stream.read(), path).encode())

    def lines(self) -> Iterator[Line]:
        offset, number = self._stream.seek(self._start), 1
        while raw := self._stream.readline(MAX_LINE_BYTES + 1):
            if len(raw) > MAX_LINE_BYTES:
                problem = f"the line is over the limit of {MAX_LINE_BYTES // MEGABYTE} MB."
                raise UnreadableFile(self.path, problem, number)
            yield Line(number, offset, raw)
            offset, number = offset + len(raw), number + 1

    def line_at(self, number: int, offset: int) -> Line:
        self._stream.seek(offset)
        return Line(number, offset, self._stream.readline(MAX_LINE_BYTES))

    def rows(self) -> Iterator[tuple[Line, dict[str, Any]]]:
        for line in self.lines():
            if (row := self.parse(line)) is not None:
                yield line, row

    def parse(self, line: Line) -> dict[str, Any] | None:
        """None for a blank line."""
        try:
            row = orjson.loads(line.raw)
        except orjson.JSONDecodeError:
            # Joining files with `cat` leaves a byte-order mark at the start of a line.
            text = self._decode(line).lstrip("\ufeff")
            if not text.strip():
                return None
            row = self._parse_leniently(text, line.number)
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

    def _parse_leniently(self, text: str, number: int) -> Any:
        """orjson refuses NaN and half a surrogate pair, which Python and JavaScript both write."""
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"
        except RecursionError:
            raise UnreadableFile(self.path, _TOO_DEEP, number) from None
        except ValueError:
            cause = "a number is too long"
        problem = f"this is not valid JSON: {cause}. {_remedy(text)}"
        raise UnreadableFile(self.path, problem, number)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level:
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        depth += 1
    return depth


def _remedy(line: str) -> str:
    if "\r" in line.strip():
        return "Its lines end in a bare CR: save the file with LF or CRLF."
    if line.lstrip().startswith("["):
        return "JSON Lines has one object on each line, and `jq -c '.[]'` makes it from an array."
    if line.lstrip().startswith(("#", "//", "```")):
        return "JSON Lines has no comments or code fences, so remove the line."
    return "Mend or remove the line."


def actual_key(keys: Collection[str], name: str) -> str:
    """How a row spells a key, so that `Tags` is never mistaken for no tags."""
    if name in keys:
        return name
    return next((key for key in keys if field_name(key) == name), name)


def is_text(value: object) -> bool:
    """A string with no half of a surrogate pair, which no database or URL can carry."""
    return isinstance(value, str) and (
        value.isascii() or not any("\ud800" <= char <= "\udfff" for char in value)
    )
