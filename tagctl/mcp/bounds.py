"""Keep a result small enough for an agent's context, and say in it what was cut."""

import json
from typing import Any

from tagctl.mcp.results import Result

MOST_CHARS = 40_000
MOST_ITEMS = 200
MOST_CHARS_IN_A_TEXT = 20_000


def bounded(result: Result) -> Result:
    """The result with its longest lists and texts shortened until the whole of it fits."""
    whole = result.model_dump()
    cutter = _Cutter(MOST_ITEMS, MOST_CHARS_IN_A_TEXT)
    data = cutter.shorten(whole, "")
    while len(json.dumps(data, ensure_ascii=False, indent=2)) > MOST_CHARS and cutter.items > 1:
        cutter = _Cutter(cutter.items // 2, cutter.chars // 2)
        data = cutter.shorten(whole, "")
    return result.model_validate(data | {"cut": [*result.cut, *cutter.notes.values()]})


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
            # A store can hold half of a surrogate pair, which the wire cannot carry.
            return data[: self.chars].encode(errors="backslashreplace").decode()
        return data

    def _note(self, field: str, most: int, size: int, unit: str) -> None:
        if size > most:
            self.notes.setdefault(field, f"{field}: only the first {most:,} of {size:,} {unit}")
