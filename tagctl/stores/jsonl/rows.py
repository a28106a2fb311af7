"""One row of a corpus: read it, or change its tags and no other byte."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

from tagctl.files import UnreadableFile
from tagctl.jsonlines import Line, LineFile, actual_key, is_text
from tagctl.policy.document import Document
from tagctl.times import parse_time

_DECODER = json.JSONDecoder()
_BETWEEN_TOKENS = re.compile(r"[\s:,]*")


def read_row(file: LineFile, line: Line, row: dict[str, Any]) -> tuple[Document, str | None]:
    """The document, and its text if it has any."""
    document_id = id_of(file, line, row)
    text, tags, metadata = map(row.get, _spellings(tuple(row)))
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
def _spellings(keys: tuple[str, ...]) -> list[str]:
    return [actual_key(keys, name) for name in ("text", "tags", "metadata")]


def _is_text_list(tags: Any) -> bool:
    try:
        return isinstance(tags, list) and is_text("".join(tags))
    except TypeError:
        return False


def id_of(file: LineFile, line: Line, row: dict[str, Any]) -> str:
    given = row.get(actual_key(row, "id"))
    if type(given) is int or (given and is_text(given)):
        return str(given)
    problem = 'the row needs an "id" that is a string or a whole number, and not empty.'
    raise UnreadableFile(file.path, problem, line.number)


def with_tags(line: str, row: dict[str, Any], tags: tuple[str, ...]) -> str:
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
    """Where each top-level value stands in a line that is known to be one JSON object."""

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
