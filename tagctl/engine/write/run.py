"""A run that writes to one store. Every command that writes does it through `open_write_run`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from time import monotonic

from tagctl.bank.impact import Snapshot
from tagctl.config import Limits
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import Allowance, Selection
from tagctl.engine.planning.proposal import take_snapshot
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.engine.write.applier import Applier
from tagctl.engine.write.closing import ClosingCheck
from tagctl.engine.write.decisions import Source
from tagctl.engine.write.pacing import Pacer
from tagctl.engine.write.receipt import run_outcome
from tagctl.engine.write.unfinished import take_over
from tagctl.errors import Refused, TagctlError
from tagctl.gate import Permit
from tagctl.policy.change import Change
from tagctl.state.journal import Run
from tagctl.state.plans import Changes
from tagctl.stores.connect import open_writer
from tagctl.stores.interface import Page
from tagctl.util.spool import Spool

# Every group rewrites the whole file, so their number must not grow with it.
GROUPS_IN_A_FILE = 4
SMALLEST_GROUP = 1_000
# A slow model's work still reaches the file.
LONGEST_HOLD_SECONDS = 300
MOST_REWRITES = 2


class WriteLimits:
    """The bounds on one command's writes, which all of its banks share."""

    def __init__(self, selection: Selection, limits: Limits, max_writes: int | None = None) -> None:
        self.selection = selection
        self.limits = limits
        self.writes = Allowance(max_writes)
        self.one_at_a_time = threading.Lock()
        self._removals = Allowance(limits.max_removals)

    def reserve_removals(self, count: int, remedy: str | None = None) -> None:
        """Raise if so many more documents may not lose a tag with nothing in its place."""
        most = self.limits.max_removals
        remedy = remedy or f"pass --max-removals {count}"
        if count > most:
            raise Refused(
                f"{count:,} documents would lose a tag with nothing in its place, above the limit "
                f"of {most:,}. Nothing was written. If you mean it, {remedy}."
            )
        if self._removals.take(count, or_nothing=True) < count:
            raise Refused(
                f"with other banks, more than {most:,} documents would lose a tag with nothing in "
                "its place. Nothing was written here. If you mean it, raise --max-removals."
            )

    def reserve_more(self, count: int) -> None:
        """Raise if a run that has begun to write may not take a tag from so many more documents."""
        if self._removals.take(count, or_nothing=True) < count:
            raise Refused(
                f"stopped, since more than {self.limits.max_removals:,} documents would lose a tag "
                "with nothing in its place. Read the plan. If you mean it, raise --max-removals."
            )


class WriteRun:
    """Takes changes, and writes each through the journal and the read-back."""

    def __init__(self, session: Session, applier: Applier, documents: int) -> None:
        self.receipt = applier.receipt
        self.replaces_a_file = applier.replaces_a_file
        self.stopped: TagctlError | None = None
        """What ended the work early. The caller may give a cause that lies outside the writes."""
        self.has_other_errors = False
        """For the caller to set, if the run is incomplete for a cause outside the writes."""
        self.snapshot: Snapshot | None = None
        self._session = session
        self._applier = applier
        self._group = max(SMALLEST_GROUP, documents // GROUPS_IN_A_FILE)
        self._held, self._held_since = Spool(Change), monotonic()

    @property
    def written(self) -> Changes:
        """The changes that reached the store."""
        return self._applier.read_back.written

    def take_snapshot(self, settings: RecallSettings) -> None:
        """Note what the store has derived, since the cost of the writes is counted from that."""
        reader, target = self._session.reader, self._session.target
        self.snapshot = self.snapshot or take_snapshot(reader, target, settings, has_changes=True)

    def write(
        self, changes: Iterable[Change], advance: Callable[[int], None] = lambda _: None
    ) -> None:
        """Write the changes now. `advance` is told how many more are done."""
        self._applier.apply(changes, advance)

    def put(self, changes: Iterable[Change]) -> None:
        """Write to a bank now, and to a file once a large group is held.

        A kill loses nothing that is held, as long as the caller can work it out again.
        """
        if not self.replaces_a_file:
            self.write(changes)
            return
        self._held.extend(changes)
        if len(self._held) >= self._group or monotonic() - self._held_since > LONGEST_HOLD_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Write what is held."""
        held, self._held = self._held, Spool(Change)
        if held:
            self.write(held)
        self._held_since = monotonic()

    @contextmanager
    def recording_a_stop(self) -> Iterator[None]:
        """Keep the first TagctlError in `stopped`, in place of raising it."""
        try:
            yield
        except TagctlError as error:
            self.stopped = self.stopped or error


@contextmanager
def open_write_run(
    session: Session,
    permit: Permit,
    bounds: WriteLimits,
    *,
    command: str,
    source: Source,
    progress: Progress,
    plan_digest: str | None = None,
    documents: int = 0,
    pages: Mapping[str, Page] | None = None,
) -> Iterator[WriteRun]:
    """Open the store's writer and a run in the journal.

    A TagctlError in the block ends it, and is kept in `stopped`. Either way, what is held is then
    written, every write is checked once more and made again if a retain overtook it, and the run's
    outcome is recorded. `documents` is the size of the store, and `pages` has the text for each
    change that stores one.
    """
    selection, journal = bounds.selection, session.state.journal
    pacer = Pacer(session, permit, bounds.limits, selection.interruption, progress)
    with (
        closing(open_writer(permit)) as writer,
        journal.run(command, plan_digest, selection.set_id) as run,
    ):
        is_rebuild_owed = _was_cut_short(journal.runs(), run)  # Before their writes are taken over.
        if pages:
            take_over(session, run, pages)
        applier = Applier(
            session,
            writer,
            pacer,
            run,
            source,
            bounds.writes,
            bounds.one_at_a_time,
            pages or {},
        )
        writes = WriteRun(session, applier, documents)
        with writes.recording_a_stop():
            yield writes
        with writes.recording_a_stop():
            writes.flush()
        with writes.recording_a_stop():
            check = ClosingCheck(
                session, applier.read_back, writes.receipt, selection.interruption, progress
            )
            for tries_left in reversed(range(MOST_REWRITES + 1)):
                lost = check.recheck_writes(may_write_again=bool(tries_left) and not writes.stopped)
                if not lost:
                    break
                applier.apply_again(lost)
        with writes.recording_a_stop():
            writer.ask_for_rebuild(is_owed=is_rebuild_owed)
        if session.decisions.was_added_to:
            writes.receipt.decision_files.append(session.decisions.path)
        run.outcome = run_outcome(writes.receipt, writes.has_other_errors, writes.stopped)


def _was_cut_short(runs: list[Run], this: Run) -> bool:
    """Whether some run wrote and was stopped or killed, with no whole run since."""
    for run in reversed(runs):
        if run.id == this.id or run.command == "sweep":
            continue
        if run.outcome not in (None, "stopped"):
            return False
        if run.written:
            return True
    return False
