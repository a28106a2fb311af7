"""One sweep of one target: find the gaps, ask about them, and plan or write the changes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from tagctl.classify.interface import Answer, Classifier, TransportError
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.deployment.recall import RecallSettings
from tagctl.engine import idle
from tagctl.engine.fanout import Allowance
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import propose
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.progress import Progress
from tagctl.engine.session import Listing
from tagctl.engine.sweep.classifiers import ask_learner_first, make_learner
from tagctl.engine.sweep.dispatcher import BatchOutcome, Dispatcher, ModelShare
from tagctl.engine.sweep.exam import Exam, refusal
from tagctl.engine.sweep.focus import Focus
from tagctl.engine.sweep.result import Outcome, SweepResult
from tagctl.engine.sweep.tally import Tally
from tagctl.engine.sweep.work_queue import Round, Workload, WorkQueue
from tagctl.engine.write.decisions import Source
from tagctl.engine.write.receipt import NO_RUN, Receipt, Result, run_outcome
from tagctl.engine.write.run import WriteLimits, WriteRun, open_write_run
from tagctl.errors import Incomplete, InputError, TagctlError
from tagctl.gate import Permit
from tagctl.policy.change import Change, Origin, loses_a_tag
from tagctl.policy.document import Document
from tagctl.policy.verdict import Labelled, family, members
from tagctl.reconcile.recheck import plan_recheck
from tagctl.state.plans import Changes
from tagctl.util.spool import ROWS_AT_ONCE, batched


@dataclass(frozen=True)
class SweepOptions:
    """What one `sweep` command asks for, which is the same in each of its banks."""

    root: Path
    settings: ClassifierSettings
    focus: Focus
    chat_model: Classifier | None
    share: ModelShare
    limit: Allowance
    filters: RecallSettings


class Sweeper:
    """Sweeps one target, once: call either `plan` or `write`.

    `carried` has the changes to the bank's dependants, which follow those to its documents.
    """

    def __init__(
        self,
        planner: Planner,
        listing: Listing,
        carried: list[Change],
        options: SweepOptions,
        progress: Progress,
    ) -> None:
        self._session = planner.session
        self._listing = listing
        self._carried = carried
        self._options = options
        self._progress = progress
        self._selected = options.focus.select(planner, listing)
        self._classifier, name, calls_saved = self._choose_classifier(planner)
        candidates = options.focus.chosen or self._session.registry.classifiable
        askable = [each for each in candidates if self._classifier.can_answer(each)]
        self._earlier_models = {ns: planner.models[ns] for ns in candidates if ns in planner.models}
        # What a chat model said was paid for. An earlier learner's guesses had another target.
        paid_for = {ns: members(each)[-1] for ns, each in self._earlier_models.items()}
        paid_for = {ns: each for ns, each in paid_for.items() if family(each) != BUILTIN_MODEL}
        self._planner = planner.with_models(paid_for | dict.fromkeys(askable, name))
        self._texts = TextSource(self._planner)
        self._queue = WorkQueue(self._planner, self._texts, options.focus, askable)
        self._result = SweepResult(str(self._session.target), name, len(listing))
        self._result.usage, self._result.calls_saved = self._classifier.usage, calls_saved
        self._tally = Tally(self._result, self._session, listing, progress)

    def plan(self, set_id: int | None) -> SweepResult:
        """Classify, then propose every change that the target needs. The store is only read."""
        result, planner = self._result, self._planner
        to_ask = self._options.limit.take(len(self._queue.fill(self._documents())))
        with self._session.state.journal.run("sweep", None, set_id) as run:
            self._begin(run.id, to_ask)
            try:
                with self._dispatcher(to_ask, "Classifying") as dispatcher:
                    for outcome in dispatcher.outcomes():
                        self._count(outcome)
                        self._tally.advance(outcome.reached)
                result.stopped = dispatcher.stopped
            except TagctlError as error:
                result.stopped = error
            run.outcome = run_outcome(None, bool(result.errors), result.stopped)
        self._end()
        if result.stopped and not result.classified:
            # A model that never answered must not empty the plan.
            planner = planner.with_models({**planner.models, **self._earlier_models})
        changes = Changes(self._changes(planner))
        self._sum_up(planner)
        result.proposal = propose(planner, self._listing, changes, self._options.filters)
        return result

    def write(self, permit: Permit, bounds: WriteLimits) -> SweepResult:
        """Write each batch as it is classified, and meanwhile the changes that need no model."""
        result, planner, limit = self._result, self._planner, self._options.limit
        is_in_use = partial(idle.is_in_use, self._session, bounds.limits.idle)
        idle.require_times(self._session.reader, self._session.target, bounds.limits.idle)
        decided, in_use = self._survey(bounds, is_in_use)
        if not (self._queue or decided or self._carried or self._has_loose_ends()):
            return self._rest(in_use)
        # Questions have the first claim on `--limit`.
        to_ask, to_write = limit.take(len(self._queue)), limit.take(len(decided))
        with open_write_run(
            self._session,
            permit,
            bounds,
            command="sweep --apply",
            source=Source({ns.name: model for ns, model in planner.models.items()}),
            documents=len(self._listing),
            progress=self._progress,
        ) as writes:
            result.applied = writes.receipt
            writes.receipt.defers_stale = True
            self._begin(writes.receipt.run, to_ask + to_write)
            self._defer(writes.receipt, in_use)
            size = ROWS_AT_ONCE if writes.replaces_a_file else self._options.settings.batch_size
            ready = batched(islice(decided.sorted(), to_write), size)
            label = "Classifying and writing" if to_ask else "Writing"
            with self._dispatcher(to_ask, label, permit.renew, is_in_use) as dispatcher:
                if to_ask or to_write:
                    writes.take_snapshot(self._options.filters)
                for outcome in dispatcher.poll():  # None while the classifier is busy.
                    if outcome:
                        self._write_classified(writes, outcome, bounds)
                    if batch := next(ready, None):
                        self._write_decided(writes, batch)
                    elif not outcome:
                        dispatcher.wait()
            writes.stopped, writes.has_other_errors = dispatcher.stopped, bool(result.errors)
            for batch in ready:  # Even if the classifier has failed.
                self._write_decided(writes, batch)
            if self._carried and (to_ask, to_write) == (len(self._queue), len(decided)):
                writes.take_snapshot(self._options.filters)
                writes.write(self._carried)
        result.stopped = writes.stopped
        self._end()
        if result.stopped or to_write < len(decided):
            unreached = (each.id for each in decided if not writes.receipt.has_reached(each.key))
            self._tally.mark(unreached, Outcome.REMAINING)
        self._sum_up(planner)
        result.proposal = propose(
            planner, self._listing, writes.written, self._options.filters, writes.snapshot
        )
        return result

    def _has_loose_ends(self) -> bool:
        """Return whether an earlier run left something that only a whole run clears."""
        state = self._session.state
        return state.journal.was_cut_short() or bool(state.failures.all())

    def _rest(self, in_use: list[str]) -> SweepResult:
        """End a sweep that has nothing to ask or write. It opens no run, since cron makes many."""
        result = self._result
        result.applied = Receipt(NO_RUN)
        self._defer(result.applied, in_use)
        self._queue.follower.save()
        self._adopt_verdicts()
        if self._options.chat_model:
            result.stopped = self._refusal(self._queue.workload())
        self._sum_up(self._planner)
        result.proposal = propose(self._planner, self._listing, Changes(), self._options.filters)
        return result

    def _write_classified(
        self, writes: WriteRun, outcome: BatchOutcome, bounds: WriteLimits
    ) -> None:
        self._count(outcome)
        self._defer(writes.receipt, outcome.in_use)
        documents = filter(None, map(self._listing.get, outcome.reached))
        changes = list(self._planner.changes_for(documents))
        # What a changed text no longer bears out is known only once it has been classified.
        registry = self._session.registry
        bounds.reserve_more(sum(loses_a_tag(registry, each.only(Origin.MODEL)) for each in changes))
        writes.put(changes)
        self._tally.advance([*outcome.reached, *outcome.in_use])

    def _write_decided(self, writes: WriteRun, batch: list[Change]) -> None:
        changes: Iterable[Change] = batch
        if not all(grade.passed for grade in self._result.tests):
            # They were worked out before the test, perhaps from the same model's older verdicts.
            documents = filter(None, (self._listing.get(change.id) for change in batch))
            changes = self._planner.changes_for(documents)
        writes.put(changes)
        self._tally.advance([change.id for change in batch])

    def _defer(self, receipt: Receipt, ids: list[str]) -> None:
        for document_id in ids:
            receipt.note(("document", document_id), Result.DEFERRED, idle.IN_USE)
        self._tally.mark(ids, Outcome.DEFERRED)

    def _documents(self) -> Iterable[Document]:
        """The listed documents that this sweep takes."""
        selected = self._selected
        return self._listing if selected is None else [d for d in self._listing if d.id in selected]

    def _changes(self, planner: Planner) -> Iterator[Change]:
        """All that the documents need, or in a recheck only what the classifier disagrees with."""
        focus, registry = self._options.focus, self._session.registry
        if not focus.recheck:
            yield from planner.changes_for(self._documents())
            yield from self._carried
            return
        for document in filter(self._texts.may_classify, self._documents()):
            prior = planner.prior(document)
            doubted = focus.doubted(registry, document, prior) if document.reachable else []
            change, warnings = plan_recheck(registry, document, prior, doubted, focus.changed)
            self._result.warnings += warnings
            if change:
                self._tally.mark_disputed(document.id)
                yield change

    def _choose_classifier(self, planner: Planner) -> tuple[Classifier, str, int | None]:
        """The classifier, the name under which its verdicts count, and any calls that are saved."""
        options, listing = self._options, self._listing
        focus, settings = options.focus, options.settings
        if options.chat_model and not settings.local_first:
            # A copy has its own prompt, and shares the endpoint with its budget and its pace.
            return copy(options.chat_model), options.chat_model.name, None
        learner = make_learner(planner, listing, focus, settings, options.root, self._progress)
        if options.chat_model is None:
            return learner, learner.name, None
        name, calls_saved = ask_learner_first(planner, self._documents(), focus, settings, learner)
        return copy(options.chat_model), name, calls_saved

    def _survey(
        self, bounds: WriteLimits, is_in_use: Callable[[Document], bool]
    ) -> tuple[Changes, list[str]]:
        """Fill the queue. Returns the changes that need no question, and the ids to defer."""
        decided, deferred, removals = Changes(), [], 0
        for document in self._documents():
            prior = self._planner.prior(document)
            change = self._planner.change_for(document, prior)
            if is_in_use(document):  # Its verdict would be outdated before it could be written.
                if change or self._queue.questions(document, prior):
                    deferred.append(document.id)
                continue
            is_queued = self._queue.consider(document, prior)
            if change:
                removals += loses_a_tag(self._session.registry, change)
                if not is_queued:
                    decided.add(change)
        bounds.reserve_removals(removals)
        return decided, deferred

    def _begin(self, run: int, total: int) -> None:
        """Start the cursor, and forget the failures of documents that need no more asking."""
        if self._options.focus.is_everything:
            failures = self._session.state.failures
            recorded = (failure.document for failure in failures.all())
            failures.clear([id for id in recorded if not self._queue.holds(id)])
        self._queue.follower.save()
        self._tally.cursor.run, self._tally.cursor.total = run, total
        self._tally.advance()

    @contextmanager
    def _dispatcher(
        self,
        to_ask: int,
        label: str,
        before_call: Callable[[], None] = lambda: None,
        is_in_use: Callable[[Document], bool] = lambda _: False,
    ) -> Iterator[Dispatcher]:
        """Start classifying the first `to_ask` documents of the queue."""
        options, workload = self._options, self._queue.workload(to_ask)
        if not workload.jobs:
            self._adopt_verdicts()
        read, state = self._texts.excerpt, self._session.state
        with Dispatcher(
            self._classifier, options.settings, options.share, read, state, before_call, is_in_use
        ) as dispatcher:
            if options.chat_model:
                dispatcher.stopped = self._refusal(workload) or self._test(dispatcher, workload)
            if not dispatcher.stopped:
                dispatcher.start(workload)
            if total := self._tally.cursor.total:
                self._progress.start(label, total)
            yield dispatcher

    def _test(self, dispatcher: Dispatcher, workload: Workload) -> TagctlError | None:
        """Test the model where it has not been measured. Returns what stops the sweep, if any."""
        settings = self._options.settings
        exam = Exam(self._planner, self._listing, workload, settings)
        test, outcomes = exam.workload(), []
        if test.jobs:
            self._progress.start("Testing the model", len(test.jobs))
        dispatcher.start(test)
        for outcome in dispatcher.outcomes():
            outcomes.append(outcome)
            self._progress.advance(len(outcome.reached))
        stopped = dispatcher.stopped
        try:
            if not stopped:
                self._result.tests = exam.grade(outcomes)
        except Incomplete as error:
            stopped = error
        if stopped:
            for outcome in outcomes:
                if outcome.round == Round.FIRST:
                    self._tally.count(BatchOutcome(failed=outcome.failed))
        elif names := ", ".join(namespace.name for namespace in exam.untested):
            self._result.notes.append(
                f"{settings.model} is untested in {names}, since there are too few documents for "
                "a test. `tagctl review` shows a plan's tags."
            )
        return stopped or self._refusal(workload)

    def _refusal(self, workload: Workload) -> TagctlError | None:
        """Return the error for a model that has been measured, and found to fall short."""
        settings, queue = self._options.settings, self._queue
        asked = [
            ns for ns in queue.askable if ns in workload.namespaces or ns.name in queue.held_back
        ]
        failed = list(
            filter(None, (self._planner.standing.bar(ns, settings.model) for ns in asked))
        )
        return refusal(failed, asked, settings.precision) if failed else None

    def _count(self, outcome: BatchOutcome) -> None:
        if outcome.answered and not self._result.classified:
            self._adopt_verdicts()
        self._tally.count(outcome)
        if not self._options.focus.recheck:
            unfilled = (id for id, answer in outcome.answers.items() if _leaves_a_gap(answer))
            self._queue.follower.note_unfilled(filter(None, map(self._listing.get, unfilled)))

    def _adopt_verdicts(self) -> None:
        """Make this classifier's verdicts the ones that later plans use.

        Not before it has answered, or a mistyped name would empty the next plan.
        """
        if self._options.focus.recheck:
            return  # It filled no gap, so the plans that do must keep their classifier.
        names = [namespace.name for namespace in self._queue.askable]
        self._session.state.verdicts.adopt(
            self._result.model, names, self._options.settings.precision
        )

    def _end(self) -> None:
        """Close the cursor, and raise bad input that stopped the run before it did anything."""
        result = self._result
        self._tally.cursor.finished = result.stopped is None
        self._tally.advance()
        # A wrong key or model name says all there is to say, and must not replace a good plan.
        has_written = result.applied and result.applied.counts.total()
        if isinstance(result.stopped, InputError) and not (result.classified or has_written):
            raise result.stopped

    def _sum_up(self, planner: Planner) -> None:
        self._result.notes[:0] = self._classifier.notes(self._queue.wanted)
        if waiting := len(self._queue.follower.waiting):
            self._result.notes.append(
                f"Texts that have changed a little since they were classified: {waiting:,}. Each "
                "is asked about again once it has doubled, or has been quiet for a day."
            )
        self._tally.sum_up(planner, self._texts, self._queue, self._selected)


def _leaves_a_gap(answer: Answer) -> bool:
    if isinstance(answer, TransportError):
        return False
    return not all(isinstance(verdict, Labelled) for verdict in answer.values())
