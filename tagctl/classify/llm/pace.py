"""How often a model's server may be called. It is learnt from the server, for all threads."""

import logging
import threading
import time
from collections.abc import Callable

from tagctl.classify.interface import Withdrawn
from tagctl.errors import Halted
from tagctl.util import http

# With no wait named, backing off this many times outlasts a limit for each minute.
MAX_REFUSALS_IN_A_ROW = 10
MAX_SECONDS_REFUSED = 300
SLOWER, FASTER = 1.5, 0.95

_log = logging.getLogger(__name__)


class Pace:
    """Starts calls one by one, with a gap that grows at each 429 and shrinks at each answer."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self.slowdowns = 0
        self._least_gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._gap = self._least_gap
        self._next_start = 0.0
        self.refusals_in_a_row = 0
        self._seconds_refused = 0.0
        self._lock = threading.Lock()
        self._turn_lock = threading.Lock()

    def wait_for_turn(self, is_wanted: Callable[[], bool]) -> int:
        """Block until a call may start. Raises Withdrawn if it stops being wanted meanwhile.

        Returns the number of slowdowns so far, to give to `slow_down` if the call is refused.
        """
        with self._turn_lock:
            if (left := self._next_start - time.monotonic()) > 0:
                _log.info("waiting %.1f s before the next call to the model", left)
            while is_wanted():
                with self._lock:
                    now = time.monotonic()
                    if (left := self._next_start - now) <= 0:
                        self._next_start = now + self._gap
                        return self.slowdowns
                time.sleep(min(left, 0.5))
        raise Withdrawn

    def speed_up(self) -> None:
        """Shorten the gap, after the server has taken a call."""
        with self._lock:
            self._gap = max(self._least_gap, self._gap * FASTER)
            self.refusals_in_a_row, self._seconds_refused = 0, 0.0

    def slow_down(self, slowdowns_seen: int, wait: float | None, message: str) -> None:
        """Pause all calls and widen the gap. Raises Halted if waiting will not help now."""
        if wait is not None and wait > http.LONGEST_WAIT_SECONDS:
            raise Halted(f"{message}, and asks for a wait of {wait:,.0f} s. Run again after that.")
        with self._lock:
            # Calls that were in flight together are refused together, which is news only once.
            if slowdowns_seen == self.slowdowns:
                wait = wait or self._backoff()
                self._count_refusal(wait, message)
                wider_gap = max(self._gap * SLOWER, min(wait, 1))
                widest_gap = max(60, self._least_gap)
                self._gap = min(wider_gap, widest_gap)
                _log.info("rate limited: pausing %.1f s, then a call each %.1f s", wait, self._gap)
            self._next_start = max(self._next_start, time.monotonic() + (wait or 0))

    def _backoff(self) -> float:
        """Return how long to pause when the server names no wait."""
        doubled: float = http.FIRST_WAIT_SECONDS * 2**self.refusals_in_a_row
        return min(doubled, http.LONGEST_BACKOFF_SECONDS)

    def _count_refusal(self, wait: float, message: str) -> None:
        """Count a slowdown, and raise Halted once they have gone on for too long."""
        self.slowdowns += 1
        self.refusals_in_a_row += 1
        self._seconds_refused += wait
        too_often = self.refusals_in_a_row >= MAX_REFUSALS_IN_A_ROW
        if too_often or self._seconds_refused > MAX_SECONDS_REFUSED:
            raise Halted(
                f"stopped after {self.refusals_in_a_row} calls in a row were told to wait: "
                f"{message}. Check the account's limits, then run again."
            )
