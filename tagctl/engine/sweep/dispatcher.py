"""Ask a classifier about many batches at once, saving each answer the moment that it arrives."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from tagctl.classify.interface import Answer, Classifier, TransportError, Withdrawn
from tagctl.config import ClassifierSettings
from tagctl.engine.session import Excerpt, Session
from tagctl.engine.sweep.work_queue import Job
from tagctl.errors import DocumentError, Halted, Incomplete, TagctlError
from tagctl.policy.document import Document
from tagctl.util.threads import in_background

MAX_FAILURES_IN_A_ROW = 20
# One bank's documents can defeat a sound model. This many banks' do not.
MAX_BANKS_IN_A_ROW = 10
_POLL_SECONDS = 0.2


@dataclass
class BatchOutcome:
    answered: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    textless: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    fresh: list[Document] = field(default_factory=list)
    """As they were when their text was read, which may be later than the listing."""
    error: BaseException | None = None

    @property
    def reached(self) -> list[str]:
        return sorted([*self.answered, *self.failed, *self.textless, *self.gone, *self.private])


class Asker:
    """Twice as many batches are under way as may be with the model.

    The spare ones have their texts read and wait for a slot, so the model is never idle while
    the caller writes. A caller that falls further behind than that holds the model back.
    """

    def __init__(
        self,
        session: Session,
        classifier: Classifier,
        settings: ClassifierSettings,
        before_call: Callable[[], None] = lambda: None,
    ) -> None:
        self._session = session
        self._commons = session.commons
        self._classifier = classifier
        self._settings = settings
        self._before_call = before_call
        self._stop = threading.Event()
        self._read_slots = threading.Semaphore(settings.concurrency)
        self._finished: queue.SimpleQueue[BatchOutcome] = queue.SimpleQueue()
        self._last_turn = threading.Event()
        self._last_turn.set()
        self._unread_in_a_row = self._unanswered_in_a_row = 0

    def run(
        self,
        batches: Iterable[list[Job]],
        after_batch: Callable[[BatchOutcome], None],
        chores: Iterator[object] | None = None,
    ) -> None:
        """Outcomes come on the calling thread, and while none is ready it steps through `chores`.

        After an error, calls in flight are awaited.
        """
        waiting, under_way = iter(batches), 0
        error: BaseException | None = None
        try:
            while True:
                while under_way < 2 * self._settings.concurrency and self._start(waiting):
                    under_way += 1
                if not under_way:
                    break
                outcome = self._next_outcome(chores)
                under_way -= 1
                error = error or outcome.error
                after_batch(outcome)
        except TagctlError:
            self._stop.set()
            for _ in range(under_way):
                self._next_outcome(None)
            raise
        finally:
            self._stop.set()
        if error:
            raise error

    def _start(self, waiting: Iterator[list[Job]]) -> bool:
        batch = None if self._stop.is_set() else next(waiting, None)
        if batch:
            ahead, self._last_turn = self._last_turn, threading.Event()
            in_background(partial(self._work, batch, ahead, self._last_turn))
        return bool(batch)

    def _next_outcome(self, chores: Iterator[object] | None) -> BatchOutcome:
        for _ in chores or ():
            if not self._finished.empty():
                break
        while True:
            self._commons.heed_interrupt()
            with suppress(queue.Empty):
                return self._finished.get(timeout=_POLL_SECONDS)

    def _work(self, batch: list[Job], ahead: threading.Event, turn: threading.Event) -> None:
        outcome = BatchOutcome()
        # The slot outlasts the handler, so no waiting batch is paid for before it sees the stop.
        with ExitStack() as slot:
            try:
                with self._read_slots:
                    jobs, texts = self._read(batch, outcome)
                ahead.wait()  # In order, so that a budget is spent on the head of the agenda.
                slot.enter_context(self._commons.model_slots)
                turn.set()
                self._classify(jobs, texts, outcome)
            except BaseException as error:  # Raised again on the calling thread.
                outcome.error = error
                self._stop.set()
        turn.set()
        self._finished.put(outcome)

    def _may_go_on(self) -> bool:
        if self._commons.model_fault:
            raise self._commons.model_fault
        return self._is_wanted()

    def _is_wanted(self) -> bool:
        return not (self._stop.is_set() or self._commons.interrupted or self._commons.model_fault)

    def _read(self, batch: list[Job], outcome: BatchOutcome) -> tuple[list[Job], list[str]]:
        jobs, texts = [], []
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
                texts.append(found.text)
            elif found:
                outcome.textless += job.ids
        self._session.state.failures.pass_over([*outcome.private, *outcome.textless])
        return jobs, texts

    def _read_one(self, document_id: str, outcome: BatchOutcome) -> Excerpt | None:
        """None, with the reason in `outcome`, if it is unreadable, gone or private."""
        try:
            found = self._session.excerpt(document_id, self._settings.max_document_chars)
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
        return found

    def _classify(self, jobs: list[Job], texts: list[str], outcome: BatchOutcome) -> None:
        unanswered = dict(enumerate(jobs))
        rounds = self._classifier.classify(texts, self._is_wanted)
        while unanswered and self._may_go_on():
            self._before_call()
            try:
                answers = next(rounds)
            except Withdrawn:
                continue  # Whatever stopped the run is met at the top of the loop.
            except TagctlError as error:
                self._commons.model_fault = error
                if isinstance(error, Incomplete) and not isinstance(error, Halted):
                    ids = [id for job in unanswered.values() for id in job.ids]
                    self._record_failures(ids, str(error), outcome)
                raise
            self._save([(unanswered.pop(at), answer) for at, answer in answers.items()], outcome)

    def _save(self, answers: list[tuple[Job, Answer]], outcome: BatchOutcome) -> None:
        session, commons = self._session, self._commons
        if good := [(job, said) for job, said in answers if not isinstance(said, TransportError)]:
            ids = [id for job, _ in good for id in job.ids]
            verdicts = [
                (job.text_key, session.registry.namespaces[name], said[name])
                for job, said in good
                for name in job.namespaces
            ]
            try:
                session.state.verdicts.save(self._classifier.name, verdicts)
            except Incomplete as error:  # The disk, which would lose every bank's answers.
                commons.model_fault = error
                raise
            session.state.failures.clear(ids)
            outcome.answered += ids
            self._unanswered_in_a_row = 0
            commons.unanswered.clear()
        for job, said in answers:
            if isinstance(said, TransportError):
                self._record_failures(job.ids, said.message, outcome)
                self._count_unanswered(said.message)

    def _count_unanswered(self, message: str) -> None:
        commons, remedy = self._commons, "Check the model (`--show-prompt` prints what it is sent)"
        commons.unanswered.add(self._session.target)
        if len(commons.unanswered) >= MAX_BANKS_IN_A_ROW:
            commons.model_fault = Incomplete(
                f"stopped after the model failed in {MAX_BANKS_IN_A_ROW} banks in a row: "
                f"{message}. {remedy}, then run again."
            )
        self._unanswered_in_a_row += 1
        _stop_after(self._unanswered_in_a_row, message, remedy)

    def _record_failures(self, ids: Sequence[str], message: str, outcome: BatchOutcome) -> None:
        failed = dict.fromkeys(ids, message)
        self._session.state.failures.record(failed)
        outcome.failed |= failed


def _stop_after(failures: int, message: str, remedy: str) -> None:
    if failures >= MAX_FAILURES_IN_A_ROW:
        raise Incomplete(
            f"stopped after {MAX_FAILURES_IN_A_ROW} documents in a row failed: {message}. "
            f"{remedy}, then run again."
        )
