"""Read the body of a chat completion. A 200 can hide a cut reply, a refusal or an error."""

import re
from typing import Any

from tagctl.classify.llm.meter import Tokens
from tagctl.classify.llm.reply import BadBatch, LongReply

_AT_THE_LIMIT = re.compile(r"length|max_(\w+_)?tokens")
_FILTERED = re.compile(r"filter|safety|prohibited|recitation|blocklist|guardrail|sensitive")
_BROKEN_OFF = ("error", "abort")
_MOST_TOKENS = 10**9


def error_in(body: Any) -> Any:
    """Return the error that a body reports at its top, or inside its choice as routers do."""
    if isinstance(body, list) and body:
        body = body[0]
    return member(body, "error") or member(first_choice(body), "error")


def is_completion(body: Any) -> bool:
    """Return whether a body has the shape of a chat completion, usable or not."""
    return isinstance(member(body, "choices"), list)


def only_reasons(body: Any) -> bool:
    """Return whether the answer is in the reasoning field, where LM Studio puts it for a schema."""
    choice = first_choice(body)
    message = member(choice, "message")
    reasoning = member(message, "reasoning_content") or member(message, "reasoning")
    is_empty = not str(member(message, "content") or "").strip()
    return is_empty and not _early_end(choice) and '"results"' in str(reasoning)


def tokens_used(body: Any, estimated_prompt: int) -> Tokens | None:
    """Return what the server says that the call cost, or None if it does not say."""
    usage = member(body, "usage")
    prompt = _count(usage, "prompt_tokens")
    answer = _count(usage, "completion_tokens")
    total = _count(usage, "total_tokens")
    if not (prompt or answer or total):
        return None
    prompt = prompt or estimated_prompt
    # Gemini and xAI count thinking only in the total.
    reply = max(answer, total - prompt)
    return Tokens(prompt, reply, unlisted=reply - answer)


def content_of(body: Any) -> str:
    """Return the text of the reply. Raises BadBatch if it is cut off, filtered or empty."""
    choice = first_choice(body)
    if failure := _early_end(choice):
        raise failure
    message = member(choice, "message")
    if not isinstance(message, dict):
        raise BadBatch("the answer is not a chat completion")
    if message.get("refusal"):
        raise BadBatch("the model refused to answer")
    content = message.get("content")
    if isinstance(content, list):
        texts = [part.get("text") for part in content if member(part, "type") == "text"]
        if not all(isinstance(text, str) for text in texts):
            raise BadBatch("a part of the reply has no text")
        content = "".join(texts)
    if not isinstance(content, str) or not content.strip():
        raise BadBatch("the reply is empty")
    return content


def _early_end(choice: Any) -> BadBatch | None:
    """Return the failure of a reply that the model did not end itself."""
    finish = str(member(choice, "finish_reason")).lower()
    if _AT_THE_LIMIT.search(finish):
        return LongReply(
            "the reply was cut off at its limit, which a model's thinking counts against. "
            "Raise max_reply_tokens in tagctl.toml, or have the model think less"
        )
    if _FILTERED.search(finish):
        return BadBatch("the provider's content filter blocked the reply")
    if finish in _BROKEN_OFF:
        return BadBatch(f'the reply was cut off (finish_reason "{finish}")')
    return None


def first_choice(body: Any) -> Any:
    """Return the first of a body's choices, or None."""
    choices = member(body, "choices")
    return choices[0] if isinstance(choices, list) and choices else None


def member(container: Any, key: str) -> Any:
    """Return a member of what should be a JSON object, or None."""
    return container.get(key) if isinstance(container, dict) else None


def _count(container: Any, key: str) -> int:
    """Return a token count, or 0 for a value that is none. A negative one would refill a budget."""
    value = member(container, key)
    return value if type(value) is int and 0 <= value <= _MOST_TOKENS else 0
