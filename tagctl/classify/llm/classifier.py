"""Classify with a chat model, narrowing down on whatever breaks a reply."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence

from tagctl.classify.interface import Answer, Classifier, TransportError
from tagctl.classify.llm.capacity import Capacity
from tagctl.classify.llm.chat import ChatEndpoint
from tagctl.classify.llm.gateway import GatewayEndpoint, refuse_agent_turns
from tagctl.classify.llm.prompt import Prompt, Question, split_by_size
from tagctl.classify.llm.refusals import Busy
from tagctl.classify.llm.reply import BadBatch, Overflow, ReplyReader
from tagctl.config import ClassifierSettings
from tagctl.errors import Halted
from tagctl.policy.document import Document
from tagctl.registry.model import Namespace
from tagctl.util.http import Transient

HARMLESS_TEXT = "A note."


class LlmClassifier(Classifier):
    """Asks a chat model about texts in batches, and halves a batch whose reply is unusable."""

    def __init__(self, settings: ClassifierSettings) -> None:
        self.name = settings.model
        self._settings = settings
        refuse_agent_turns(settings)
        endpoint_type = GatewayEndpoint if settings.uses_gateway else ChatEndpoint
        self._endpoint = endpoint_type(settings)
        self.usage = self._endpoint.meter.usage
        self._capacity = Capacity()
        self._probes_left = threading.Semaphore(1)

    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        self._prompt = Prompt(namespaces, self._settings)
        self._replies = ReplyReader(namespaces, self._prompt.check_word)

    def classify(
        self,
        texts: Sequence[str],
        is_wanted: Callable[[], bool] = lambda: True,
        documents: Sequence[Document] = (),
    ) -> Iterator[dict[int, Answer]]:
        # Breadth first, so that a good half is answered before the bad half is narrowed further.
        parts = deque(split_by_size(texts, self._settings.max_batch_chars))
        failed_tries: Counter[int] = Counter()
        batch = hash(tuple(texts))
        while parts:
            part = parts.popleft()
            try:
                answers = self._ask([texts[position] for position in part], is_wanted, batch)
            except (BadBatch, Transient) as error:
                if len(part) > 1 and not isinstance(error, Busy):
                    parts += [part[: len(part) // 2], part[len(part) // 2 :]]
                    yield {}
                    continue
                answers = [TransportError(str(error))] * len(part)
                # The endpoint has spent the retries on the one, and none would help the other.
                if isinstance(error, Transient | Overflow):
                    failed_tries.update(dict.fromkeys(part, self._settings.retries))
            settled: dict[int, Answer] = {}
            to_retry = []
            for position, answer in zip(part, answers, strict=True):
                if isinstance(answer, TransportError):
                    failed_tries[position] += 1
                    if failed_tries[position] <= self._settings.retries:
                        to_retry.append(position)
                        continue
                settled[position] = answer
            # The last try is made alone, in case a neighbour's text is what misleads the model.
            if any(failed_tries[position] == self._settings.retries for position in to_retry):
                parts.extend([position] for position in to_retry)
            elif to_retry:
                parts.append(to_retry)
            yield settled

    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        return self._endpoint.notes()

    def close(self) -> None:
        self._endpoint.close()

    def _ask(self, texts: list[str], is_wanted: Callable[[], bool], batch: int) -> list[Answer]:
        question = self._prompt.question(texts, is_wanted)
        probe = self._prompt.question([HARMLESS_TEXT], is_wanted)
        if len(texts) > 1 and self._capacity.is_exceeded_by(question):
            raise BadBatch("batches of this size have been too much for the model")
        try:
            answers = self._replies.read(self._endpoint.complete(question, probe), texts)
        except Overflow as error:
            self._capacity.note_overflow(question, error, batch)
            if self._capacity.may_be_none and self._probes_left.acquire(blocking=False):
                self._stop_if_nothing_fits(probe)
            raise
        self._capacity.note_answer(question)
        return answers

    def _stop_if_nothing_fits(self, probe: Question) -> None:
        """Ask about a text of two words, and stop the run if even that is too much."""
        try:
            self._replies.read(self._endpoint.complete(probe, probe), [HARMLESS_TEXT])
        except Overflow as error:
            raise Halted(f"even for a text of two words, {error}.") from None
