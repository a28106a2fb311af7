"""The envelope of a chat completion. A 200 can hide a cut reply, a refusal or a cut prompt."""

import re
from typing import Any

from tagctl.classify.prompt import Messages
from tagctl.classify.reply import BadBatch

_BAD_FINISHES = (
    "length",
    "max_tokens",
    "model_length",
    "content_filter",
    "safety",
    "error",
    "abort",
)
_CONTEXT_WINDOWS = {2**power for power in range(8, 18)}
_MOST_TOKENS = 10**9


def error_in(body: Any) -> Any:
    """The error that a body reports at its top or inside its choice, as routers do."""
    if isinstance(body, list) and body:
        body = body[0]
    return _member(body, "error") or _member(_first_choice(body), "error")


def tokens_used(body: Any) -> tuple[int, int] | None:
    usage = _member(body, "usage")
    prompt = _count(usage, "prompt_tokens")
    return (prompt, _count(usage, "completion_tokens")) if prompt else None


def content_of(body: Any, sent: Messages) -> str:
    choice = _first_choice(body)
    message = _member(choice, "message")
    if not isinstance(message, dict):
        raise BadBatch("the answer is not a chat completion")
    finish = str(choice.get("finish_reason")).lower()
    if finish in _BAD_FINISHES:
        raise BadBatch(f'the reply was cut off (finish_reason "{finish}")')
    if message.get("refusal"):
        raise BadBatch("the model refused to answer")
    _require_whole_prompt(_member(body, "usage"), sent)
    content = message.get("content")
    if isinstance(content, list):
        texts = [part.get("text") for part in content if _member(part, "type") == "text"]
        if not all(isinstance(text, str) for text in texts):
            raise BadBatch("a part of the reply has no text")
        content = "".join(texts)
    if not isinstance(content, str) or not content.strip():
        raise BadBatch("the reply is empty")
    return content


def _require_whole_prompt(usage: Any, sent: Messages) -> None:
    """Ollama drops what does not fit its window and answers anyway. Only the count shows it."""
    counted = _count(usage, "prompt_tokens")
    if not counted:
        return
    # Some providers leave cached tokens out of the count.
    cached = _count(_member(usage, "prompt_tokens_details"), "cached_tokens")
    cached = max(cached, _count(usage, "cache_read_input_tokens"))
    read = counted + cached if cached > counted else counted
    read += _count(usage, "cache_creation_input_tokens")
    text = " ".join(message["content"] for message in sent)
    # Tokenisers spend at least one token on a word, and far more than one on six characters.
    too_few = read < 0.8 * min(len(re.findall(r"\w+", text)), len(text) / 5)
    # A count that is exactly a window is suspect. A short prompt can hit a small one by chance.
    fills_a_window = read in _CONTEXT_WINDOWS and read < len(text) / (3 if read > 1024 else 4.5)
    if too_few or fills_a_window:
        raise BadBatch(
            f"the server read only {read:,} tokens of a {len(text):,}-character prompt. "
            "Raise its context size, or lower max_document_chars"
        )


def _first_choice(body: Any) -> Any:
    choices = _member(body, "choices")
    return choices[0] if isinstance(choices, list) and choices else None


def _member(container: Any, key: str) -> Any:
    return container.get(key) if isinstance(container, dict) else None


def _count(container: Any, key: str) -> int:
    """0 for what is no count. A negative one would otherwise refill the budget."""
    value = _member(container, key)
    return value if type(value) is int and 0 <= value <= _MOST_TOKENS else 0
