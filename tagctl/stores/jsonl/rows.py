"""Turn a row into a document, under the usual keys or those that its target names."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tagctl.markup.inline_tags import inline_tags
from tagctl.policy.document import Document, Notice
from tagctl.policy.explain import NO_TEXT
from tagctl.stores.dates import ROW_KEYS, date_in
from tagctl.targets import RowKeys
from tagctl.util.files import UnreadableFile
from tagctl.util.jsonlines import Line, LineFile, actual_key, is_text
from tagctl.util.patterns import field_name

Row = dict[str, Any]

_OTHER_TEXT_KEYS = ("text", "content", "memory", "body", "page_content", "document", "message")
_OTHER_TAGS_KEYS = ("tags", "tag", "labels")
_OTHER_ID_KEYS = ("id", "_id", "uuid", "key", "doc_id", "document_id", "memory_id")
_METADATA_KEYS = ("metadata", "meta", "payload")
_TAGS_IN_JSON = re.compile(r'(?i)"tags"\s*:\s*(\[\s*"[^"][^\]]*|"[^"][^\]}]*)')


def read_row(file: LineFile, line: Line, row: Row, keys: RowKeys) -> tuple[Document, str | None]:
    """Turn a row into a document, and its text if it has any."""
    document_id = id_of(file, line, row, keys)
    text_key, tags_key = keys.text or "text", keys.tags or "tags"
    text, tags, metadata = _get(row, text_key), _get(row, tags_key), _get(row, "metadata")
    if text is not None and not isinstance(text, str):
        raise UnreadableFile(file.path, f'"{text_key}" must be a string or null.', line.number)
    if tags is not None and not _is_text_list(tags):
        problem = f'"{tags_key}" must be a list of strings, such as ["scope:global"].'
        raise UnreadableFile(file.path, problem, line.number)
    metadata = metadata if isinstance(metadata, dict) else {}
    has_text = bool(text and not text.isspace())
    elsewhere = _tags_elsewhere(row, keys)
    unsafe = _why_unsafe(row, keys, elsewhere, has_own=tags is not None)
    notices = []
    if unsafe:
        notices.append(Notice("unsafe-to-edit", f"its tags will not be changed: {unsafe}"))
    if text is None and (other := _other_text_key(row)):
        message = f'it has no "{text_key}", but has "{other}". {_how_to_name("text", other)}'
        notices.append(Notice(NO_TEXT, message))
    date, unread_date = date_in(row, ROW_KEYS)
    if metadata and date is None:
        date, in_metadata = date_in(metadata, ROW_KEYS)
        unread_date = unread_date or in_metadata
    if unread_date:
        notices.append(unread_date)
    document = Document(
        document_id,
        tuple(tags or ()),
        hashlib.sha256((text or "").encode("utf-8", "surrogatepass")).hexdigest(),
        has_text,
        reachable=not unsafe,
        metadata=metadata,
        date=date,
        line=line.number,
        notices=tuple(notices),
        other_tags=tuple(_strings_in(elsewhere)) if elsewhere else (),
    )
    return document, text if has_text else None


def id_of(file: LineFile, line: Line, row: Row, keys: RowKeys) -> str:
    """Return a row's id as text, or raise UnreadableFile if it has no usable one."""
    key = keys.id or "id"
    given = _get(row, key)
    if type(given) is int or (given and is_text(given)):
        return str(given)
    problem = f'the row needs an "{key}" that is a string or a whole number, and not empty.'
    if given is None:
        other = next((path for path, _ in _under(row, _OTHER_ID_KEYS)), "KEY")
        problem += f" {_how_to_name('id', other)}."
    raise UnreadableFile(file.path, problem, line.number)


def tags_path(row: Row, keys: RowKeys) -> list[str]:
    """Return the keys that lead to a row's tags, spelt as the row has them."""
    return _follow(row, keys.tags or "tags")[0]


def _get(row: Row, key: str) -> Any:
    if key in row:
        return row[key]
    return _follow(row, key)[1] if "." in key else row.get(_actual_key(tuple(row), key))


def _follow(row: Row, key: str) -> tuple[list[str], Any]:
    """Return the steps of a dotted key and the value at their end, or None for none."""
    path = []
    value: Any = row
    for name in [key] if key in row else key.split("."):
        table = value if isinstance(value, dict) else {}
        path.append(_actual_key(tuple(table), name))
        value = table.get(path[-1])
    return path, value


@lru_cache(maxsize=1024)
def _actual_key(keys: tuple[str, ...], name: str) -> str:
    found = name if name in keys else actual_key(keys, field_name(name))
    return found if found in keys else name


def _tags_elsewhere(row: Row, keys: RowKeys) -> dict[str, Any]:
    """Return what else in a row may be its tags, by dotted key."""
    found = {}
    for key, value in _under(row, (*_OTHER_TAGS_KEYS, *_METADATA_KEYS)):
        if not (value and isinstance(value, list | str)) or key == (keys.tags or "tags"):
            continue
        if key == ".".join(tags_path(row, keys)):  # Its own, in another letter case.
            continue
        if _last_name(key) in _OTHER_TAGS_KEYS:
            found[key] = value
        elif isinstance(value, str) and (saved := _TAGS_IN_JSON.findall(value)):
            found[key] = list(inline_tags(f"tags: {', '.join(saved)}"))
    return found


def _why_unsafe(row: Row, keys: RowKeys, elsewhere: dict[str, Any], *, has_own: bool) -> str | None:
    """Say why a row's tags must not be written where they are expected, if they must not."""
    value: Any = row
    for step in tags_path(row, keys)[:-1] if keys.tags else ():
        value = (value or {}).get(step)
        if not (value is None or isinstance(value, dict)):
            return f'"{step}" is not an object'
    if keys.tags == "tags" or (keys.tags and has_own):
        return None
    for other in elsewhere:
        if _last_name(other) in _METADATA_KEYS:
            return f'they may be in "{other}", which is JSON that was saved as text'
        # Beside a list of its own, or one that the target names, only the usual key is a rival.
        if _last_name(other) == "tags" or not (has_own or keys.tags):
            return f'they may be under "{other}". {_how_to_name("tags", other)}'
    return None


def _last_name(dotted_key: str) -> str:
    return field_name(dotted_key.rpartition(".")[2])


def _strings_in(value: Any) -> Iterator[str]:
    """Yield the strings of a value at any depth, since a tag may be saved as an object."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _other_text_key(row: Row) -> str | None:
    usual = (path for path, value in _under(row, _OTHER_TEXT_KEYS) if isinstance(value, str))
    prose = (key for key, value in row.items() if isinstance(value, str) and value.count(" ") > 2)
    return next(usual, None) or next(prose, None)


def _under(row: Row, names: tuple[str, ...], levels: int = 4) -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of whatever has one of these names, at any usual depth."""
    for key, value in row.items():
        if field_name(key) in names:
            yield key, value
        if isinstance(value, dict) and levels > 1:
            yield from ((f"{key}.{k}", inner) for k, inner in _under(value, names, levels - 1))


def _how_to_name(part: str, key: str) -> str:
    return f'To read another key, give the target keys = {{ {part} = "{key}" }} in tagctl.toml'


def _is_text_list(tags: Any) -> bool:
    try:
        return isinstance(tags, list) and is_text("".join(tags))
    except TypeError:
        return False
