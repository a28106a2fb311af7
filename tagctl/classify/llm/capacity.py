"""How large a batch a model can take, learnt from the batches that were too much for it."""

import threading

from tagctl.classify.llm.meter import estimate_prompt
from tagctl.classify.llm.prompt import Question
from tagctl.classify.llm.reply import LongReply, Overflow

# Fewer could be the fault of a document or two, and not of the size.
FAILURES_TO_LEARN_FROM = 3


class Capacity:
    """The sizes that have worked and failed in one run, which its threads share."""

    def __init__(self) -> None:
        self._prompts = _Limit()
        self._replies = _Limit()
        self._lock = threading.Lock()

    def note_answer(self, question: Question) -> None:
        """Record that a question was answered."""
        with self._lock:
            self._prompts.note_answer(estimate_prompt(question.messages))
            self._replies.note_answer(question.documents)

    def note_overflow(self, question: Question, error: Overflow, batch: int) -> None:
        """Record that a question was too much. The parts of one `batch` count as one failure."""
        with self._lock:
            if isinstance(error, LongReply):
                self._replies.note_failure(question.documents, batch)
            else:
                self._prompts.note_failure(estimate_prompt(question.messages), batch)

    def is_exceeded_by(self, question: Question) -> bool:
        """Return whether questions of this size have only ever failed."""
        prompt_tokens = estimate_prompt(question.messages)
        with self._lock:
            is_long = self._prompts.rules_out(prompt_tokens)
            return is_long or self._replies.rules_out(question.documents)

    @property
    def may_be_none(self) -> bool:
        """Whether several questions have overflowed, and nothing has been answered."""
        with self._lock:
            failures = sum(map(len, self._prompts.failed.values()))
            failures += sum(map(len, self._replies.failed.values()))
            return not self._replies.largest_answered and failures >= FAILURES_TO_LEARN_FROM


class _Limit:
    """What is known of one bound on a question's size."""

    def __init__(self) -> None:
        self.largest_answered = 0
        self.failed: dict[int, list[int]] = {}
        """For each batch, the sizes of those parts of it that failed."""

    def note_answer(self, size: int) -> None:
        self.largest_answered = max(self.largest_answered, size)

    def note_failure(self, size: int, batch: int) -> None:
        if size > self.largest_answered:
            self.failed.setdefault(batch, []).append(size)

    def rules_out(self, size: int) -> bool:
        failures = 0
        for sizes in self.failed.values():
            failures += any(self.largest_answered < failed <= size for failed in sizes)
        return failures >= FAILURES_TO_LEARN_FROM
