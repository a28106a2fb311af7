from typing import Any

from tagctl.classify.interface import Usage
from tagctl.report.terminal import plural


def as_json(usage: Usage | None) -> dict[str, Any]:
    usage = usage or Usage()
    counts = {"prompt_tokens": usage.prompt_tokens, "reply_tokens": usage.reply_tokens}
    return {"calls": usage.calls, **counts, "cost": usage.cost}


def in_words(usage: Usage) -> str:
    cost = "no price is set" if usage.cost is None else f"cost {usage.cost:,.4f}"
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.reply_tokens:,} reply tokens"
    return f"{plural(usage.calls, 'call')}, {tokens}, {cost}"
