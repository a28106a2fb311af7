"""JSON in pieces, so that a list with an entry for each document never stands whole in memory."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

from tagctl.spool import ROWS_AT_ONCE, batched

_encode = json.JSONEncoder(check_circular=False).encode


def write_json(stream: TextIO, data: Any) -> None:
    """An iterator becomes a list with one entry on each line.

    ASCII only, so that no id or tag reaches a terminal as a control sequence.
    """
    for pieces in batched(_pieces(data, "\n"), ROWS_AT_ONCE):
        stream.write("".join(pieces).replace("\x7f", "\\u007f"))
    stream.write("\n")


def _pieces(data: Any, outer: str) -> Iterator[str]:
    inner = f"{outer}  "
    if isinstance(data, Iterator):
        opening = "["
        for entry in data:
            yield f"{opening}{inner}{_encode(entry)}"
            opening = ","
        yield "[]" if opening == "[" else f"{outer}]"
    elif isinstance(data, dict) and data:
        for at, (key, value) in enumerate(data.items()):
            yield f"{',' if at else '{'}{inner}{_encode(str(key))}: "
            yield from _pieces(value, inner)
        yield f"{outer}}}"
    elif isinstance(data, list | tuple) and data:
        for at, entry in enumerate(data):
            yield f"{',' if at else '['}{inner}"
            yield from _pieces(entry, inner)
        yield f"{outer}]"
    else:
        yield _encode(data)
