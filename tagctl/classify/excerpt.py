"""Reduce a document to what a classifier should read.

Most of a transcript is tool output, so its first characters would classify a log, not a memory.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from tagctl.classify.privacy import mask_secrets

GAP = "[…]"
_PIECE_CHARS = 250
_MAX_PIECES = 12
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
_ROLE_MARK = re.compile(r"^\[role: ?(\w+)\]", re.MULTILINE)
_END_MARK = re.compile(r"\[\w+:end\]\s*\Z")
_SPEAKERS = ("user", "human", "assistant", "ai", "model")
_STARTS_AS_JSON = re.compile(r"[\[\s]*[{\]]")
_NOT_CONVERSATION = ("tool", "toolresult", "tool_result", "function", "system", "developer")

Turn = tuple[str, str]


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters, from across the text, with secrets masked. May be empty."""
    turns = _json_turns(text) or _marked_turns(text)
    if any(role.lower() in _SPEAKERS for role, _ in turns):
        said = [
            f"{role}: {mask_secrets(words.strip())}"
            for role, words in turns
            if words.strip() and role.lower() not in _NOT_CONVERSATION
        ]
        text = _fit_turns(said, limit)
    elif len(text := mask_secrets(text)) > limit:
        text = _spread(text, limit)
    # JavaScript clients cut strings in the middle of surrogate pairs.
    return text.encode(errors="replace").decode()


def _json_turns(text: str) -> list[Turn]:
    """One array, several arrays, nested arrays or JSON Lines, with any prose between them."""
    if not text.lstrip().startswith(("[", "{")):
        return []
    turns: list[Turn] = []
    position, is_transcript = 0, False
    while (position := _skip_space(text, position)) < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
            messages = list(_messages(value))
        except (ValueError, RecursionError):
            if not is_transcript:
                return []
            messages, end = [], text.find("\n", position) + 1 or len(text)
        is_transcript = is_transcript or bool(messages)
        if not messages and not _STARTS_AS_JSON.match(text, position):
            messages = [("note", text[position:end])]
        turns += messages
        position = end
    return turns if is_transcript else []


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
