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
    """Estimate a text's tokens, with no tokeniser.

    A token is taken to be a short word, two digits, a little punctuation or one other character.
    """
    return len(_PIECE.findall(text))


def estimate_prompt(messages: Messages) -> int:
    """Estimate a prompt's tokens, with a few for the markers around each message."""
    return sum(estimate_tokens(message["content"]) + 5 for message in messages)


@dataclass(frozen=True)
class Tokens:
    """The tokens that one call cost, or may cost."""

    prompt: int = 0
    reply: int = 0
    unlisted: int = 0
    """The part of the reply that shows only in the server's total, and that no limit bounds."""


@dataclass(eq=False)
class Reservation:
    """The part of the budget that is set aside for one call while it is in flight."""

    reply_limit: int
    """The most reply tokens that the request may ask for."""
    worst_case: Tokens
    spent: Tokens | None = None
    """What the call cost. The caller sets it, and it stays None if no call is made."""


class Meter:
    """Adds up a run's calls and tokens, and lets a call start only if the budget covers it."""

    def __init__(self, settings: ClassifierSettings) -> None:
        self._settings = settings
        self.usage = Usage(price=settings.prices.get(settings.model), server=settings.server)
        self._in_flight: list[Reservation] = []
        self._call_ended = threading.Condition()
        self._headroom = HEADROOM
        """What a prompt's estimate is multiplied by. It grows if the server counts more."""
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
    def reserve(self, messages: Messages) -> Iterator[Reservation]:
        """Set aside budget for one call, and count what it spent when the block ends.

        Calls in flight are held at their worst case, so concurrency cannot overspend. Raises
        Halted if the budget has no room for the call.
        """
        estimate = estimate_prompt(messages)
        with self._call_ended:
            reservation = self._wait_for_room(estimate)
            self._in_flight.append(reservation)
        try:
            yield reservation
        finally:
            with self._call_ended:
                self._in_flight.remove(reservation)
                if reservation.spent is not None:
                    self._record(reservation, reservation.spent, estimate)
                self._call_ended.notify_all()

    def _record(self, reservation: Reservation, spent: Tokens, estimate: int) -> None:
        """Add a finished call to the usage, and learn from it how much later calls may cost."""
        self.usage.calls += 1
        self.usage.prompt_tokens += spent.prompt
        self.usage.reply_tokens += spent.reply
        was_lost = spent is reservation.worst_case
        if was_lost or not spent.prompt:
            return  # It shows nothing of how the server counts.
        overrun = max(spent.unlisted, spent.reply - reservation.reply_limit)
        self._overrun = max(self._overrun, math.ceil(overrun * HEADROOM))
        self._headroom = max(self._headroom, 1.2 * spent.prompt / estimate)
        self._may_overlap = True

    def _wait_for_room(self, estimate: int) -> Reservation:
        """Wait until a call with a prompt of this size fits the budget, and reserve for it.

        The reply limit is lowered only when no call in flight could free more room.
        """
        while self._in_flight and not self._fits_beside_others(estimate):
            self._call_ended.wait()
        full_limit = self._settings.max_reply_tokens
        reply_limit = int(min(self._room_for_reply(estimate), full_limit))
        if not self._has_calls_left() or reply_limit < min(_FEWEST_REPLY_TOKENS, full_limit):
            raise Halted("the budget is spent, and progress is saved. Run again to go on.")
        worst_case = Tokens(self._worst_prompt(estimate), reply_limit + self._overrun)
        return Reservation(reply_limit, worst_case)

    def _fits_beside_others(self, estimate: int) -> bool:
        """Return whether one more call can have its full reply limit beside those in flight."""
        if not self._may_overlap or not self._has_calls_left():
            return False
        room = self._room_for_reply(estimate)
        if self._overrun:
            room -= MOST_THINKING * (len(self._in_flight) + 1)
        return room >= self._settings.max_reply_tokens

    def _has_calls_left(self) -> bool:
        max_calls = self._settings.max_calls
        return max_calls is None or self.usage.calls + len(self._in_flight) < max_calls

    def _worst_prompt(self, estimate: int) -> int:
        return math.ceil(estimate * self._headroom)

    def _room_for_reply(self, estimate: int) -> float:
        """Return the reply limit that the budget leaves for a new call. Infinite with no budget."""
        settings, price = self._settings, self.usage.price
        prompt_tokens = self.usage.prompt_tokens + self._worst_prompt(estimate)
        reply_tokens = self.usage.reply_tokens
        for other in self._in_flight:
            prompt_tokens += other.worst_case.prompt
            reply_tokens += other.worst_case.reply

        room = math.inf
        if settings.max_tokens is not None:
            room = settings.max_tokens - prompt_tokens - reply_tokens
        if settings.max_cost is not None and price is not None:
            # Prices are for a million tokens.
            money_left = (
                settings.max_cost * 1e6 - prompt_tokens * price.input - reply_tokens * price.output
            )
            if money_left < 0:
                room = 0
            elif price.output:
                room = min(room, money_left / price.output)
        return room - self._overrun
