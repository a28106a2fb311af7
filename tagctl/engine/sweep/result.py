"""What a sweep reports, and the tally that gives each listed document its one outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from operator import attrgetter

from tagctl.bank.impact import Impact
from tagctl.classify.interface import Usage
from tagctl.engine.fanout import Summed, of_bank
from tagctl.engine.plan_summary import PlanResult
from tagctl.engine.progress import Progress
from tagctl.engine.session import Listing, Session
from tagctl.engine.sweep.dispatcher import BatchOutcome
from tagctl.engine.sweep.work_queue import Agenda
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.plan import is_undecided, open_namespaces, questions_for
from tagctl.registry.model import Namespace
from tagctl.state.cursor import Cursor, save_cursor
from tagctl.util.spool import Spool

_COUNTS = ("documents", "skipped", "classified", "undecided", "remaining", "private")


class Outcome(StrEnum):
    """What became of one listed document in a sweep. Each has exactly one."""

    FILLED = "filled"
    UNDECIDED = "undecided"
    FAILED = "failed"
    REMAINING = "remaining"
    NO_TEXT = "no_text"
    UNREACHABLE = "unreachable"
    GONE = "gone"
    SKIPPED = "skipped"
    PRIVATE = "private"
    NOTHING_TO_ASK = "nothing_to_ask"


@dataclass(frozen=True, slots=True)
class Unanswered:
    document: str
    message: str
    target: str | None = None


@dataclass
class SweepResult(Summed):
    target: str
    model: str
    documents: int = 0
    skipped: int = 0
    classified: int = 0
    undecided: int = 0
    remaining: int = 0
    """Documents not reached, because of `limit` or because the run stopped."""
    private: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """They add up to `documents`. The counts above can overlap."""
    usage: Usage | None = None
    calls_saved: int | None = None
    errors: list[Unanswered] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanResult | None = None
    receipt: Receipt | None = None
    impact: Impact | None = None
    """Of the writes, when there is no plan to carry it."""
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""

    def merge(self, bank: str, part: "SweepResult") -> dict[str, int]:
        figures = self.add_counts(part, _COUNTS)
        self.outcomes += part.outcomes
        if part.calls_saved is not None:
            self.calls_saved = (self.calls_saved or 0) + part.calls_saved
        if part.stopped:
            self.failures[bank] = part.stopped
        self.errors += [replace(error, target=bank) for error in part.errors]
        self.warnings += of_bank(bank, part.warnings)
        self.notes += [note for note in part.notes if note not in self.notes]
        writes = self.receipt.merge(bank, part.receipt) if self.receipt and part.receipt else {}
        # A sweep skips a document before any write, so its own count is the one to keep.
        return writes | figures | {"errors": len(part.errors)}


@dataclass(slots=True)
class _Mark:
    document: str
    outcome: Outcome


class Tally:
    def __init__(self, session: Session, listing: Listing, model: str, progress: Progress) -> None:
        self.result = SweepResult(str(session.target), model, len(listing))
        self.cursor = Cursor(target=str(session.target), run=0, model=model, total=0)
        self._session = session
        self._listing = listing
        self._progress = progress
        self._marks = Spool(_Mark, attrgetter("document"))

    def count(self, batch: BatchOutcome) -> None:
        """Also brings the listing up to date with what was read for its text."""
        result = self.result
        for fresh in batch.fresh:
            self._listing.refresh(fresh)
        for document_id in batch.gone:
            self._listing.forget(document_id)
        result.classified += len(batch.answered)
        result.outcomes[Outcome.GONE] += len(batch.gone)
        result.warnings += map(no_text, batch.textless)
        result.errors += [Unanswered(*pair) for pair in batch.failed.items()]
        self.mark(batch.answered, Outcome.FILLED)
        self.mark(batch.failed, Outcome.FAILED)
        self.mark(batch.textless, Outcome.NO_TEXT)
        self.mark(batch.private, Outcome.PRIVATE)

    def mark(self, ids: Iterable[str], outcome: Outcome) -> None:
        """Note what became of documents, where the documents themselves will not show it."""
        self._marks.extend(_Mark(each, outcome) for each in ids)

    def advance(self, done: Sequence[str] = ()) -> None:
        cursor, receipt = self.cursor, self.result.receipt
        cursor.done += len(done)
        cursor.failed = len(self.result.errors)
        cursor.written = receipt.counts[Result.VERIFIED] if receipt else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self._session.folder.cursor_path, cursor)
        if done:
            self._progress.advance(len(done))

    def sum_up(self, agenda: Agenda) -> None:
        """Give each listed document its one outcome."""
        session, result = self._session, self.result
        failed = {error.document for error in result.errors}
        result.errors += [
            Unanswered(id, why) for id, why in session.unread.items() if id not in failed
        ]
        result.errors.sort(key=lambda error: error.document)
        result.warnings = list(
            dict.fromkeys([*result.warnings, *agenda.obstacles, *session.warnings])
        )
        obstructed = {each.document for each in agenda.obstacles}
        withheld = {each.document for each in session.warnings if each.code == "withheld"}
        for document in self._listing:
            outcome = self._outcome(document, agenda, document.id in obstructed)
            result.outcomes[outcome] += 1
            result.remaining += outcome is Outcome.REMAINING
            result.skipped += outcome is Outcome.SKIPPED
            result.private += outcome is Outcome.PRIVATE or session.is_private(document)
            result.undecided += outcome is Outcome.UNDECIDED and document.id not in withheld

    def _outcome(self, document: Document, agenda: Agenda, is_obstructed: bool) -> Outcome:
        session = self._session
        mark = self._marks.find(document.id) if self._marks else None
        if document.id in session.skips:
            return Outcome.SKIPPED
        if document.id in session.unread:
            return Outcome.FAILED
        if mark and mark.outcome is not Outcome.FILLED:
            return mark.outcome
        if mark is None and agenda.holds(document.id):
            return Outcome.REMAINING
        if mark is None and session.is_private(document):
            return Outcome.PRIVATE
        if is_obstructed or not document.readable:
            return Outcome.NO_TEXT if document.reachable else Outcome.UNREACHABLE
        if self._is_undecided(document, agenda.chosen, agenda.askable):
            return Outcome.UNDECIDED
        return Outcome.FILLED if mark else Outcome.NOTHING_TO_ASK

    def _is_undecided(
        self, document: Document, chosen: Sequence[Namespace], askable: Sequence[Namespace]
    ) -> bool:
        """Not while there is still a question to ask: then it failed, or was not reached."""
        registry = self._session.registry
        if not open_namespaces(registry, document.tags, chosen):
            return False
        prior = self._session.prior(document)
        return is_undecided(registry, document, prior, chosen) and not any(
            each in askable for each in questions_for(registry, document, prior, chosen)
        )
