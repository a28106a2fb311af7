"""When not to write: a closed gate, a retain on its way, a busy document, a busy server."""

from concurrent.futures import Future
from functools import partial
from time import monotonic, sleep

from tagctl.config import Limits
from tagctl.engine.fanout import Interruption
from tagctl.engine.idle import IN_USE, is_in_use, require_times
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.errors import Incomplete
from tagctl.gate import Permit
from tagctl.policy.document import Document
from tagctl.stores.interface import HasQueue, Queue, read_queue
from tagctl.util.threads import in_background

# Looking before every write would double its cost. The run's closing check covers the gap.
WRITES_BETWEEN_LOOKS = 10
# The next look is taken beside the last of those writes, and is kept for this long.
LOOK_KEEPS_SECONDS = 0.25
POLL_SECONDS = 5


class Pacer:
    """Says when the next write may go, and which documents should be left for a later run."""

    def __init__(
        self,
        session: Session,
        permit: Permit,
        limits: Limits,
        interruption: Interruption,
        progress: Progress,
    ) -> None:
        self._interruption = interruption
        self._session = session
        self._permit = permit
        self._limits = limits
        self._progress = progress
        self._queue = Queue()
        self._next_look: Future[Queue] | None = None
        self._next_look_expires = 0.0
        self._writes_left = 0
        require_times(session.reader, session.target, limits.idle)

    def look_again(self) -> None:
        """Read the queue and the backlog afresh before the next write."""
        self._writes_left = 0

    def wait_for_turn(self) -> None:
        """Wait until a write may go. Call it before reading the subject, which a wait outdates."""
        self._check_gate_and_interruption()
        if self._writes_left <= 0:
            self._wait_for_backlog()
            self._queue = self._look()
            self._writes_left = WRITES_BETWEEN_LOOKS
        self._writes_left -= 1
        if not self._writes_left:
            self._next_look_expires = monotonic() + LOOK_KEEPS_SECONDS
            self._next_look = in_background(partial(read_queue, self._session.reader))

    def reason_to_defer(self, live: Document) -> str | None:
        """Why a write to this document would probably not last, if it would not."""
        if self._queue.may_hold(live.id):
            return "a queued retain would replace its tags"
        return IN_USE if is_in_use(self._session, self._limits.idle, live) else None

    def _look(self) -> Queue:
        look, self._next_look = self._next_look, None
        if look and monotonic() < self._next_look_expires:
            return look.result()
        return read_queue(self._session.reader)

    def _wait_for_backlog(self) -> None:
        reader, bound = self._session.reader, self._limits.max_backlog
        if bound is None or not isinstance(reader, HasQueue):
            return
        deadline = monotonic() + self._limits.max_wait.total_seconds()
        while (backlog := reader.backlog()) > bound:
            if monotonic() >= deadline:
                raise Incomplete(
                    f"{backlog:,} facts still await consolidation, above --max-backlog {bound}. "
                    "Check that the server is consolidating, then run again."
                )
            self._progress.waiting(f"{backlog:,} facts await consolidation")
            sleep(min(POLL_SECONDS, max(0, deadline - monotonic())))
            self._check_gate_and_interruption()

    def _check_gate_and_interruption(self) -> None:
        self._interruption.check()
        self._permit.renew()
