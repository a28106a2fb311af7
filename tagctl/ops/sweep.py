"""`tagctl sweep`: classify what is missing, then plan it or write it batch by batch."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from tagctl.classify.interface import Classifier
from tagctl.config import ClassifierSettings
from tagctl.errors import InputError, TagctlError
from tagctl.findings import Finding
from tagctl.gate import Permit, request_permit
from tagctl.ops.agenda import asked_in, choose_namespaces, draw_up, open_classifier
from tagctl.ops.asking import Asker, BatchOutcome
from tagctl.ops.deployment import Deployment
from tagctl.ops.plan import plan_path, publish
from tagctl.ops.progress import SILENT, Progress
from tagctl.ops.session import Session, open_session
from tagctl.ops.show import PlanSummary
from tagctl.ops.writing import Applier, Receipt, Result, carry_out, run_outcome
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.explain import no_text
from tagctl.policy.plan import is_undecided
from tagctl.registry.model import Namespace
from tagctl.state.cursor import Cursor, save_cursor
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
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanSummary | None = None
    receipt: Receipt | None = None
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""


def sweep(
    deployment: Deployment,
    target: str | None = None,
    *,
    settings: ClassifierSettings | None = None,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    apply: bool = False,
    out: Path | str | None = None,
    allow_empty: bool = False,
    progress: Progress = SILENT,
) -> Swept:
    resolved = deployment.target(target)
    permit = request_permit(deployment.root, resolved, None) if apply else None
    settings = settings or deployment.config.classifier.overridden({})
    chosen = choose_namespaces(deployment.registry, namespaces)
    path = plan_path(deployment, out)
    with open_session(deployment, resolved) as session:
        listing = list(session.documents(allow_empty))
        documents = {each.id: each for each in listing if each.id not in session.skips}
        with closing(open_classifier(session, documents, chosen, settings, progress)) as classifier:
            result = Swept(
                str(resolved), classifier.name, len(listing), len(listing) - len(documents)
            )
            run = _Sweep(session, documents, classifier, settings, chosen, progress, result)
            changes = run.go(limit, permit)
        if path or not apply:
            result.plan = publish(session, changes, path)
    return result


@dataclass
class _Sweep:
    session: Session
    documents: dict[str, Document]
    classifier: Classifier
    settings: ClassifierSettings
    chosen: list[Namespace]
    progress: Progress
    result: Swept
    _applier: Applier | None = None
    _attempted: list[Change] = field(default_factory=list)

    def go(self, limit: int | None, permit: Permit | None) -> list[Change]:
        """Returns the changes that were planned, or with a permit those that were attempted."""
        session, result = self.session, self.result
        self._take_up_namespaces()
        agenda = draw_up(session, self.documents.values(), self.chosen, self._askable)
        self._unreached = {document.id for document, _ in agenda.pending}
        result.warnings += agenda.obstacles
        if not self.chosen:
            failed = {failure.document for failure in session.state.failures.all()}
            session.state.failures.clear(failed - self._unreached)
        self._batches = agenda.batches(self.settings.batch_size, limit)
        total = len(agenda.pending[:limit])
        with ExitStack() as stack:
            run = stack.enter_context(
                session.state.journal.run("sweep --apply" if permit else "sweep")
            )
            self._ready: list[Change] = []
            if permit:
                writer = stack.enter_context(closing(open_writer(permit)))
                self._applier = Applier(session, writer, run.id, session.model_names())
                result.receipt = self._applier.receipt
                ready = self._changes(sorted(self.documents.keys() - self._unreached))
                self._ready = ready[: None if limit is None else limit - total]
                result.remaining = len(ready) - len(self._ready)
            self._cursor = Cursor(
                target=result.target, run=run.id, model=result.model, total=total + len(self._ready)
            )
            self._advance([])
            result.stopped = carry_out(lambda: self._work(permit, total), self._applier)
            self._cursor.finished = result.stopped is None
            self._advance([])
            run.outcome = run_outcome(result.receipt, bool(result.failed), result.stopped)
        # A wrong key or model name says all there is to say, and must not replace a good plan.
        if isinstance(result.stopped, InputError) and not (result.classified or self._attempted):
            raise result.stopped
        result.notes = self.classifier.notes(agenda.wanted)
        self._count_what_is_left()
        return self._attempted if permit else self._changes(self.documents)

    def _take_up_namespaces(self) -> None:
        session = self.session
        candidates = self.chosen or session.registry.classifiable
        self._askable = [ns for ns in candidates if self.classifier.can_answer(ns)]
        kept = {ns: model for ns, model in session.models.items() if ns in candidates}
        session.models = kept | dict.fromkeys(self._askable, self.classifier.name)

    def _work(self, permit: Permit | None, total: int) -> None:
        if self._ready:
            self.progress.start("Writing what is already decided", len(self._ready))
        size = max(self.settings.batch_size, self._applier.group_size if self._applier else 1)
        for start in range(0, len(self._ready), size):
            self._write(self._ready[start : start + size])
            self._advance([change.id for change in self._ready[start : start + size]])
        self.session.state.verdicts.adopt(self.classifier.name, (ns.name for ns in self._askable))
        if self._batches:
            self.classifier.prepare(asked_in(self.session.registry, self._batches))
            self.progress.start("Classifying and writing" if permit else "Classifying", total)
            asker = Asker(self.session, self.classifier, self.settings)
            asker.run(self._batches, permit.renew if permit else lambda: None, self._after_batch)

    def _after_batch(self, outcome: BatchOutcome) -> None:
        self.documents |= {document.id: document for document in outcome.answered}
        for document_id in outcome.gone:
            del self.documents[document_id]
        self.result.classified += len(outcome.answered)
        self.result.failed |= outcome.failed
        self.result.warnings += map(no_text, outcome.textless)
        done = sorted([*(d.id for d in outcome.answered + outcome.textless), *outcome.failed])
        self._unreached.difference_update(done, outcome.gone)
        self._write(self._changes(done) if self._applier else [])
        self._advance(outcome.gone + done)

    def _changes(self, ids: Iterable[str]) -> list[Change]:
        changes = (self.session.change_for(self.documents[each]) for each in ids)
        return [change for change in changes if change]

    def _write(self, changes: list[Change]) -> None:
        if self._applier:
            self._attempted += changes
            self._applier.apply(changes)

    def _advance(self, done: list[str]) -> None:
        cursor = self._cursor
        cursor.done += len(done)
        cursor.failed = len(self.result.failed)
        cursor.written = self._applier.receipt.counts[Result.VERIFIED] if self._applier else 0
        cursor.last_document = done[-1] if done else cursor.last_document
        save_cursor(self.session.folder.cursor_path, cursor)
        if done:
            self.progress.advance(len(done))

    def _count_what_is_left(self) -> None:
        session, result = self.session, self.result
        result.remaining += len(self._unreached)
        explained = {*self._unreached, *result.failed, *(w.document for w in result.warnings)}
        result.undecided = sum(
            is_undecided(session.registry, document, session.known(document), self.chosen)
            for document in self.documents.values()
            if document.id not in explained
        )
