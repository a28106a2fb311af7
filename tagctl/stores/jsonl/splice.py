"""Change the tags in a line that is one JSON object, and no other character."""

import json
import re
from collections.abc import Collection, Sequence

_DECODER = json.JSONDecoder()
_BETWEEN_TOKENS = re.compile(r"[\s:,]*")

Spans = dict[str, tuple[int, int]]
"""Where each value of an object starts and ends."""


def with_tags(line: str, path: Sequence[str], tags: Sequence[str]) -> str:
    """Return the line with the value at `path` replaced or added."""
    levels = _levels(line, path)
    first_value = min(start for start, _ in levels[0][1].values())
    space = " " if line[first_value - 1] == " " else ""
    value: object = tags
    for key in reversed(path[len(levels) :]):
        value = {key: value}
    opening, spans = levels[-1]
    key, separators = path[len(levels) - 1], (f",{space}", f":{space}")
    if key in spans:
        start, end = spans[key]
        is_escaped = "\\u" in line[start:end] and line[start:end].isascii()
        written = json.dumps(value, ensure_ascii=is_escaped, separators=separators)
        return line[:start] + written + line[end:]
    member = json.dumps({key: value}, ensure_ascii=False, separators=separators)[1:-1]
    end = max((end for _, end in spans.values()), default=opening + 1)
    comma = separators[0] if spans else ""
    return f"{line[:end]}{comma}{member}{line[end:]}"


def as_written(line: str, path: Sequence[str]) -> str:
    """Return how many keys of `path` lead through the line, a colon, and the last one's value."""
    levels = _levels(line, path)
    start, end = levels[-1][1].get(path[len(levels) - 1], (0, 0))
    return f"{len(levels)}:{line[start:end]}"


def restored(line: str, path: Sequence[str], earlier: str, tags: Collection[str]) -> str | None:
    """Return the line as `as_written` saw it, or None unless that gives it just these tags."""
    depth, _, value = earlier.partition(":")
    levels = _levels(line, path)
    if len(levels) < len(path) or path[-1] not in levels[-1][1] or int(depth) > len(path):
        return None
    if set(json.loads(value or "null") or ()) != set(tags):
        return None
    # The objects that were made to hold the tags may have been given more since.
    if any(len(spans) > 1 for _, spans in levels[int(depth) :]):
        return None
    opening, spans = levels[int(depth) - 1]
    start, end = spans[path[int(depth) - 1]]
    if not value:
        start = max((stop for _, stop in spans.values() if stop < end), default=opening + 1)
        if start == opening + 1 and len(spans) > 1:
            return None
    return line[:start] + value + line[end:]


def _levels(line: str, path: Sequence[str]) -> list[tuple[int, Spans]]:
    """Return where each object on the way along `path` opens, with its values."""
    opening = line.index("{")
    levels = [(opening, _value_spans(line, opening))]
    for key in path[:-1]:
        span = levels[-1][1].get(key)
        if span is None or line[span[0]] != "{":
            break
        levels.append((span[0], _value_spans(line, span[0])))
    return levels


def _value_spans(line: str, opening: int) -> Spans:
    def next_token(position: int) -> int:
        gap = _BETWEEN_TOKENS.match(line, position)
        return gap.end() if gap else position

    spans = {}
    position = next_token(opening + 1)
    while line[position] != "}":
        key, position = _DECODER.raw_decode(line, position)
        start = next_token(position)
        _, end = _DECODER.raw_decode(line, start)
        spans[key] = (start, end)
        position = next_token(end)
    return spans
