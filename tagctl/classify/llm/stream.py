"""Read a streamed reply, which some gateways send even when they are asked not to."""

import json
from collections.abc import Iterator
from typing import Any

from tagctl.classify.llm.completion import error_in, first_choice, member

_TEXT_FIELDS = ("content", "reasoning_content", "reasoning", "refusal")


def body_of(text: str) -> Any:
    """Return a reply as JSON, with a stream joined into one completion. None if it is neither."""
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        return _joined(list(_events(text)))
    except (ValueError, RecursionError):
        return {"error": "the reply is a stream with a broken event"}


def _events(text: str) -> Iterator[Any]:
    """Yield the data of each server-sent event."""
    # Not splitlines, which also splits at characters that JSON leaves unescaped.
    for line in text.split("\n"):
        field, _, data = line.partition(":")
        if field == "data" and data.strip() not in ("", "[DONE]"):
            yield json.loads(data)


def _joined(events: list[Any]) -> Any:
    """Return the completion that the events add up to, or the first that reports an error."""
    if not events:
        return None
    message = dict.fromkeys(_TEXT_FIELDS, "")
    finish = usage = None
    for event in events:
        if error_in(event):
            return event
        choice = first_choice(event)
        piece = member(choice, "delta") or member(choice, "message")
        for field in _TEXT_FIELDS:
            if isinstance(words := member(piece, field), str):
                message[field] += words
        finish = member(choice, "finish_reason") or finish
        usage = member(event, "usage") or usage
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
