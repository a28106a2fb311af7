"""Ask a classifier about many batches at once, saving each answer the moment that it arrives."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tagctl.classify.excerpt import excerpt
from tagctl.classify.interface import Answer, Classifier, TransportError
from tagctl.classify.meter import BudgetReached
from tagctl.config import ClassifierSettings
from tagctl.errors import Incomplete, TagctlError
from tagctl.ops.agenda import Job
from tagctl.ops.session import Session
from tagctl.policy.document import Document

MAX_FAILURES_IN_A_ROW = 20


@dataclass
class BatchOutcome:
    answered: list[Document] = field(default_factory=list)
    """As they were when their text was read, which may be later than the listing."""
    failed: dict[str, str] = field(default_factory=dict)
    textless: list[Document] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    error: BaseException | None = None


class Asker:
    def __init__(
        self, session: Session, classifier: Classifier, settings: ClassifierSettings
    ) -> None:
        self._session = session
        self._classifier = classifier
        self._settings = settings
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._failures_in_a_row = 0

    def run(
        self,
        batches: Iterable[list[Job]],
        before_batch: Callable[[], None],
        after_batch: Callable[[BatchOutcome], None],
    ) -> None:
        """The callbacks run on the calling thread. After an error, calls in flight are awaited.

        The threads are daemons, where a pool's would make Ctrl-C wait for a slow model.
        """
        waiting = deque(batches)
        finished: queue.SimpleQueue[BatchOutcome] = queue.SimpleQueue()
        in_flight = 0
        error: BaseException | None = None
        try:
            while in_flight or (waiting and not self._stop.is_set()):
                if waiting and in_flight < self._settings.concurrency and not self._stop.is_set():
                    before_batch()
                    batch = waiting.popleft()
                    threading.Thread(target=self._work, args=(batch, finished), daemon=True).start()
                    in_flight += 1
                    continue
                outcome = finished.get()
                in_flight -= 1
                error = error or outcome.error
                after_batch(outcome)
        except TagctlError:
            self._stop.set()
            for _ in range(in_flight):
                finished.get()
            raise
        finally:
            self._stop.set()
        if error:
            raise error

    def _work(self, batch: list[Job], finished: "queue.SimpleQueue[BatchOutcome]") -> None:
        outcome = BatchOutcome()
        try:
            self._classify(*self._read(batch, outcome), outcome)
        except BaseException as error:  # Raised again on the calling thread.
            outcome.error = error
            self._stop.set()
        finished.put(outcome)

    def _read(self, batch: list[Job], outcome: BatchOutcome) -> tuple[list[Job], list[str]]:
        jobs, texts = [], []
        waiting = deque(batch)
        while waiting and not self._stop.is_set():
            job = waiting.popleft()
            first, *twins = job.documents
            try:
                content = self._session.reader.content(first.id)
            except Incomplete as error:
                self._fail(job, f"its text could not be read: {error}", outcome)
                continue
            # If it has gone or changed since the listing, it no longer speaks for its twins.
            if twins and (content is None or content.document.content_hash != first.content_hash):
                waiting.append(Job(twins, job.namespaces))
                twins = []
            if content is None:
                outcome.gone.append(first.id)
            elif self._session.is_private(content.document):
                outcome.gone.append(first.id)  # It was made private after the listing.
                waiting += [Job(twins, job.namespaces)] if twins else []
            elif text := excerpt(content.text or "", self._settings.max_document_chars):
                jobs.append(Job([content.document, *twins], job.namespaces))
                texts.append(text)
            else:
                outcome.textless += [first, *twins]
        return jobs, texts

    def _classify(self, jobs: list[Job], texts: list[str], outcome: BatchOutcome) -> None:
        unanswered = dict(enumerate(jobs))
        rounds = self._classifier.classify(texts)
        while unanswered and not self._stop.is_set():
            try:
                answers = next(rounds)
            except BudgetReached:
                raise
            except Incomplete as error:
                self._record_failures(list(unanswered.values()), str(error), outcome)
                raise
            self._save([(unanswered.pop(at), answer) for at, answer in answers.items()], outcome)

    def _save(self, answers: list[tuple[Job, Answer]], outcome: BatchOutcome) -> None:
        good = [(job, said) for job, said in answers if not isinstance(said, TransportError)]
        if good:
            state = self._session.state
            documents = [document for job, _ in good for document in job.documents]
            verdicts = [
                (job.documents[0].content_hash, namespace, said[namespace.name])
                for job, said in good
                for namespace in job.namespaces
            ]
            state.verdicts.save(self._classifier.name, verdicts)
            state.failures.clear([document.id for document in documents])
            outcome.answered += documents
            self._failures_in_a_row = 0
        for job, said in answers:
            if isinstance(said, TransportError):
                self._fail(job, said.message, outcome)

    def _fail(self, job: Job, message: str, outcome: BatchOutcome) -> None:
        self._record_failures([job], message, outcome)
        with self._lock:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise Incomplete(
                    f"stopped after {MAX_FAILURES_IN_A_ROW} documents in a row failed: {message}. "
                    "Check the model (`--show-prompt` prints what it is sent), then run again."
                )

    def _record_failures(self, jobs: Sequence[Job], message: str, outcome: BatchOutcome) -> None:
        failed = {document.id: message for job in jobs for document in job.documents}
        self._session.state.failures.record(failed)
        outcome.failed |= failed
