"""The tally that gives each listed document its one outcome, as a sweep goes on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.progress import Progress
from tagctl.engine.session import Listing, Session
from tagctl.engine.sweep.dispatcher import BatchOutcome
from tagctl.engine.sweep.result import Outcome, SweepResult, Unanswered
from tagctl.engine.sweep.work_queue import WorkQueue
from tagctl.engine.write.receipt import Result
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.selector import spellings
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.reconcile.plan import is_undecided, open_namespaces, questions_for
from tagctl.reconcile.recheck import open_to_doubt, outgrown
from tagctl.state.cursor import Cursor, save_cursor
from tagctl.util.spool import Spool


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
