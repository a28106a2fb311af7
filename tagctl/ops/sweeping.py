"""One sweep of one target in progress: its batches, its writes, its cursor and its tally."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice

from tagctl.classify.interface import Classifier
from tagctl.config import ClassifierSettings, Limits
from tagctl.errors import InputError
from tagctl.gate import Permit
from tagctl.ops.agenda import Agenda
from tagctl.ops.asking import Asker, BatchOutcome
from tagctl.ops.commons import Allowance
from tagctl.ops.listing import Listing
from tagctl.ops.outbox import Outbox
from tagctl.ops.progress import Progress
from tagctl.ops.proposal import Filters, Proposal, propose
from tagctl.ops.receipt import Result, run_outcome
from tagctl.ops.safety import Pacer, refuse_mass_removal
from tagctl.ops.session import Session
from tagctl.ops.swept import Swept, Unanswered
from tagctl.ops.writing import Applier, carry_out
from tagctl.policy.change import Change, loses_a_tag
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.plan import is_undecided, open_namespaces, questions_for
from tagctl.registry.model import Namespace
from tagctl.spool import batched
from tagctl.state.cursor import Cursor, save_cursor
from tagctl.state.journal import Run
from tagctl.state.plans import Changes
from tagctl.stores.connect import open_writer


class Sweeper:
    """Keeps the listing up to date as it reads documents again for their text."""

    def __init__(
        self,
        session: Session,
        listing: Listing,
        classifier: Classifier,
        name: str,
        settings: ClassifierSettings,
        chosen: list[Namespace],
        progress: Progress,
    ) -> None:
        self._session = session
        self._listing = listing
        self._classifier = classifier
        self._settings = settings
        self._chosen = chosen
        self._progress = progress
        candidates = chosen or session.registry.classifiable
        self._askable = [namespace for namespace in candidates if classifier.can_answer(namespace)]
        kept = {ns: model for ns, model in session.models.items() if ns in candidates}
        session.models = kept | dict.fromkeys(self._askable, name)
        self._agenda = Agenda(session, chosen, self._askable)
        self._to_ask = 0
        self._cursor = Cursor(target=str(session.target), run=0, model=name, total=0)
        self._failed: dict[str, str] = {}
        self.result = Swept(str(session.target), name, len(listing), usage=classifier.usage)

    def dry_run(self, filters: Filters) -> Proposal:
        self._agenda.draw_up(self._listing)
        self._take_on(decided=0)
        with self._session.run("sweep") as run:
            self._conduct(run, lambda: self._classify("Classifying", lambda: None, self._tally))
        changes = Changes(self._changes(self._listing))
        self._sum_up()
        return propose(self._session, self._listing, changes, filters)

    def one_pass(
        self, permit: Permit, limits: Limits, removals: Allowance, filters: Filters
    ) -> Proposal:
        """Returns the changes that were written."""
        session, decided = self._session, self._survey(limits, removals)
        to_write = self._take_on(len(decided))
        pacer = Pacer(session, permit, limits, self._progress)
        with closing(open_writer(permit)) as writer, session.run("sweep --apply") as run:
            applier = Applier(session, writer, pacer, run, session.model_names())
            outbox = Outbox(session.reader, applier, len(self._listing))
            self.result.receipt = applier.receipt
            chores = self._write_decided(outbox, islice(decided.sorted(), to_write))

            def write_batch(outcome: BatchOutcome) -> None:
                self._tally(outcome, lambda done: outbox.put(self._changes(done)))

            self._conduct(
                run,
                lambda: self._classify(
                    "Classifying and writing", permit.renew, write_batch, chores
                ),
                lambda: [*chores],
                outbox.flush,
                applier.read_back.check_still_there,
            )
        self._sum_up()
        return propose(session, self._listing, applier.read_back.written, filters, outbox.before)

    def _survey(self, limits: Limits, removals: Allowance) -> Changes:
        """Draw up the agenda. Returns the changes that need no question."""
        session, decided, losing = self._session, Changes(), 0
        for document in self._listing:
            known = session.known(document)
            is_pending = self._agenda.consider(document, known)
            if change := session.change_for(document, known=known):
                # A verdict only adds or replaces, so every removal is known before any is asked.
                losing += loses_a_tag(session.registry, change)
                decided.extend([] if is_pending else [change])
        refuse_mass_removal(losing, limits, removals)
        return decided

    def _take_on(self, decided: int) -> int:
        """Share out `--limit`, questions first. Returns how many decided changes fit in it."""
        limit = self._session.commons.limit
        self._to_ask, to_write = limit.take(len(self._agenda)), limit.take(decided)
        self._cursor.total = self._to_ask + to_write
        self.result.remaining = len(self._agenda) + decided - to_write
        return to_write

    def _conduct(self, run: Run, *steps: Callable[[], object]) -> None:
        result, failures = self.result, self._session.state.failures
        if not self._chosen:
            recorded = (failure.document for failure in failures.all())
            failures.clear([id for id in recorded if not self._agenda.holds(id)])
        self._cursor.run = run.id
        self._advance([])
        result.stopped = carry_out(*steps)
        self._cursor.finished = result.stopped is None
        self._advance([])
        run.outcome = run_outcome(result.receipt, bool(self._failed), result.stopped)
        # A wrong key or model name says all there is to say, and must not replace a good plan.
        attempted = result.receipt and result.receipt.counts.total()
        if isinstance(result.stopped, InputError) and not (result.classified or attempted):
            raise result.stopped

    def _write_decided(self, outbox: Outbox, changes: Iterable[Change]) -> Iterator[None]:
        """In steps, to fill the time while the model works. The first is for the snapshot."""
        if self._cursor.total:
            outbox.take_snapshot()
        yield
        for batch in batched(changes, outbox.handful or self._settings.batch_size):
            outbox.put(batch)
            self._advance([change.id for change in batch])
            yield

    def _classify(
        self,
        label: str,
        before_call: Callable[[], None],
        after_batch: Callable[[BatchOutcome], None],
        chores: Iterator[None] | None = None,
    ) -> None:
        work = self._agenda.workload(self._to_ask)
        if not work.jobs:
            self._adopt_verdicts()
            if self._cursor.total:
                self._progress.start("Writing what is already decided", self._cursor.total)
            return
        try:
            self._classifier.prepare(work.namespaces)
        finally:
            self._progress.start(label, self._cursor.total)
        asker = Asker(self._session, self._classifier, self._settings, before_call)
        asker.run(work.batches(self._settings.batch_size), after_batch, chores)

    def _adopt_verdicts(self) -> None:
        """Not before a classifier has answered, or a mistyped one would empty the next plan."""
        names = [namespace.name for namespace in self._askable]
        self._session.state.verdicts.adopt(self.result.model, names)

    def _tally(
        self, outcome: BatchOutcome, write: Callable[[Iterable[Document]], None] | None = None
    ) -> None:
        result, listing = self.result, self._listing
        if outcome.answered and not result.classified:
            self._adopt_verdicts()
        for fresh in outcome.fresh:
            listing.refresh(fresh)
        for document_id in outcome.gone:
            listing.forget(document_id)
        done = sorted([*outcome.answered, *outcome.textless, *outcome.failed])
        result.classified += len(outcome.answered)
        result.remaining -= len(done) + len(outcome.gone)
        result.warnings += map(no_text, outcome.textless)
        self._failed |= outcome.failed
        if write:
            write(filter(None, map(listing.get, done)))
        self._advance(outcome.gone + done)

    def _changes(self, documents: Iterable[Document]) -> Iterator[Change]:
        return filter(None, map(self._session.change_for, documents))

    def _advance(self, done: list[str]) -> None:
        cursor, receipt = self._cursor, self.result.receipt
        cursor.done += len(done)
        cursor.failed = len(self._failed)
        cursor.written = receipt.counts[Result.VERIFIED] if receipt else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self._session.folder.cursor_path, cursor)
        if done:
            self._progress.advance(len(done))

    def _sum_up(self) -> None:
        session, result = self._session, self.result
        result.notes = self._classifier.notes(self._agenda.wanted)
        result.errors = [Unanswered(*pair) for pair in sorted(self._failed.items())]
        result.warnings += [*self._agenda.obstacles, *session.withheld.values()]
        explained = {warning.document for warning in result.warnings}
        for document in self._listing:
            result.skipped += document.id in session.skips
            result.private += (is_private := session.is_private(document))
            if not (is_private or document.id in session.skips or document.id in explained):
                result.undecided += self._is_undecided(document)

    def _is_undecided(self, document: Document) -> bool:
        """One that still has a question to be asked has failed, or was not reached."""
        registry, chosen = self._session.registry, self._chosen
        if not open_namespaces(registry, document.tags, chosen):
            return False
        known = self._session.known(document)
        return is_undecided(registry, document, known, chosen) and not any(
            each in self._askable for each in questions_for(registry, document, known, chosen)
        )
