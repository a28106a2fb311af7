"""Ask a classifier about many batches at once, saving each answer the moment that it arrives."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from tagctl.classify.fingerprint import fingerprint
from tagctl.classify.interface import Answer, Classifier, TransportError, Withdrawn
from tagctl.config import ClassifierSettings
from tagctl.engine.fanout import Interruption
from tagctl.engine.privacy.texts import Excerpt
from tagctl.engine.sweep.work_queue import Job, Round, Workload
from tagctl.errors import DocumentError, Halted, Incomplete, TagctlError
from tagctl.policy.document import Document
from tagctl.policy.verdict import Verdict
from tagctl.registry.model import Namespace
from tagctl.state.folder import State
from tagctl.state.readings import Reading
from tagctl.util.threads import in_background

MAX_FAILURES_IN_A_ROW = 20
# One bank's documents can defeat a sound model. This many banks' do not.
MAX_BANKS_IN_A_ROW = 10
_POLL_SECONDS = 0.2


@dataclass
class BatchOutcome:
    """What became of each document in one batch."""

    round: Round = Round.SWEEP
    answers: dict[str, Answer] = field(default_factory=dict)
    """What the classifier said of each, usable or not."""
    answered: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    textless: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    in_use: list[str] = field(default_factory=list)
    fresh: list[Document] = field(default_factory=list)
    """As they were when their text was read, which may be later than the listing."""
    error: BaseException | None = None

    @property
    def reached(self) -> list[str]:
        """The documents that are done with, in whatever way."""
        return sorted([*self.answered, *self.failed, *self.textless, *self.gone, *self.private])


class ModelShare:
    """What the dispatchers of one classifier have in common, when there is one for each bank."""

    def __init__(self, concurrency: int, interruption: Interruption | None = None) -> None:
        self.slots = threading.Semaphore(concurrency)
        self.interruption = interruption or Interruption()
        self.stopped: TagctlError | None = None
        """What ends the asking in every bank: a spent budget, a refused key or a full disk."""
        self.failing: set[Dispatcher] = set()
        """Those for which the model has failed since it last gave a good answer to any."""


class Dispatcher:
    """Classifies batches on threads: `concurrency` at the model, and as many again reading ahead.

    So the model is never idle while the caller writes, and a caller that falls further behind
    holds it back. Use it in a `with` block. Verdicts and failures are saved in `state`, if given.
    A document that `is_in_use` when its text is read is not asked about.
    """

    def __init__(
        self,
        classifier: Classifier,
        settings: ClassifierSettings,
        share: ModelShare,
        read: Callable[[str, int], Excerpt | None],
        state: State | None,
        before_call: Callable[[], None] = lambda: None,
        is_in_use: Callable[[Document], bool] = lambda _: False,
    ) -> None:
        self.stopped: TagctlError | None = None
        """What ended the asking early, once the last outcome has been taken."""
        self._classifier = classifier
        self._settings = settings
        self._share = share
        self._read_excerpt = read
        self._state = state
        self._before_call = before_call
        self._is_in_use = is_in_use
        self._namespaces: dict[str, Namespace] = {}
        self._waiting: Iterator[list[Job]] = iter(())
        self._running: list[Future[BatchOutcome]] = []
        self._stop = threading.Event()
        self._read_slots = threading.Semaphore(settings.concurrency)
        self._last_turn = threading.Event()
        self._last_turn.set()
        self._unread_in_a_row = self._unanswered_in_a_row = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._stop.set()
        # Calls in flight are paid for, so their answers are saved before an error is reported.
        while isinstance(error, TagctlError) and wait(self._running, _POLL_SECONDS).not_done:
            self._share.interruption.check()

    def start(self, workload: Workload) -> None:
        """Prepare the classifier, and set the first batches going."""
        if not workload.jobs:
            return
        try:
            self._classifier.prepare(workload.namespaces)
        except TagctlError as error:
            self.stopped = error
            return
        self._namespaces = {namespace.name: namespace for namespace in workload.namespaces}
        self._waiting = workload.batches(self._settings.batch_size)
        self._start_more()

    def outcomes(self) -> Iterator[BatchOutcome]:
        """Yield each batch's outcome, waiting for it if need be."""
        for outcome in self.poll():
            if outcome:
                yield outcome
            else:
                self.wait()

    def poll(self) -> Iterator[BatchOutcome | None]:
        """Yield each batch's outcome, and None whenever none is ready, until all are done."""
        error: BaseException | None = None
        while self._running:
            self._share.interruption.check()
            finished = next((future for future in self._running if future.done()), None)
            if finished is None:
                yield None
                continue
            self._running.remove(finished)
            error = error or finished.result().error
            yield finished.result()
            self._start_more()
        if isinstance(error, TagctlError):
            self.stopped = error
        elif error:
            raise error

    def wait(self) -> None:
        """Wait until an outcome is ready, or for a moment at most."""
        wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)

    def _start_more(self) -> None:
        while len(self._running) < 2 * self._settings.concurrency and not self._stop.is_set():
            batch = next(self._waiting, None)
            if batch is None:
                return
            ahead, self._last_turn = self._last_turn, threading.Event()
            self._running.append(in_background(partial(self._work, batch, ahead, self._last_turn)))

    def _work(
        self, batch: list[Job], ahead: threading.Event, turn: threading.Event
    ) -> BatchOutcome:
        """Read and classify one batch. `turn` is set once it has a slot, as `ahead` is before."""
        outcome = BatchOutcome(batch[0].round)
        # The slot outlasts the handler, so no waiting batch is paid for before it sees the stop.
        with ExitStack() as slot:
            try:
                with self._read_slots:
                    jobs, excerpts = self._read(batch, outcome)
                jobs, excerpts = self._without_known(jobs, excerpts, outcome)
                ahead.wait()  # In order, so that a budget is spent on the head of the queue.
                slot.enter_context(self._share.slots)
                turn.set()
                self._classify(jobs, excerpts, outcome)
            except BaseException as error:  # Passed on by the calling thread.
                outcome.error = error
                self._stop.set()
        turn.set()
        return outcome

    def _may_go_on(self) -> bool:
        if self._share.stopped:
            raise self._share.stopped
        return self._is_wanted()

    def _is_wanted(self) -> bool:
        return not (self._stop.is_set() or self._share.interruption.is_set() or self._share.stopped)

    def _read(self, batch: list[Job], outcome: BatchOutcome) -> tuple[list[Job], list[Excerpt]]:
        jobs, excerpts = [], []
        waiting = deque(batch)
        while waiting and self._may_go_on():
            job = waiting.popleft()
            found = self._read_one(job.ids[0], outcome)
            # If it is not as it was listed, it no longer speaks for its twins.
            if len(job.ids) > 1 and (found is None or found.document.text_key != job.text_key):
                waiting.append(replace(job, ids=job.ids[1:]))
                job = replace(job, ids=job.ids[:1])
            if found and found.text:
                jobs.append(replace(job, text_key=found.document.text_key))
                excerpts.append(found)
            elif found:
                outcome.textless += job.ids
        if self._state:
            self._state.failures.pass_over([*outcome.private, *outcome.textless])
        if self._state and outcome.round == Round.SWEEP:
            self._state.readings.save_readings(
                {e.document.content_hash: Reading(e.length, fingerprint(e.text)) for e in excerpts}
            )
        return jobs, excerpts

    def _read_one(self, document_id: str, outcome: BatchOutcome) -> Excerpt | None:
        """Read an excerpt. None, with the reason in `outcome`, if it is not to be classified."""
        try:
            found = self._read_excerpt(document_id, self._settings.max_document_chars)
        except Incomplete as error:
            self._record_failures([document_id], f"its text could not be read: {error}", outcome)
            if not isinstance(error, DocumentError):
                self._unread_in_a_row += 1
                _stop_after(self._unread_in_a_row, str(error), "Check the store")
            return None
        self._unread_in_a_row = 0
        if found is None:
            outcome.gone.append(document_id)
            return None
        outcome.fresh.append(found.document)
        if found.is_private:
            outcome.private.append(document_id)
            return None
        if outcome.round != Round.SECOND and self._is_in_use(found.document):
            outcome.in_use.append(document_id)
            return None
        return found

    def _without_known(
        self, jobs: list[Job], excerpts: list[Excerpt], outcome: BatchOutcome
    ) -> tuple[list[Job], list[Excerpt]]:
        """Take up the answers that a test has paid for, and return what is left to ask."""
        if self._state is None or self._classifier.usage is None:
            return jobs, excerpts
        model = self._classifier.name + (outcome.round or Round.FIRST)
        keys = [job.text_key for job in jobs]
        known = self._state.verdicts.of_texts(model, keys, self._namespaces.values())
        answers: list[tuple[Job, Answer]] = []
        unknown: tuple[list[Job], list[Excerpt]] = [], []
        for job, excerpt in zip(jobs, excerpts, strict=True):
            said = known.get(job.text_key, {})
            if said and said.keys() >= set(job.namespaces):
                answers.append((job, said))
            else:
                unknown[0].append(job)
                unknown[1].append(excerpt)
        self._take(answers, outcome)
        return unknown

    def _classify(self, jobs: list[Job], excerpts: list[Excerpt], outcome: BatchOutcome) -> None:
        unanswered = dict(enumerate(jobs))
        texts, documents = [each.text for each in excerpts], [each.document for each in excerpts]
        rounds = self._classifier.classify(texts, self._is_wanted, documents)
        while unanswered and self._may_go_on():
            self._before_call()
            try:
                answers = next(rounds)
            except Withdrawn:
                continue  # Whatever stopped the run is met at the top of the loop.
            except TagctlError as error:
                self._share.stopped = error
                if isinstance(error, Incomplete) and not isinstance(error, Halted):
                    ids = [id for job in unanswered.values() for id in job.ids]
                    self._record_failures(ids, str(error), outcome)
                raise
            self._take([(unanswered.pop(at), answer) for at, answer in answers.items()], outcome)

    def _take(self, answers: list[tuple[Job, Answer]], outcome: BatchOutcome) -> None:
        """Save one call's verdicts, and count its failures."""
        if good := [(job, said) for job, said in answers if not isinstance(said, TransportError)]:
            self._save(good, outcome.round)
            outcome.answered += [id for job, _ in good for id in job.ids]
            self._unanswered_in_a_row = 0
            self._share.failing.clear()
        outcome.answers |= {id: said for job, said in answers for id in job.ids}
        for job, said in answers:
            if isinstance(said, TransportError):
                self._record_failures(job.ids, said.message, outcome)
                self._count_unanswered(said.message)

    def _save(self, answers: list[tuple[Job, Mapping[str, Verdict]]], round: Round) -> None:
        if self._state is None:
            return
        verdicts = [
            (job.text_key, self._namespaces[name], said[name])
            for job, said in answers
            for name in job.namespaces
        ]
        try:
            self._state.verdicts.save(self._classifier.name + round, verdicts)
        except Incomplete as error:  # The disk, which would lose every bank's answers.
            self._share.stopped = error
            raise
        self._state.failures.clear([id for job, _ in answers for id in job.ids])

    def _count_unanswered(self, message: str) -> None:
        remedy = "Check the model (`sweep --show-prompt` prints what it is sent)"
        self._share.failing.add(self)
        if len(self._share.failing) >= MAX_BANKS_IN_A_ROW:
            self._share.stopped = Incomplete(
                f"stopped after the model failed in {MAX_BANKS_IN_A_ROW} banks in a row: "
                f"{message}. {remedy}, then run again."
            )
        self._unanswered_in_a_row += 1
        _stop_after(self._unanswered_in_a_row, message, remedy)

    def _record_failures(self, ids: Sequence[str], message: str, outcome: BatchOutcome) -> None:
        failed = dict.fromkeys(ids, message)
        if self._state and outcome.round != Round.SECOND:
            self._state.failures.record(failed)
        outcome.failed |= failed


def _stop_after(failures: int, message: str, remedy: str) -> None:
    if failures >= MAX_FAILURES_IN_A_ROW:
        raise Incomplete(
            f"stopped after {MAX_FAILURES_IN_A_ROW} documents in a row failed: {message}. "
            f"{remedy}, then run again."
        )
