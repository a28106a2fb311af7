"""Write any result as JSON, in pieces, so that a long list never stands whole in memory.

A dataclass gives all of its fields, unless it lists attributes in `JSON_KEYS`, where `key=name`
takes a key's value from another attribute. With `OMITS_NONE`, a key with no value is left out.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any, TextIO

import orjson
from pydantic import BaseModel

from tagctl.util.spool import ROWS_AT_ONCE, batched

_SHORT_LIST = 20


def write_json(stream: TextIO, data: Any) -> None:
    """Write ASCII only, so that no id or tag reaches a terminal as a control sequence."""
    for pieces in batched(_pieces(data, "\n"), ROWS_AT_ONCE):
        stream.write("".join(pieces).replace("\x7f", "\\u007f"))
    stream.write("\n")


def _pieces(given: Any, outer: str) -> Iterator[str]:
    data, inner = _plain(given), f"{outer}  "
    if isinstance(data, Mapping) and data:
        for at, (key, value) in enumerate(data.items()):
            head = f"{',' if at else '{'}{inner}{_encode(str(key))}: "
            if type(value) is int:  # An audit has one for each distinct tag.
                yield f"{head}{value}"
            else:
                yield head
                yield from _pieces(value, inner)
        yield f"{outer}}}"
    elif isinstance(data, str | Mapping) or not isinstance(data, Iterable):
        yield _encode(data)
    elif isinstance(data, list | tuple) and 0 < len(data) <= _SHORT_LIST and not _is_flat(data[0]):
        for at, entry in enumerate(data):
            yield f"{',' if at else '['}{inner}"
            yield from _pieces(entry, inner)
        yield f"{outer}]"
    else:
        opening = "["
        for entries in batched(data, _SHORT_LIST):
            yield opening + inner + f",{inner}".join(map(_encode, entries))
            opening = ","
        yield "[]" if opening == "[" else f"{outer}]"


def _encode(data: Any) -> str:
    """Encode a value on one line. orjson is ten times as quick, but cannot escape to ASCII."""
    try:
        return orjson.dumps(data, _plain, orjson.OPT_PASSTHROUGH_DATACLASS).decode("ascii")
    except (TypeError, UnicodeDecodeError):
        return json.dumps(data, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    """Return a result as a mapping of its keys, a path or an error as text, and all else as is."""
    if keys := _keys_of(value.__class__):
        found = {key: get(value) for key, get in keys}
        if _is_flat(value):
            return {key: each for key, each in found.items() if each is not None}
        return found
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Exception):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    return value


@cache
def _keys_of(shape: type) -> list[tuple[str, Callable[[Any], Any]]]:
    """Return each JSON key of a type of result, with what gets its value."""
    if listed := getattr(shape, "JSON_KEYS", ""):
        return [(each.split("=")[0], attrgetter(each.split("=")[-1])) for each in listed.split()]
    if is_dataclass(shape) and not issubclass(shape, os.PathLike):
        return [(each.name, attrgetter(each.name)) for each in fields(shape)]
    return []


def _is_flat(value: Any) -> bool:
    return getattr(value, "OMITS_NONE", False)
