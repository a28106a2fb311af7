"""How far a sweep has got: its counts, its cursor file and its progress bar."""

from collections.abc import Sequence

from tagctl.ops.asking import BatchOutcome
from tagctl.ops.listing import Listing
from tagctl.ops.progress import Progress
from tagctl.ops.receipt import Result
from tagctl.ops.session import Session
from tagctl.ops.swept import Swept, Unanswered
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.plan import is_undecided, open_namespaces, questions_for
from tagctl.registry.model import Namespace
from tagctl.state.cursor import Cursor, save_cursor


class Tally:
    def __init__(self, session: Session, listing: Listing, model: str, progress: Progress) -> None:
        self.result = Swept(str(session.target), model, len(listing))
        self.cursor = Cursor(target=str(session.target), run=0, model=model, total=0)
        self._session = session
        self._listing = listing
        self._progress = progress

    def count(self, outcome: BatchOutcome) -> None:
        """Also brings the listing up to date with what was read for its text."""
        result = self.result
        for fresh in outcome.fresh:
            self._listing.refresh(fresh)
        for document_id in outcome.gone:
            self._listing.forget(document_id)
        result.classified += len(outcome.answered)
        result.remaining -= len(outcome.reached)
        result.warnings += map(no_text, outcome.textless)
        result.errors += [Unanswered(*pair) for pair in outcome.failed.items()]

    def advance(self, done: Sequence[str] = ()) -> None:
        cursor, receipt = self.cursor, self.result.receipt
        cursor.done += len(done)
        cursor.failed = len(self.result.errors)
        cursor.written = receipt.counts[Result.VERIFIED] if receipt else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self._session.folder.cursor_path, cursor)
        if done:
            self._progress.advance(len(done))

    def sum_up(self, chosen: Sequence[Namespace], askable: Sequence[Namespace]) -> None:
        session, result = self._session, self.result
        result.errors.sort(key=lambda error: error.document)
        result.warnings += session.withheld.values()
        explained = {warning.document for warning in result.warnings}
        for document in self._listing:
            is_skipped, is_private = document.id in session.skips, session.is_private(document)
            result.skipped += is_skipped
            result.private += is_private
            if not (is_skipped or is_private or document.id in explained):
                result.undecided += self._is_undecided(document, chosen, askable)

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
