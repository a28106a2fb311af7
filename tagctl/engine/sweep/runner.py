"""One sweep of one target in progress: what it asks, and what it writes meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice

from tagctl.classify.interface import Classifier
from tagctl.config import ClassifierSettings, Limits
from tagctl.engine.commons import Allowance
from tagctl.engine.progress import Progress
from tagctl.engine.proposal import Filters, Proposal, propose
from tagctl.engine.session import Listing, Session
from tagctl.engine.sweep.dispatcher import Asker, BatchOutcome
from tagctl.engine.sweep.result import Outcome, Tally
from tagctl.engine.sweep.work_queue import Agenda
from tagctl.engine.write.applier import Applier, carry_out
from tagctl.engine.write.pacing import Pacer, refuse_mass_removal
from tagctl.engine.write.receipt import run_outcome
from tagctl.engine.write.run import Outbox
from tagctl.errors import InputError
from tagctl.gate import Permit
from tagctl.policy.change import Change, loses_a_tag
from tagctl.policy.document import Document
from tagctl.registry.model import Namespace
from tagctl.state.journal import Run
from tagctl.state.plans import Changes
from tagctl.stores.connect import open_writer
from tagctl.util.spool import ROWS_AT_ONCE, batched


class Sweeper:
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
        self._kept = {ns: model for ns, model in session.models.items() if ns in candidates}
        session.models = self._kept | dict.fromkeys(self._askable, name)
        self._agenda = Agenda(session, chosen, self._askable)
        self._to_ask = 0
        self._tally = Tally(session, listing, name, progress)
        self.result = self._tally.result
        self.result.usage = classifier.usage

    def dry_run(self, filters: Filters) -> Proposal:
        self._agenda.draw_up(self._listing)
        self._take_on(decided=0)
        with self._session.run("sweep") as run:
            self._conduct(run, lambda: self._classify("Classifying"))
        if self.result.stopped and not self.result.classified:
            self._session.models |= (
                self._kept
            )  # A model that never answered must not empty the plan.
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
            size = ROWS_AT_ONCE if writer.replaces_a_file else self._settings.batch_size
            chores = self._write_decided(outbox, batched(islice(decided.sorted(), to_write), size))
            label = "Classifying and writing" if self._to_ask else "Writing"
            self._conduct(
                run,
                lambda: self._classify(label, outbox.put, permit.renew, chores),
                lambda: list(chores),
                outbox.flush,
                applier.read_back.check_still_there,
            )
        if self.result.stopped or to_write < len(decided):
            unreached = (each.id for each in decided if not applier.receipt.has_reached(each.key))
            self._tally.mark(unreached, Outcome.REMAINING)
        self._sum_up()
        return propose(session, self._listing, applier.read_back.written, filters, outbox.before)

    def _survey(self, limits: Limits, removals: Allowance) -> Changes:
        """Draw up the agenda. Returns the changes that need no question."""
        session, decided, losing = self._session, Changes(), 0
        for document in self._listing:
            prior = session.prior(document)
            is_pending = self._agenda.consider(document, prior)
            if change := session.change_for(document, prior=prior):
                # A verdict only adds or replaces, so every removal is known before any is asked.
                losing += loses_a_tag(session.registry, change)
                decided.extend([] if is_pending else [change])
        refuse_mass_removal(losing, limits, removals)
        return decided

    def _take_on(self, decided: int) -> int:
        """Share out `--limit`, questions first. Returns how many decided changes fit in it."""
        limit = self._session.commons.limit
        self._to_ask, to_write = limit.take(len(self._agenda)), limit.take(decided)
        self._tally.cursor.total = self._to_ask + to_write
        return to_write

    def _conduct(self, run: Run, *steps: Callable[[], object]) -> None:
        result, tally, failures = self.result, self._tally, self._session.state.failures
        if not self._chosen:
            recorded = (failure.document for failure in failures.all())
            failures.clear([id for id in recorded if not self._agenda.holds(id)])
        tally.cursor.run = run.id
        tally.advance()
        result.stopped = carry_out(*steps)
        tally.cursor.finished = result.stopped is None
        tally.advance()
        run.outcome = run_outcome(result.receipt, bool(result.errors), result.stopped)
        # A wrong key or model name says all there is to say, and must not replace a good plan.
        attempted = result.receipt and result.receipt.counts.total()
        if isinstance(result.stopped, InputError) and not (result.classified or attempted):
            raise result.stopped

    def _write_decided(self, outbox: Outbox, batches: Iterable[list[Change]]) -> Iterator[None]:
        """In steps, to fill the time while the model works. The first is for the snapshot."""
        if self._tally.cursor.total:
            outbox.take_snapshot()
        yield
        for batch in batches:
            outbox.put(batch)
            self._tally.advance([change.id for change in batch])
            yield

    def _classify(
        self,
        label: str,
        write: Callable[[Iterable[Change]], None] | None = None,
        before_call: Callable[[], None] = lambda: None,
        chores: Iterator[None] | None = None,
    ) -> None:
        def after_batch(outcome: BatchOutcome) -> None:
            if outcome.answered and not self.result.classified:
                self._adopt_verdicts()
            self._tally.count(outcome)
            if write:
                write(self._changes(filter(None, map(self._listing.get, outcome.reached))))
            self._tally.advance(outcome.reached)

        work = self._agenda.workload(self._to_ask)
        try:
            if work.jobs:
                self._classifier.prepare(work.namespaces)
            else:
                self._adopt_verdicts()
        finally:  # What is decided is written even if the classifier cannot start.
            if total := self._tally.cursor.total:
                self._progress.start(label, total)
        asker = Asker(self._session, self._classifier, self._settings, before_call)
        asker.run(work.batches(self._settings.batch_size), after_batch, chores)

    def _adopt_verdicts(self) -> None:
        """Not before a classifier has answered, or a mistyped one would empty the next plan."""
        names = [namespace.name for namespace in self._askable]
        self._session.state.verdicts.adopt(self.result.model, names)

    def _changes(self, documents: Iterable[Document]) -> Iterator[Change]:
        return filter(None, map(self._session.change_for, documents))

    def _sum_up(self) -> None:
        self.result.notes = self._classifier.notes(self._agenda.wanted)
        self._tally.sum_up(self._agenda)
