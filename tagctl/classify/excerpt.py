"""Reduce a document to what a classifier should read.

Most of a transcript is tool output, so its first characters would classify a log, not a memory.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from tagctl.classify.noise import GAP, without_noise, without_wordless_stretches
from tagctl.classify.secrets import mask_secrets

_PIECE_CHARS = 250
_MAX_PIECES = 12
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
_ROLE_MARK = re.compile(r"^\[role: ?(\w+)\]", re.MULTILINE)
_END_MARK = re.compile(r"\[\w+:end\]\s*\Z")
_SPEAKERS = ("user", "human", "assistant", "ai", "model")
_STARTS_AS_JSON = re.compile(r"[\[\s]{0,100}[{\]]")
_NOT_CONVERSATION = ("tool", "toolresult", "tool_result", "function", "system", "developer")

Turn = tuple[str, str]


def excerpt(text: str, limit: int, heading: str | None = None) -> str:
    """At most `limit` characters, from across the text, with secrets masked. May be empty."""
    head = f"{mask_secrets(heading)[: limit // 4]}\n\n" if heading else ""
    limit -= len(head)
    turns = _json_turns(text) or _marked_turns(text)
    if any(role.lower() in _SPEAKERS for role, _ in turns):
        spoken = (turn for turn in turns if turn[0].lower() not in _NOT_CONVERSATION)
        readable = ((role, _readable(words, limit).strip()) for role, words in spoken)
        text = _fit_turns([f"{role}: {words}" for role, words in readable if words], limit)
    elif len(text := _readable(text, limit)) > limit:
        text = _spread(text, limit)
    # JavaScript clients cut strings in the middle of surrogate pairs.
    return (head + text).encode(errors="replace").decode() if text else ""


def _readable(text: str, limit: int) -> str:
    # Secrets first, since a blob could swallow the label that gives one away.
    text = without_noise(mask_secrets(text))
    return without_wordless_stretches(text) if len(text) > limit else text


def _json_turns(text: str) -> list[Turn]:
    """One array, several arrays, nested arrays or JSON Lines, with any prose between them."""
    turns: list[Turn] = []
    prose: list[str] = []
    position = 0
    while (position := _skip_space(text, position)) < len(text):
        is_json = _STARTS_AS_JSON.match(text, position)
        if is_json and (found := _messages_at(text, position)):
            messages, position = found
            if messages:
                turns += [("note", "".join(prose)), *messages]
                prose = []
        elif turns:
            start, position = position, text.find("\n", position) + 1 or len(text)
            if not is_json:
                prose.append(text[start:position])
        else:
            return []
    return [*turns, ("note", "".join(prose))] if turns else []


def _messages_at(text: str, start: int) -> tuple[list[Turn], int] | None:
    """The messages in the JSON value that starts here, and its end. None if it is broken."""
    try:
        value, end = _decode_at(text, start)
        return list(_messages(value)), end
    except (ValueError, RecursionError):
        return None


def _decode_at(text: str, start: int) -> tuple[Any, int]:
    """From a growing slice, since each error counts the lines of all the text before it."""
    size = 1_000
    while True:
        piece = text[start : start + size]
        try:
            value, end = _DECODER.raw_decode(piece)
        except json.JSONDecodeError as error:
            ran_out = error.pos > size - 20 or error.msg.startswith("Unterminated")
            if len(piece) < size or not ran_out:
                raise
            size *= 4
        else:
            return value, start + end


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _messages(value: Any) -> Iterator[Turn]:
    if isinstance(value, list):
        for item in value:
            yield from _messages(item)
    elif isinstance(value, dict):
        if isinstance(value.get("role"), str) and "content" in value:
            yield value["role"], _words(value["content"])
        else:
            yield from _messages(value.get("message") or value.get("messages"))


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_words, content)))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "input_text", "output_text")
        return _words(content.get("text")) if is_text else ""
    return content if isinstance(content, str) else ""


def _marked_turns(text: str) -> list[Turn]:
    before, *parts = _ROLE_MARK.split(text)
    if before.strip():
        return []
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(role, _END_MARK.sub("", words)) for role, words in pairs]


def _fit_turns(turns: list[str], limit: int) -> str:
    """Keep short turns whole and share what is left among the long ones."""
    if sum(len(turn) + 1 for turn in turns) > limit + 1:
        while len(turns) > 2 and sum(min(len(turn), _PIECE_CHARS) + 1 for turn in turns) > limit:
            keep = max(2, len(turns) * 9 // 10)
            turns = [turns[index] for index in _evenly(len(turns) - 1, keep)]
        room = limit
        for done, index in enumerate(sorted(range(len(turns)), key=lambda at: len(turns[at]))):
            share = room // (len(turns) - done) - 1
            if len(turns[index]) > share:
                turns[index] = _spread(turns[index], share)
            room -= len(turns[index]) + 1
    return "\n".join(turns)


def _spread(text: str, limit: int) -> str:
    """Evenly spaced pieces, the start and the end among them."""
    count = min(_MAX_PIECES, max(2, limit // _PIECE_CHARS))
    width = (limit - (count - 1) * (len(GAP) + 2)) // count
    return f" {GAP} ".join(text[at : at + width] for at in _evenly(len(text) - width, count))


def _evenly(last: int, count: int) -> list[int]:
    return [last * step // (count - 1) for step in range(count)]
