"""Count what a chat model is asked and what it costs, and hold a run to its budget."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from tagctl.classify.interface import Usage
from tagctl.classify.llm.prompt import Messages
from tagctl.config import ClassifierSettings
from tagctl.errors import Halted, InputError

# A call is let through only if it fits with its prompt this much larger than estimated.
HEADROOM = 1.5
# Where thinking escapes the reply limit, calls overlap only while each has room for this much.
MOST_THINKING = 32_000
_FEWEST_REPLY_TOKENS = 256
_PIECE = re.compile(r"[A-Za-z]{1,9}|\d{1,2}|[!-/:-@\[-`{-~]{1,3}|\n+|[^\x00-\x7f]")


@lru_cache(maxsize=64)  # One call asks about each of its messages several times.
def estimate_tokens(text: str) -> int:
    """With no tokeniser: a short word, two digits, a little punctuation or one other character."""
    return len(_PIECE.findall(text))


def estimate_prompt(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) + 5 for message in messages)


@dataclass(frozen=True)
class Tokens:
    prompt: int = 0
    reply: int = 0
    unlisted: int = 0
    """The part of the reply that shows only in the server's total, and that no limit bounds."""


@dataclass(eq=False)
class Ticket:
    """One call's place in the budget."""

    allowance: int
    """The reply limit to ask for."""
    worst: Tokens
    spent: Tokens | None = None
    """None until the call is made."""


class Meter:
    def __init__(self, settings: ClassifierSettings) -> None:
        self._settings = settings
        self.usage = Usage(price=settings.prices.get(settings.model))
        self._held: list[Ticket] = []
        self._changed = threading.Condition()
        self._headroom = HEADROOM
        self._overrun = 0
        """The most that a reply has cost beyond what its limit bounds."""
        # Only an answer shows how this server counts, so under a budget the first call goes alone.
        self._may_overlap = settings.max_tokens is None and settings.max_cost is None
        if settings.max_cost is not None and self.usage.price is None:
            raise InputError(
                "--max-cost needs a price. In tagctl.toml, give "
                f'[classifier.prices."{settings.model}"] '
                "an input and an output price for a million tokens."
            )

    @contextmanager
    def call(self, messages: Messages) -> Iterator[Ticket]:
        """Calls in flight are held at their worst case, so concurrency cannot overspend."""
        estimate = estimate_prompt(messages)
        with self._changed:
            ticket = self._wait_for_room(estimate)
            self._held.append(ticket)
        try:
            yield ticket
        finally:
            with self._changed:
                self._held.remove(ticket)
                if ticket.spent:
                    self._count(ticket, ticket.spent, estimate)
                self._changed.notify_all()

    def _count(self, ticket: Ticket, spent: Tokens, estimate: int) -> None:
        self.usage.calls += 1
        self.usage.prompt_tokens += spent.prompt
        self.usage.reply_tokens += spent.reply
        if spent.prompt and spent is not ticket.worst:
            overrun = max(spent.unlisted, spent.reply - ticket.allowance)
            self._overrun = max(self._overrun, math.ceil(overrun * HEADROOM))
            self._headroom = max(self._headroom, 1.2 * spent.prompt / estimate)
            self._may_overlap = True

    def _wait_for_room(self, estimate: int) -> Ticket:
        """The reply's allowance is cut short only when no call in flight could free more."""
        settings = self._settings
        while True:
            calls = self.usage.calls + len(self._held)
            prompt = math.ceil(estimate * self._headroom)
            room = self._room_for_reply(prompt) - self._overrun
            has_call = settings.max_calls is None or calls < settings.max_calls
            allowance = int(min(room, settings.max_reply_tokens)) if has_call else 0
            spare = room - (MOST_THINKING * (len(self._held) + 1) if self._overrun else 0)
            fits_beside = self._may_overlap and has_call and spare >= settings.max_reply_tokens
            if self._held and not fits_beside:
                self._changed.wait()
            elif allowance >= min(_FEWEST_REPLY_TOKENS, settings.max_reply_tokens):
                return Ticket(allowance, Tokens(prompt, allowance + self._overrun))
            else:
                raise Halted("the budget is spent, and progress is saved. Run again to go on.")

    def _room_for_reply(self, prompt: int) -> float:
        settings, usage, price = self._settings, self.usage, self.usage.price
        prompts = usage.prompt_tokens + prompt + sum(each.worst.prompt for each in self._held)
        replies = usage.reply_tokens + sum(each.worst.reply for each in self._held)
        room = math.inf if settings.max_tokens is None else settings.max_tokens - prompts - replies
        if settings.max_cost is None or price is None:
            return room
        money = settings.max_cost * 1e6 - prompts * price.input - replies * price.output
        return min(room, money / price.output if price.output else math.inf) if money >= 0 else 0
