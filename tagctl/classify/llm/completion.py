"""Read the body of a chat completion. A 200 can hide a cut reply, a refusal or an error."""

from typing import Any

from tagctl.classify.llm.meter import Tokens
from tagctl.classify.llm.reply import BadBatch

_BAD_FINISHES = (
    "length",
    "max_tokens",
    "model_length",
    "content_filter",
    "safety",
    "error",
    "abort",
)
_MOST_TOKENS = 10**9


def error_in(body: Any) -> Any:
    """Return the error that a body reports at its top, or inside its choice as routers do."""
    if isinstance(body, list) and body:
        body = body[0]
    return _member(body, "error") or _member(_first_choice(body), "error")


def is_completion(body: Any) -> bool:
    """Return whether a body has the shape of a chat completion, usable or not."""
    return isinstance(_member(body, "choices"), list)


def only_reasons(body: Any) -> bool:
    """Return whether the answer is in the reasoning field, where LM Studio puts it for a schema."""
    choice = _first_choice(body)
    message = _member(choice, "message")
    reasoning = _member(message, "reasoning_content") or _member(message, "reasoning")
    is_empty = not str(_member(message, "content") or "").strip()
    was_cut = str(_member(choice, "finish_reason")).lower() in _BAD_FINISHES
    return is_empty and not was_cut and '"results"' in str(reasoning)


def tokens_used(body: Any, estimated_prompt: int) -> Tokens | None:
    """Return what the server says that the call cost, or None if it does not say."""
    usage = _member(body, "usage")
    prompt = _count(usage, "prompt_tokens")
    answer = _count(usage, "completion_tokens")
    total = _count(usage, "total_tokens")
    if not (prompt or answer or total):
        return None
    prompt = prompt or estimated_prompt
    # Gemini and xAI count thinking only in the total.
    reply = max(answer, total - prompt)
    return Tokens(prompt, reply, unlisted=reply - answer)


def tokens_read(body: Any) -> int:
    """Return how many prompt tokens the server says that it read, or 0 if it does not say."""
    usage = _member(body, "usage")
    counted = _count(usage, "prompt_tokens")
    if not counted:
        return 0
    # Some providers leave cached tokens out of the count, and give them beside it.
    cached = _count(_member(usage, "prompt_tokens_details"), "cached_tokens")
    cached = max(cached, _count(usage, "cache_read_input_tokens"))
    if cached > counted:
        counted += cached
    return counted + _count(usage, "cache_creation_input_tokens")


def content_of(body: Any) -> str:
    """Return the text of the reply. Raises BadBatch if it is cut off, refused or empty."""
    choice = _first_choice(body)
    message = _member(choice, "message")
    if not isinstance(message, dict):
        raise BadBatch("the answer is not a chat completion")
    finish = str(choice.get("finish_reason")).lower()
    if finish in _BAD_FINISHES:
        raise BadBatch(f'the reply was cut off (finish_reason "{finish}")')
    if message.get("refusal"):
        raise BadBatch("the model refused to answer")
    content = message.get("content")
    if isinstance(content, list):
        texts = [part.get("text") for part in content if _member(part, "type") == "text"]
        if not all(isinstance(text, str) for text in texts):
            raise BadBatch("a part of the reply has no text")
        content = "".join(texts)
    if not isinstance(content, str) or not content.strip():
        raise BadBatch("the reply is empty")
    return content


def _first_choice(body: Any) -> Any:
    choices = _member(body, "choices")
    return choices[0] if isinstance(choices, list) and choices else None


def _member(container: Any, key: str) -> Any:
    return container.get(key) if isinstance(container, dict) else None


def _count(container: Any, key: str) -> int:
    """Return a token count, or 0 for a value that is none. A negative one would refill a budget."""
    value = _member(container, key)
    return value if type(value) is int and 0 <= value <= _MOST_TOKENS else 0
