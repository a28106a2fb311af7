"""Keep a result small enough for an agent's context, and say in it what was cut."""

import json
import re
from bisect import bisect_right
from typing import Any

from tagctl.mcp.results import Inspected, Result

# OpenClaw cuts what it shows a model at 16,000 characters, with its own notice of about 1,200.
MOST_CHARS = 14_600
MOST_ITEMS = 200
_MOST_CHARS_BESIDE_A_TEXT = 6_000
_WIDE = re.compile("[\u1100-\u11ff\u2e80-\U0010ffff]")


def bounded(result: Result, most: int = MOST_CHARS) -> Result:
    """The result with its longest lists and texts shortened until the whole of it fits."""
    whole = result.model_dump()
    cutter = _Cutter(MOST_ITEMS, most)
    while True:
        data = cutter.shorten(whole, "")
        data["cut"] += cutter.notes.values()
        if _size(data) <= most or cutter.items == 1:
            return result.model_validate(data)
        cutter = _Cutter(cutter.items // 2, cutter.chars * 2 // 3)


def with_text(result: Inspected, text: str, offset: int) -> Inspected:
    """The result with as much of a text as fits, from `offset`, and where the rest begins."""
    others = bounded(result, _MOST_CHARS_BESIDE_A_TEXT).model_dump()

    def up_to(end: int) -> dict[str, Any]:
        data = others | {"text": _for_the_wire(text[offset:end])}
        if end < len(text):
            note = f"text: it has {len(text):,} characters. Use `offset` {end} for the rest"
            data |= {"next_offset": end, "cut": [*others["cut"], note]}
        return data

    ends = range(offset + 1, min(len(text), offset + MOST_CHARS) + 1)
    fitting = bisect_right(ends, MOST_CHARS, key=lambda end: _size(up_to(end)))
    return Inspected.model_validate(up_to(offset + max(fitting, 1)))


def _size(data: Any) -> int:
    """Measure data as OpenClaw does: as JSON inside JSON, where a CJK character counts as four."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    shown = json.dumps(text, ensure_ascii=False)
    return len(shown) + 3 * len(_WIDE.findall(shown))


def _for_the_wire(text: str) -> str:
    """Escape half of a surrogate pair, which a store can hold and the wire cannot carry."""
    return text.encode(errors="backslashreplace").decode()


class _Cutter:
    """Shortens every list and text to one length, with a note for each field that it cuts."""

    def __init__(self, items: int, chars: int) -> None:
        self.items = items
        self.chars = chars
        self.notes: dict[str, str] = {}

    def shorten(self, data: Any, field: str) -> Any:
        if isinstance(data, dict):
            return {k: self.shorten(v, f"{field}.{k}" if field else k) for k, v in data.items()}
        if isinstance(data, list):
            self._note(field, self.items, len(data), "items")
            return [self.shorten(each, field) for each in data[: self.items]]
        if isinstance(data, str):
            self._note(field, self.chars, len(data), "characters")
            return _for_the_wire(data[: self.chars])
        return data

    def _note(self, field: str, most: int, size: int, unit: str) -> None:
        if size > most:
            self.notes.setdefault(field, f"{field}: only the first {most:,} of {size:,} {unit}")
