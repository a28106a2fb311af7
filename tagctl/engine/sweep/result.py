"""What a sweep reports, and the tally that gives each listed document its one outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from tagctl.bank.impact import UNKNOWN_IMPACT, Impact
from tagctl.classify.interface import Usage
from tagctl.engine.fanout import Figures, Summed, of_bank
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import Proposal
from tagctl.engine.planning.summary import Group, PlanResult
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.progress import Progress
from tagctl.engine.recall import GUARD_OFF
from tagctl.engine.session import Listing, Session
from tagctl.engine.sweep.dispatcher import BatchOutcome
from tagctl.engine.sweep.exam import Grade
from tagctl.engine.sweep.work_queue import WorkQueue
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.selector import spellings
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.reconcile.plan import is_undecided, open_namespaces, questions_for
from tagctl.reconcile.recheck import open_to_doubt, outgrown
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
    DEFERRED = "deferred"
    NOT_SELECTED = "not_selected"
    CONFIRMED = "confirmed"
    DISPUTED = "disputed"


@dataclass(frozen=True, slots=True)
class Unanswered:
    """A document for which no verdict came, and why."""

    OMITS_NONE = True

    document: str
    message: str
    target: str | None = None


@dataclass
class SweepResult(Summed):
    """What a sweep classified, and the plan that it made or the writes that it did."""

    JSON_KEYS = (
        "plan=plan_path digest models reverts changes removals groups impact=impact_or_nulls "
        "target model server documents skipped classified undecided remaining outcomes errors "
        "warnings tests notes private usage=spent calls_saved applied tagged failing_tests stopped "
        "targets failures"
    )

    target: str
    model: str
    documents: int = 0
    skipped: int = 0
    classified: int = 0
    undecided: int = 0
    remaining: int = 0
    """Documents not reached, because of `limit` or because the run stopped."""
    private: int = 0
    outcomes: Counter[Outcome] = field(default_factory=lambda: Counter(dict.fromkeys(Outcome, 0)))
    """They add up to `documents`. The counts above can overlap."""
    usage: Usage | None = None
    calls_saved: int | None = None
    tests: list[Grade] = field(default_factory=list)
    """What this run's test of a chat model found, in each namespace."""
    errors: list[Unanswered] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanResult | None = None
    applied: Receipt | None = None
    """The counts of `apply`, if the sweep wrote."""
    failing_tests: list[Finding] | None = None
    """The recall tests that fail after its writes. None if it ran none."""
    is_guarded: bool = True
    """Whether the gate names the bank for the guard, or each that had a write deferred."""
    impact: Impact | None = None
    """Of the plan, or of the writes. None when the store could not be read."""
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""

    proposal: Proposal | None = None
    """The changes, before they are saved as a plan."""
    had_questions: bool = False
    """Whether or not the classifier could answer them."""
    gaps: Counter[str] = field(default_factory=Counter)
    """If it had none: for each of a model's namespaces, how many documents lack it all the same."""

    @property
    def server(self) -> str | None:
        """The base URL that texts were sent to. None for the learner, which sends nothing."""
        return self.usage.server if self.usage else None

    @property
    def changes(self) -> int:
        """How many changes are in the plan, or were written."""
        return len(self.proposal.changes) if self.proposal else 0

    @cached_property
    def tagged(self) -> dict[str, int]:
        """How many documents it gave each tag, the commonest first. Empty for a plan."""
        if not (self.applied and self.proposal):
            return {}
        written = self.proposal.changes.of_kind("document")
        return dict(Counter(tag for change in written for tag in change.add).most_common())

    @property
    def went_well(self) -> bool:
        """Whether it applied, and met nothing that a person must mend."""
        receipt = self.applied
        if receipt is None or self.errors or self.stopped or self.failures:
            return False
        if any(each.code == GUARD_OFF for each in self.warnings):
            return False
        fine = (Result.VERIFIED, Result.ALREADY, Result.DEFERRED)
        return receipt.counts.total() == sum(map(receipt.count, fine))

    @property
    def impact_or_nulls(self) -> Impact | dict[str, None]:
        """The impact as JSON has it."""
        return self.impact or UNKNOWN_IMPACT

    @property
    def spent(self) -> Usage:
        """The usage, which for the learner is none at all."""
        return self.usage or Usage()

    @property
    def plan_path(self) -> Path | None:
        """The plan's file."""
        return self.plan.path if self.plan else None

    @property
    def digest(self) -> str | None:
        """The plan's digest. Like the properties below, it is None if no plan was made."""
        return self.plan.digest if self.plan else None

    @property
    def models(self) -> list[str] | None:
        """The classifiers behind the plan's tags."""
        return self.plan.models if self.plan else None

    @property
    def reverts(self) -> int | None:
        """The run that the plan undoes, which for a sweep's is none."""
        return self.plan.reverts if self.plan else None

    @property
    def removals(self) -> int | None:
        """The documents that the plan leaves with a tag fewer."""
        return self.plan.removals if self.plan else None

    @property
    def groups(self) -> list[Group] | None:
        """The plan's changes, grouped."""
        return self.plan.groups if self.plan else None

    def merge(self, bank: str, part: "SweepResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        figures = self.add_counts(part, _COUNTS)
        planned = (
            self.proposal.merge(bank, part.proposal) if self.proposal and part.proposal else {}
        )
        self.outcomes.update(part.outcomes)
        self.had_questions |= part.had_questions
        self.gaps += part.gaps
        if part.calls_saved is not None:
            self.calls_saved = (self.calls_saved or 0) + part.calls_saved
        if part.stopped:
            self.failures[bank] = part.stopped
        if part.failing_tests is not None:
            self.failing_tests = [*(self.failing_tests or ()), *of_bank(bank, part.failing_tests)]
        if part.applied and part.applied.deferred:
            self.is_guarded &= part.is_guarded
        self.tests += [replace(grade, target=bank) for grade in part.tests]
        self.errors += [replace(error, target=bank) for error in part.errors]
        self.warnings += of_bank(bank, part.warnings)
        self.notes += [note for note in part.notes if note not in self.notes]
        writes = self.applied.merge(bank, part.applied) if self.applied and part.applied else {}
        # A sweep skips a document before any write, so its own count is the one to keep.
        return {**planned, **writes, **figures, "errors": len(part.errors)}


@dataclass(slots=True)
class _Mark:
    document: str
    outcome: Outcome


class Tally:
    """Keeps a sweep's result, cursor and progress up to date as its batches end."""

    def __init__(
        self, result: SweepResult, session: Session, listing: Listing, progress: Progress
    ) -> None:
        self.cursor = Cursor(target=result.target, run=0, model=result.model, total=0)
        self._result = result
        self._session = session
        self._listing = listing
        self._progress = progress
        self._marks: Spool[_Mark] = Spool(_Mark, attrgetter("document"))
        self._disputed: set[str] = set()

    def count(self, batch: BatchOutcome) -> None:
        """Count a batch, and bring the listing up to date with what was read for it."""
        result = self._result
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

    def mark_disputed(self, document_id: str) -> None:
        """Note that a recheck plans another value for a document."""
        self._disputed.add(document_id)

    def advance(self, done: Sequence[str] = ()) -> None:
        """Move the cursor past these documents, and save it."""
        cursor, receipt = self.cursor, self._result.applied
        cursor.done += len(done)
        cursor.failed = len(self._result.errors)
        cursor.written = receipt.counts[Result.VERIFIED] if receipt else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self._session.folder.cursor_path, cursor)
        if done:
            self._progress.advance(len(done))

    def sum_up(
        self, planner: Planner, texts: TextSource, queue: WorkQueue, selected: set[str] | None
    ) -> None:
        """Give each listed document its one outcome, and gather the errors and warnings."""
        result = self._result
        failed = {error.document for error in result.errors}
        unread = planner.unread.items()
        result.errors += [Unanswered(id, why) for id, why in unread if id not in failed]
        result.errors.sort(key=lambda error: error.document)
        warnings = [*result.warnings, *queue.obstacles, *planner.warnings]
        result.warnings = list(dict.fromkeys(warnings))
        obstructed = {each.document for each in queue.obstacles}
        withheld = {each.document for each in planner.warnings if each.code == "withheld"}

        def outcome_of(document: Document) -> Outcome:
            mark = self._marks.find(document.id) if self._marks else None
            if selected is not None and document.id not in selected:
                return Outcome.NOT_SELECTED
            if document.id in self._session.skips:
                return Outcome.SKIPPED
            if document.id in planner.unread:
                return Outcome.FAILED
            if mark and mark.outcome is not Outcome.FILLED:
                return mark.outcome
            if mark is None and queue.holds(document.id):
                return Outcome.REMAINING
            if mark is None and texts.is_private(document):
                return Outcome.PRIVATE
            if document.id in obstructed or not document.readable:
                return Outcome.NO_TEXT if document.reachable else Outcome.UNREACHABLE
            if queue.focus.recheck:
                return self._recheck_outcome(planner, queue, document)
            if _is_left_undecided(planner, queue, document) or (
                mark and _keeps_outgrown_tags(planner, document)
            ):
                return Outcome.UNDECIDED
            return Outcome.FILLED if mark else Outcome.NOTHING_TO_ASK

        for document in self._listing:
            outcome = outcome_of(document)
            result.outcomes[outcome] += 1
            result.private += outcome is Outcome.PRIVATE or texts.is_private(document)
            result.undecided += outcome is Outcome.UNDECIDED and document.id not in withheld
        result.remaining = result.outcomes[Outcome.REMAINING]
        result.skipped = result.outcomes[Outcome.SKIPPED]
        result.had_questions, result.gaps = bool(queue.wanted), queue.gaps

    def _recheck_outcome(self, planner: Planner, queue: WorkQueue, document: Document) -> Outcome:
        if document.id in self._disputed:
            return Outcome.DISPUTED
        prior = planner.prior(document)
        doubted = queue.focus.doubted(self._session.registry, document, prior)
        if not doubted:
            return Outcome.NOTHING_TO_ASK
        present = spellings(self._session.registry, document.tags)
        for namespace in doubted:
            verdict = prior.verdicts.get(namespace.name)
            values = verdict.values if isinstance(verdict, Labelled) else ()
            has_value = open_to_doubt(self._session.registry, document, prior, namespace)
            if has_value and present.isdisjoint(map(namespace.tag, values)):
                return Outcome.UNDECIDED
        return Outcome.CONFIRMED


def _keeps_outgrown_tags(planner: Planner, document: Document) -> bool:
    """Whether its text has changed, and the classifier could not tell what its tags are now."""
    if not document.tags:
        return False
    prior = planner.prior(document)
    stale = outgrown(planner.session.registry, document, prior)
    return any(isinstance(prior.verdicts.get(each.name), Undecided) for each in stale)


def _is_left_undecided(planner: Planner, queue: WorkQueue, document: Document) -> bool:
    """Whether it has a gap with nothing left to ask. Otherwise it failed, or was not reached."""
    registry = planner.session.registry
    if not open_namespaces(registry, document.tags_and_labels, queue.focus.chosen):
        return False
    prior = planner.prior(document)
    if not is_undecided(registry, document, prior, queue.focus.chosen):
        return False
    if document.id in queue.follower.waiting:
        return True
    questions = questions_for(registry, document, prior, queue.focus.chosen)
    return not any(each in queue.askable for each in questions)
