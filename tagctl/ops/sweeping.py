"""One sweep in progress: its batches, its writes, its cursor and its tally."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

from tagctl.classify.interface import Classifier
from tagctl.classify.meter import Usage
from tagctl.config import ClassifierSettings, Limits
from tagctl.errors import InputError, TagctlError
from tagctl.findings import Finding
from tagctl.gate import Permit
from tagctl.ops.agenda import asked_in, draw_up
from tagctl.ops.asking import Asker, BatchOutcome
from tagctl.ops.progress import Progress
from tagctl.ops.receipt import Receipt, Result, run_outcome
from tagctl.ops.safety import Pacer, refuse_mass_removal
from tagctl.ops.session import Session
from tagctl.ops.show import PlanSummary
from tagctl.ops.writing import Applier, carry_out
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.impact import Impact
from tagctl.policy.plan import is_undecided
from tagctl.registry.model import Namespace
from tagctl.state.cursor import Cursor, save_cursor
from tagctl.state.journal import Run
from tagctl.stores.connect import open_writer


@dataclass
class Swept:
    target: str
    model: str
    documents: int
    skipped: int
    classified: int = 0
    undecided: int = 0
    remaining: int = 0
    """Documents not reached, because of `limit` or because the run stopped."""
    private: int = 0
    usage: Usage | None = None
    calls_saved: int | None = None
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanSummary | None = None
    receipt: Receipt | None = None
    impact: Impact | None = None
    """Of the writes, when there is no plan to carry it."""
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""


class Sweeper:
    """Keeps `documents` up to date as it reads them again for their text."""

    def __init__(
        self,
        session: Session,
        documents: dict[str, Document],
        classifier: Classifier,
        name: str,
        settings: ClassifierSettings,
        chosen: list[Namespace],
        limit: int | None,
        progress: Progress,
    ) -> None:
        self._session = session
        self._documents = documents
        self._classifier = classifier
        self._settings = settings
        self._chosen = chosen
        self._limit = limit
        self._progress = progress
        candidates = chosen or session.registry.classifiable
        self._askable = [namespace for namespace in candidates if classifier.can_answer(namespace)]
        kept = {ns: model for ns, model in session.models.items() if ns in candidates}
        session.models = kept | dict.fromkeys(self._askable, name)
        self._agenda = draw_up(session, documents.values(), chosen, self._askable)
        self._unreached = {document.id for document, _ in self._agenda.pending}
        self._to_ask = len(self._agenda.pending[:limit])
        self._cursor = Cursor(target=str(session.target), run=0, model=name, total=self._to_ask)
        self._attempted: list[Change] = []
        skipped = len(documents.keys() & session.skips.keys())
        self.result = Swept(
            str(session.target), name, len(documents), skipped, usage=classifier.usage
        )

    def has_work(self) -> bool:
        return bool(self._to_ask or self._decided)

    def dry_run(self) -> list[Change]:
        with self._session.state.journal.run("sweep") as run:
            self._conduct(
                run, lambda: self._classify("Classifying", lambda: None, self._tally), None
            )
        changes = self._changes(self._documents)
        self._sum_up()
        return changes

    def one_pass(self, permit: Permit, limits: Limits) -> list[Change]:
        """Returns the changes that were written."""
        session = self._session
        decided = self._decided[: None if self._limit is None else self._limit - self._to_ask]
        self.result.remaining = len(self._decided) - len(decided)
        self._cursor.total += len(decided)
        # A verdict only ever adds or replaces, so every removal is known before any is asked.
        refuse_mass_removal(
            session.registry, self._decided + self._changes(self._unreached), limits
        )
        pacer = Pacer(session, permit, limits, self._progress)
        with (
            closing(open_writer(permit)) as writer,
            session.state.journal.run("sweep --apply") as run,
        ):
            applier = Applier(session, writer, pacer, run, session.model_names())
            self.result.receipt = applier.receipt

            def write_batch(outcome: BatchOutcome) -> None:
                self._tally(outcome, lambda done: self._write(applier, self._changes(done)))

            def work() -> None:
                self._write_decided(applier, decided)
                self._classify("Classifying and writing", permit.renew, write_batch)

            self._conduct(run, work, applier)
        self._sum_up()
        written = set(applier.receipt.with_result(Result.VERIFIED, Result.MISMATCH))
        return [change for change in self._attempted if change.key in written]

    @cached_property
    def _decided(self) -> list[Change]:
        """The changes that need no question."""
        return self._changes(sorted(self._documents.keys() - self._unreached))

    def _conduct(self, run: Run, work: Callable[[], None], applier: Applier | None) -> None:
        result, failures = self.result, self._session.state.failures
        if not self._chosen:
            failures.clear({failure.document for failure in failures.all()} - self._unreached)
        self._cursor.run = run.id
        self._advance([])
        result.stopped = carry_out(work, applier)
        self._cursor.finished = result.stopped is None
        self._advance([])
        run.outcome = run_outcome(result.receipt, bool(result.failed), result.stopped)
        # A wrong key or model name says all there is to say, and must not replace a good plan.
        if isinstance(result.stopped, InputError) and not (result.classified or self._attempted):
            raise result.stopped

    def _write_decided(self, applier: Applier, changes: list[Change]) -> None:
        if changes:
            self._progress.start("Writing what is already decided", len(changes))
        size = max(self._settings.batch_size, applier.group_size)
        for start in range(0, len(changes), size):
            batch = changes[start : start + size]
            self._write(applier, batch)
            self._advance([change.id for change in batch])

    def _classify(
        self, label: str, before: Callable[[], None], after: Callable[[BatchOutcome], None]
    ) -> None:
        batches = self._agenda.batches(self._settings.batch_size, self._limit)
        if not batches:
            self._adopt_verdicts()
            return
        self._classifier.prepare(asked_in(self._session.registry, batches))
        self._progress.start(label, self._to_ask)
        Asker(self._session, self._classifier, self._settings).run(batches, before, after)

    def _adopt_verdicts(self) -> None:
        """Not before a classifier has answered, or a mistyped one would empty the next plan."""
        names = [namespace.name for namespace in self._askable]
        self._session.state.verdicts.adopt(self.result.model, names)

    def _tally(
        self, outcome: BatchOutcome, write: Callable[[list[str]], None] | None = None
    ) -> None:
        if outcome.answered and not self.result.classified:
            self._adopt_verdicts()
        for fresh in outcome.answered:
            # The listed one may have its front matter read, so it stays unless it is out of date.
            if fresh != self._documents[fresh.id]:
                self._documents[fresh.id] = fresh
        for document_id in outcome.gone:
            del self._documents[document_id]
        self.result.classified += len(outcome.answered)
        self.result.failed |= outcome.failed
        self.result.warnings += map(no_text, outcome.textless)
        done = sorted([*(each.id for each in outcome.answered + outcome.textless), *outcome.failed])
        self._unreached.difference_update(done, outcome.gone)
        if write:
            write(done)
        self._advance(outcome.gone + done)

    def _changes(self, ids: Iterable[str]) -> list[Change]:
        changes = (self._session.change_for(self._documents[each]) for each in ids)
        return [change for change in changes if change]

    def _write(self, applier: Applier, changes: list[Change]) -> None:
        self._attempted += changes
        applier.apply(changes)

    def _advance(self, done: list[str]) -> None:
        cursor, receipt = self._cursor, self.result.receipt
        cursor.done += len(done)
        cursor.failed = len(self.result.failed)
        cursor.written = receipt.counts[Result.VERIFIED] if receipt else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self._session.folder.cursor_path, cursor)
        if done:
            self._progress.advance(len(done))

    def _sum_up(self) -> None:
        session, result = self._session, self.result
        result.notes = self._classifier.notes(self._agenda.wanted)
        result.warnings += [*self._agenda.obstacles, *session.withheld.values()]
        result.remaining += len(self._unreached)
        private = {each.id for each in self._documents.values() if session.is_private(each)}
        result.private = len(private)
        explained = {*session.skips, *private, *self._unreached, *result.failed}
        explained.update(warning.document or "" for warning in result.warnings)
        result.undecided = sum(
            is_undecided(session.registry, document, session.known(document), self._chosen)
            for document in self._documents.values()
            if document.id not in explained
        )
