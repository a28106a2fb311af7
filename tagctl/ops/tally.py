"""How far a sweep has got: its counts, its cursor file and its progress bar."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from tagctl.ops.agenda import Agenda
from tagctl.ops.asking import BatchOutcome
from tagctl.ops.listing import Listing
from tagctl.ops.progress import Progress
from tagctl.ops.receipt import Result
from tagctl.ops.session import Session
from tagctl.ops.swept import Outcome, Swept, Unanswered
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.plan import is_undecided, open_namespaces, questions_for
from tagctl.registry.model import Namespace
from tagctl.spool import Spool
from tagctl.state.cursor import Cursor, save_cursor


@dataclass(slots=True)
class _Mark:
    document: str
    outcome: Outcome


class Tally:
    def __init__(self, session: Session, listing: Listing, model: str, progress: Progress) -> None:
        self.result = Swept(str(session.target), model, len(listing))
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
        known = self._session.known(document)
        return is_undecided(registry, document, known, chosen) and not any(
            each in askable for each in questions_for(registry, document, known, chosen)
        )
