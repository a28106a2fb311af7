"""The only code that writes a store: read, journal, write, read back."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tagctl.errors import Incomplete, TagctlError
from tagctl.ops.session import Session
from tagctl.policy.change import Change, Origin, staleness
from tagctl.policy.document import Document
from tagctl.state.journal import Intent, WriteState
from tagctl.stores.interface import Edit, Writer

MAX_FAILURES_IN_A_ROW = 5


class Result(StrEnum):
    VERIFIED = "verified"
    ALREADY = "already"
    SKIPPED = "skipped"
    STALE = "stale"
    FAILED = "failed"
    MISMATCH = "mismatch"


@dataclass(frozen=True, slots=True)
class Problem:
    document: str
    result: Result
    message: str


@dataclass
class Receipt:
    run: int
    counts: Counter[Result] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)

    @property
    def incomplete(self) -> bool:
        return bool(self.counts[Result.STALE] or self.counts[Result.FAILED])

    @property
    def mismatched(self) -> bool:
        return bool(self.counts[Result.MISMATCH])


def run_outcome(receipt: Receipt | None, incomplete: bool, stopped: TagctlError | None) -> str:
    if receipt and receipt.mismatched:
        return "mismatch"
    if stopped:
        return "stopped"
    return "incomplete" if incomplete or (receipt and receipt.incomplete) else "done"


class Applier:
    """Applying a change twice is harmless, which is all there is to recovering from a crash."""

    def __init__(
        self, session: Session, writer: Writer, run: int, models: Mapping[str, str]
    ) -> None:
        self.receipt = Receipt(run)
        self.group_size = writer.group_size
        self._session = session
        self._writer = writer
        self._models = models
        self._failures_in_a_row = 0

    def apply(
        self, changes: Sequence[Change], advance: Callable[[int], None] = lambda _: None
    ) -> None:
        size = self.group_size
        for start in range(0, len(changes), size):
            group = changes[start : start + size]
            self._writer.permit.renew()
            self._apply_group(group)
            advance(len(group))
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise Incomplete(
                    f"stopped after {self._failures_in_a_row} failed writes in a row: "
                    f"{self.receipt.problems[-1].message}. Check the store, then run again."
                )

    def check_still_there(self) -> None:
        """One more listing: a retain queued before a write undoes it after its read-back."""
        journal = self._session.state.journal
        entries = journal.of_run(self.receipt.run)
        verified = {e.change.id: e for e in entries if e.state is WriteState.VERIFIED}
        lost = {}
        for document in self._session.reader.documents() if verified else ():
            entry = verified.get(document.id)
            if entry and not entry.change.holds_in(document.tags):
                lost[entry.id] = WriteState.LOST
                self.receipt.counts[Result.VERIFIED] -= 1
                self._note(
                    document.id, Result.MISMATCH, "it read back, then another writer undid it"
                )
        journal.settle(lost)

    def _apply_group(self, changes: Sequence[Change]) -> None:
        try:
            live = self._session.reader.read([change.id for change in changes])
        except Incomplete as error:
            for change in changes:
                self._note(change.id, Result.FAILED, str(error))
            return
        due = [change for change in changes if self._is_due(change, live.get(change.id))]
        if due:
            self._write([(change, live[change.id]) for change in due])

    def _is_due(self, change: Change, live: Document | None) -> bool:
        if change.id in self._session.skips:
            self._note(change.id, Result.SKIPPED, "it is on the skip list")
        elif live is None:
            self._note(change.id, Result.STALE, "it is no longer in the store")
        elif change.holds_in(live.tags):
            self._note(change.id, Result.ALREADY)
        elif not live.reachable:
            self._note(change.id, Result.SKIPPED, "the store cannot address this id")
        elif reason := staleness(self._session.registry, change, live):
            self._note(change.id, Result.STALE, reason)
        else:
            return True
        return False

    def _write(self, due: list[tuple[Change, Document]]) -> None:
        journal = self._session.state.journal
        edits = [Edit(live, change.applied_to(live.tags)) for change, live in due]
        entries = journal.intend(self.receipt.run, [self._intent(*pair) for pair in due])
        moved: set[str] = set()
        failure = None
        try:
            moved = self._writer.write(edits)
        except Incomplete as error:
            failure = str(error)  # It may have committed all the same, so read it back.
        try:
            after = self._session.reader.read([edit.seen.id for edit in edits])
        except Incomplete as error:
            for edit in edits:  # The entries stay unsettled, for the next run to decide.
                self._note(edit.seen.id, Result.FAILED, failure or f"no read-back: {error}")
            return
        states = [self._judge(e, after.get(e.seen.id), e.seen.id in moved, failure) for e in edits]
        journal.settle(dict(zip(entries, states, strict=True)))

    def _judge(
        self, edit: Edit, after: Document | None, moved: bool, failure: str | None
    ) -> WriteState:
        document = edit.seen.id
        if moved or after is None:
            self._note(document, Result.STALE, "it changed or went away while it was being written")
            return WriteState.UNWRITTEN
        if set(after.tags) == set(edit.tags):
            self._note(document, Result.VERIFIED)
            return WriteState.VERIFIED
        if failure and set(after.tags) == set(edit.seen.tags):
            self._note(document, Result.FAILED, failure)
            # A request that timed out can still commit, so the next run has the last word.
            return WriteState.INTENDED
        wrote, read = (", ".join(sorted(tags)) or "no tags" for tags in (edit.tags, after.tags))
        self._note(document, Result.MISMATCH, f"wrote {wrote}, but read back {read}")
        return WriteState.MISMATCH

    def _intent(self, change: Change, live: Document) -> Intent:
        models = {}
        for tag in change.add:
            namespace = self._session.registry.read(tag).namespace
            if namespace and change.why.get(tag) == Origin.MODEL and tag not in live.tags:
                models[tag] = self._models.get(namespace.name, "")
        return Intent(replace(change, was=live.tags, content_hash=live.content_hash), models)

    def _note(self, document: str, result: Result, message: str | None = None) -> None:
        self.receipt.counts[result] += 1
        if message:
            self.receipt.problems.append(Problem(document, result, message))
        if result in (Result.FAILED, Result.MISMATCH):
            self._failures_in_a_row += 1
        elif result is Result.VERIFIED:
            self._failures_in_a_row = 0


def carry_out(work: Callable[[], None], applier: Applier | None) -> TagctlError | None:
    """Do the work, then the closing check even if the work was stopped. Returns what stopped it."""
    stopped = None
    for step in (work, applier.check_still_there) if applier else (work,):
        try:
            step()
        except TagctlError as error:
            stopped = stopped or error
    return stopped
