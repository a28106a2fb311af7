"""JSON in pieces, so that a list with an entry for each document never stands whole in memory."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import orjson

from tagctl.util.spool import ROWS_AT_ONCE, batched


def write_json(stream: TextIO, data: Any) -> None:
    """An iterator becomes a list with one entry on each line.

    ASCII only, so that no id or tag reaches a terminal as a control sequence.
    """
    for pieces in batched(_pieces(data, "\n"), ROWS_AT_ONCE):
        stream.write("".join(pieces).replace("\x7f", "\\u007f"))
    stream.write("\n")


def _encode(data: Any) -> str:
    """orjson is ten times as quick, but cannot escape what is not ASCII."""
    try:
        return orjson.dumps(data).decode("ascii")
    except (TypeError, UnicodeDecodeError):
        return json.dumps(data, separators=(",", ":"))


def _pieces(data: Any, outer: str) -> Iterator[str]:
    inner = f"{outer}  "
    if isinstance(data, Iterator):
        opening = "["
        for entries in batched(data, 20):
            yield opening + inner + f",{inner}".join(map(_encode, entries))
            opening = ","
        yield "[]" if opening == "[" else f"{outer}]"
    elif isinstance(data, dict) and data:
        for at, (key, value) in enumerate(data.items()):
            head = f"{',' if at else '{'}{inner}{_encode(str(key))}: "
            if type(value) is int:  # An audit has one for each distinct tag.
                yield f"{head}{value}"
            else:
                yield head
                yield from _pieces(value, inner)
        yield f"{outer}}}"
    elif isinstance(data, list | tuple) and data:
        for at, entry in enumerate(data):
            yield f"{',' if at else '['}{inner}"
            yield from _pieces(entry, inner)
        yield f"{outer}]"
    else:
        yield _encode(data)
