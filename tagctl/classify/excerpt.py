"""Reduce a document to what a classifier should read.

Most of a transcript is tool output, so its first characters would classify a log, not a memory.
"""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from tagctl.classify.injected import without_injected_blocks, without_injected_turn
from tagctl.classify.secrets import mask_secrets

_PIECE_CHARS = 250
_TURN_CHARS = 120
_MAX_PIECES = 12
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
_ROLE_MARK = re.compile(r"^\[role: ?(\w+)\]", re.MULTILINE)
_END_MARK = re.compile(r"\[\w+:end\]\s*\Z")
_USERS = ("user", "human")
_SPEAKERS = (*_USERS, "assistant", "ai", "model")
_STARTS_AS_JSON = re.compile(r"[\[\s]{0,100}[{\]]")
_NOT_CONVERSATION = re.compile(
    r"(?i)(tool|function)([_-]?(call|use|result|output|response)s?)*"
    r"|action|observation|bashexecution|thinking|reasoning|system|developer"
)

GAP = "[…]"
_SHORTEST_BLOB = 200
_LONGEST_WORDLESS = 600
_MARGIN = 40

_DATA_URI = re.compile(r"data:[\w/+.;=-]{1,100},[!#-&(*-=?-~]{100,}")
# Long unbroken runs of ASCII, on one line or wrapped as mail and PEM wrap them.
_RUNS = re.compile(r"(?<![!-~])[!-~]{40,}+(?:[\s>#]{1,40}+[!-~]{40,}+)*+")
# Letters in a word's pattern of case that stand apart and are not just hex.
_WORD = (
    r"(?<![A-Za-z0-9])(?![A-Fa-f]++(?![A-Za-z]))"
    r"(?:[A-Z]{3,20}|[A-Za-z][a-z]{2,20}(?:[A-Z][a-z]{2,20})*)(?![A-Za-z0-9])"
)
_WORDS = re.compile(rf"{_WORD}|[a-z]{{30,}}|\\u[0-9a-fA-F]{{4}}")
_PHRASES = re.compile(rf"{_WORD}[\W_]{{1,3}}(?:\w\w?\s)?{_WORD}|[^\x00-\x7f…]+")

Turn = tuple[str, str]
"""A role, and what it said."""

Lines = dict[int, str]
"""Turns as they are shown, by their place in the transcript."""


def excerpt(text: str, limit: int, heading: str | None = None) -> str:
    """Return at most `limit` characters from across a text, with secrets masked. May be empty."""
    head = f"{mask_secrets(heading)[: limit // 4]}\n\n" if heading else ""
    limit -= len(head)
    if turns := turns_in(text):
        text = _conversation(turns, limit)
    else:
        text = _readable(text, limit)
        if len(text) > limit:
            text = _spread(text, limit)
    # JavaScript clients cut strings in the middle of surrogate pairs.
    return (head + text).encode(errors="replace").decode() if text else ""


def turns_in(text: str) -> list[Turn]:
    """Return the turns of a text that is a conversation, and otherwise none."""
    turns = _json_turns(text) or _marked_turns(text)
    return turns if any(role.lower() in _SPEAKERS for role, _ in turns) else []


def _conversation(turns: list[Turn], limit: int) -> str:
    """Fit a transcript into `limit` characters. The user's turns have the first claim on them."""
    users: dict[int, Turn] = {}
    others: dict[int, Turn] = {}
    for place, (role, words) in enumerate(turns):
        if words.strip() and not _NOT_CONVERSATION.fullmatch(role):
            side = users if role.lower() in _USERS else others
            side[place] = role, words
    room = limit + 1  # The last line needs no line break.
    asked = _readable_turns(users, room)
    if _size(asked) <= room:
        room -= _size(asked)
        answered = _fit_turns(_readable_turns(others, room), room)
    else:
        answered = _fit_turns(_readable_turns(others, room // 5), room // 5)
        asked = _fit_turns(asked, room - _size(answered))
    return "\n".join(line for _, line in sorted((asked | answered).items()))


def _size(lines: Lines, most_each: int = sys.maxsize) -> int:
    return sum(min(len(line), most_each) + 1 for line in lines.values())


def _readable_turns(turns: dict[int, Turn], room: int) -> Lines:
    """Clean evenly spaced turns, as many as it takes to fill the room. Cleaning all is slow."""
    count = 2 + 3 * room // (2 * _TURN_CHARS)
    while True:
        lines = {}
        for place in _some_of(list(turns), count):
            role, words = turns[place]
            if readable := _readable(words, room).strip():
                lines[place] = f"{role}: {readable}"
        if count >= len(turns) or _size(lines, _TURN_CHARS) > room:
            return lines
        count *= 3


def _readable(text: str, limit: int) -> str:
    """Mask secrets and drop noise. A text over the limit loses its wordless stretches too."""
    # Secrets first, since a blob could swallow the label that gives one away.
    text = _without_noise(mask_secrets(text))
    return _without_wordless_stretches(text) if len(text) > limit else text


def _without_noise(text: str) -> str:
    """Drop what a program put in, and put a gap for each encoded blob. It may leave nothing."""
    text = _RUNS.sub(_gap_if_blob, _DATA_URI.sub(GAP, without_injected_blocks(text)))
    return text if text.replace(GAP, "").strip() else ""


def _without_wordless_stretches(text: str) -> str:
    """Put a gap for each long stretch with no words, such as a hex dump or columns of numbers."""
    kept, start, end = [], 0, 0
    while phrase := _next_phrase(text, end):
        if phrase.start() - end > _LONGEST_WORDLESS:
            kept.append(text[start : end + _MARGIN])
            start = phrase.start() - _MARGIN
        end = phrase.end()
    if not end:
        return text
    if len(text) - end > _LONGEST_WORDLESS:
        kept.append(text[start : end + _MARGIN])
    else:
        kept.append(text[start:])
    return f" {GAP} ".join(kept)


def _next_phrase(text: str, start: int) -> re.Match[str] | None:
    """The next phrase, or a later one if that is still too near to leave a wordless stretch."""
    near = _PHRASES.search(text, start + _LONGEST_WORDLESS - 100, start + _LONGEST_WORDLESS)
    return _PHRASES.search(text, near.start() if near else start)


def _gap_if_blob(run: re.Match[str]) -> str:
    """Return a gap in place of a run of encoded data, and any other run as it is.

    Any encoding has few words in it. URLs, paths, CSV and compact JSON have many.
    """
    text = run[0]
    if len(text) < _SHORTEST_BLOB or sum(map(len, _WORDS.findall(text))) > len(text) / 16:
        return text
    return GAP


def _json_turns(text: str) -> list[Turn]:
    """Return the turns of a transcript in JSON, or none if the text does not start as one.

    It may be one array, several arrays, nested arrays or JSON Lines, with any prose between them.
    """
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
            newline = text.find("\n", position)
            line_end = len(text) if newline < 0 else newline + 1
            if not is_json:  # A line of broken JSON is dropped.
                prose.append(text[position:line_end])
            position = line_end
        else:
            return []
    return [*turns, ("note", "".join(prose))] if turns else []


def _messages_at(text: str, start: int) -> tuple[list[Turn], int] | None:
    """Return the messages in the JSON value that starts here, and its end. None if it is broken."""
    try:
        value, end = _decode_at(text, start)
        return list(_messages(value)), end
    except (ValueError, RecursionError):
        return None


def _decode_at(text: str, start: int) -> tuple[Any, int]:
    """Decode the JSON value that starts here, and return it with its end.

    It reads a growing slice, since each decoding error counts the lines of all the text before it.
    """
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
    """Yield every chat message in a JSON value, however it is nested."""
    if isinstance(value, list):
        for item in value:
            yield from _messages(item)
    elif isinstance(value, dict) and not value.get("isMeta"):  # Claude Code's mark on its own.
        if isinstance(value.get("role"), str) and "content" in value:
            yield value["role"], _words(value["content"])
        else:
            yield from _messages(value.get("message") or value.get("messages"))


def _words(content: Any) -> str:
    """Return the text in a message's content, without tool calls, images and the like."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_words, content)))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "input_text", "output_text")
        return _words(content.get("text")) if is_text else ""
    return without_injected_turn(content) if isinstance(content, str) else ""


def _marked_turns(text: str) -> list[Turn]:
    """Return the turns of a transcript that is marked `[role: user]`, or none if it is not."""
    before, *parts = _ROLE_MARK.split(text)
    if before.strip():
        return []
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(role, _words(_END_MARK.sub("", words))) for role, words in pairs]


def _fit_turns(lines: Lines, room: int) -> Lines:
    """Shorten turns until they fit the room, keeping the short ones whole."""
    if _size(lines) <= room:
        return lines
    if room < _TURN_CHARS // 2:
        return {}
    # Drop turns evenly, until there is room for a piece of each.
    places, kept = list(lines), dict(lines)
    while len(kept) > 2 and _size(kept, _TURN_CHARS) > room:
        count = max(2, len(kept) * 9 // 10)
        kept = {place: lines[place] for place in _some_of(places, count)}
    # Shortest first, so that what a short turn does not use is shared among the longer ones.
    shortest_first = sorted(kept, key=lambda place: len(kept[place]))
    for done, place in enumerate(shortest_first):
        share = room // (len(kept) - done) - 1
        if len(kept[place]) > share:
            kept[place] = _spread(kept[place], share)
        room -= len(kept[place]) + 1
    return kept


def _some_of(places: list[int], count: int) -> list[int]:
    """Return at most `count` of the places, evenly spaced."""
    if count >= len(places):
        return places
    return [places[at] for at in _evenly_spaced(len(places) - 1, count)]


def _spread(text: str, limit: int) -> str:
    """Shorten a text to evenly spaced pieces of it, the start and the end among them."""
    count = min(_MAX_PIECES, max(2, limit // _PIECE_CHARS))
    width = (limit - (count - 1) * (len(GAP) + 2)) // count
    starts = _evenly_spaced(len(text) - width, count)
    return f" {GAP} ".join(_whole_words(text, at, at + width) for at in starts)


def _whole_words(text: str, start: int, end: int) -> str:
    """A piece of a text, without the part of a word that either cut would leave."""
    piece = text[start:end]
    if start and not text[start - 1].isspace():
        piece = re.sub(r"\A\S{0,20}\s+", "", piece)
    if end < len(text) and not text[end].isspace():
        piece = re.sub(r"\s\S{0,20}\Z", "", piece)
    return piece


def _evenly_spaced(last: int, count: int) -> list[int]:
    """Return `count` positions from 0 to `last`, both included."""
    return [last * step // (count - 1) for step in range(count)]
