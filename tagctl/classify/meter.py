"""Count what a chat model is asked and what it costs, and hold a run to its budget."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from tagctl.classify.prompt import Messages
from tagctl.config import ClassifierSettings, Price
from tagctl.errors import Incomplete, InputError

# A call is let through only if it fits with its prompt this much larger than estimated.
HEADROOM = 1.5
_FEWEST_REPLY_TOKENS = 256
_PIECE = re.compile(r"[A-Za-z]{1,9}|\d{1,2}|[!-/:-@\[-`{-~]{1,3}|\n+|[^\x00-\x7f]")


class BudgetReached(Incomplete):
    """No document is at fault, so none is recorded as failed."""


@lru_cache(maxsize=64)  # One call asks about each of its messages several times.
def estimate_tokens(text: str) -> int:
    """With no tokeniser: a short word, two digits, a little punctuation or one other character."""
    return len(_PIECE.findall(text))


def estimate_prompt(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) + 5 for message in messages)


@dataclass
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    price: Price | None = None

    @property
    def cost(self) -> float | None:
        if self.price is None:
            return None
        return (self.prompt_tokens * self.price.input + self.reply_tokens * self.price.output) / 1e6


@dataclass
class Ticket:
    """What one call may spend. Whoever learns what it did spend corrects it."""

    prompt_tokens: int
    reply_tokens: int


class Meter:
    def __init__(self, settings: ClassifierSettings) -> None:
        self._settings = settings
        self.usage = Usage(price=settings.prices.get(settings.model))
        self._held: list[Ticket] = []
        self._changed = threading.Condition()
        if settings.max_cost is not None and self.usage.price is None:
            raise InputError(
                "--max-cost needs a price. In tagctl.toml, give "
                f'[classifier.prices."{settings.model}"] '
                "an input and an output price for a million tokens."
            )

    @contextmanager
    def call(self, messages: Messages) -> Iterator[Ticket]:
        """Calls in flight are held at their worst case, so concurrency cannot overspend."""
        prompt = math.ceil(estimate_prompt(messages) * HEADROOM)
        with self._changed:
            ticket = Ticket(prompt, self._wait_for_room(prompt))
            self._held.append(ticket)
            self.usage.calls += 1
        try:
            yield ticket
        finally:
            with self._changed:
                self._held = [each for each in self._held if each is not ticket]
                self.usage.prompt_tokens += ticket.prompt_tokens
                self.usage.reply_tokens += ticket.reply_tokens
                self._changed.notify_all()

    def _wait_for_room(self, prompt: int) -> int:
        """The reply's allowance. It is cut short only when no call in flight could free more."""
        settings = self._settings
        while settings.max_calls is None or self.usage.calls < settings.max_calls:
            room = self._room_for_reply(prompt)
            if room >= settings.max_reply_tokens:
                return settings.max_reply_tokens
            if self._held:
                self._changed.wait()
            elif room >= _FEWEST_REPLY_TOKENS:
                return int(room)
            else:
                break
        raise BudgetReached("the budget is spent, and progress is saved. Run again to go on.")

    def _room_for_reply(self, prompt: int) -> float:
        settings, usage, price = self._settings, self.usage, self.usage.price
        prompts = usage.prompt_tokens + prompt + sum(each.prompt_tokens for each in self._held)
        replies = usage.reply_tokens + sum(each.reply_tokens for each in self._held)
        room = math.inf if settings.max_tokens is None else settings.max_tokens - prompts - replies
        if settings.max_cost is None or price is None:
            return room
        money = settings.max_cost * 1e6 - prompts * price.input - replies * price.output
        return min(room, money / price.output if price.output else math.inf) if money >= 0 else 0
