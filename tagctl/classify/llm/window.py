"""Notice a prompt that the server cut to fit its context window, as Ollama does in silence.

Only the count of prompt tokens shows it. A low count can also mean a cache or a thrifty tokeniser,
so a suspect prompt is sent again with padding: a cut one is counted the same, and a whole one not.
"""

import logging
import math
import re
import threading
from collections.abc import Callable

from tagctl.classify.llm.meter import estimate_prompt
from tagctl.classify.llm.prompt import Question
from tagctl.classify.llm.reply import BadBatch

# A count is suspect below this share of what earlier whole prompts lead one to expect.
LOW_SHARE = 0.6
# Counts this close are the same.
FEW_TOKENS = 8
# The padding alone is worth more than this to any tokeniser.
PADDING_TOKENS = 40
_POWERS_OF_TWO = [2**power for power in range(7, 21)]

SendAndCount = Callable[[Question], int]
"""Sends a question, and returns the server's count of its prompt's tokens."""

_log = logging.getLogger(__name__)


class Window:
    """Finds the prompts that a server cut, from what one run has seen of its token counts.

    Throughout, `counted` is the server's count of a prompt's tokens, and `estimate` is ours.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._largest_whole = (0, 0)
        """The highest count of a whole prompt, and that prompt's estimate."""
        self._lowest_ratio = 1.0
        """The lowest count per estimated token, among prompts that padding showed to be whole."""
        self._first_estimates: dict[int, int] = {}
        """For each count, the estimate of the first prompt that had it."""
        self._paddings_sent = 0
        self._smallest_cut_estimate = math.inf
        self._cut_counts: dict[int, int] = {}
        """The count of each prompt that was cut, by the prompt's hash."""

    def require_room(self, question: Question) -> None:
        """Before a call: raise BadBatch if earlier cuts show that this prompt will not fit."""
        if counted := self._cut_counts.get(_prompt_hash(question)):
            raise _cut_error(counted, question)
        is_batch = question.documents > 1
        if is_batch and estimate_prompt(question.messages) >= self._smallest_cut_estimate:
            raise BadBatch("the batch is as large as one that the server cut")

    def require_whole(self, question: Question, counted: int, send_and_count: SendAndCount) -> None:
        """After a call: raise BadBatch if the server cut the prompt. It may cost one more call.

        `counted` is 0 if the server gave no count, and then the prompt is taken to be whole.
        """
        estimate = estimate_prompt(question.messages)
        with self._lock:
            if counted and self._is_suspect(question, counted, estimate):
                is_known_cut = (
                    counted in self._cut_counts.values() and estimate >= self._smallest_cut_estimate
                )
                if is_known_cut or self._padding_shows_a_cut(question, counted, send_and_count):
                    self._cut_counts[_prompt_hash(question)] = counted
                    self._smallest_cut_estimate = min(self._smallest_cut_estimate, estimate)
                    raise _cut_error(counted, question)
                # It was whole, so a count as low as this one need not be tested again.
                if counted > FEW_TOKENS:
                    self._lowest_ratio = min(self._lowest_ratio, counted / estimate)
            self._largest_whole = max(self._largest_whole, (counted, estimate))

    def _is_suspect(self, question: Question, counted: int, estimate: int) -> bool:
        """Return whether a count could be that of a cut prompt, and so is worth testing."""
        # A prompt that was all in the cache, cut or not, has a count that shows nothing.
        if counted <= FEW_TOKENS:
            return True
        if _looks_like_a_window(counted, question):
            return True
        if any(_about_equal(counted, cut_count) for cut_count in self._cut_counts.values()):
            return True
        # On a server that has cut, a lower count may be of a cut prompt that is partly cached.
        if counted < max(self._cut_counts.values(), default=0):
            return _may_be_longer_than(question, counted)
        # A cut leaves half of the window or more, so less than that is a cache.
        largest_count, largest_estimate = self._largest_whole
        if counted < largest_count / 2 and estimate < 1.5 * largest_estimate:
            return False
        # Whole prompts of different sizes are not counted the same.
        first_estimate = self._first_estimates.setdefault(counted, estimate)
        if abs(first_estimate - estimate) > estimate / 10:
            return _may_be_longer_than(question, counted)
        return counted < LOW_SHARE * self._lowest_ratio * estimate

    def _padding_shows_a_cut(
        self, question: Question, counted: int, send_and_count: SendAndCount
    ) -> bool:
        """Send the prompt again with padding, and return whether the new count betrays a cut."""
        _log.info(
            "the server counted %d prompt tokens: asking again, to see whether it cut", counted
        )
        self._paddings_sent += 1
        padded_count = send_and_count(question.padded(self._paddings_sent))
        return (
            _about_equal(padded_count, counted)
            or padded_count < PADDING_TOKENS
            or _looks_like_a_window(padded_count, question)
        )


def _about_equal(count: int, other: int) -> bool:
    return abs(count - other) <= FEW_TOKENS


def _looks_like_a_window(counted: int, question: Question) -> bool:
    """Return whether a count is the kind of round number that a cut leaves.

    Ollama cuts a prompt to its window, or in later versions to half of it plus two. The first four
    tokens stay, and may be left out of the count as cached.
    """
    if any(size in _POWERS_OF_TWO or size % 1024 == 0 for size in (counted, counted + 1)):
        return True
    if counted >= 2_000 and counted % 500 in (0, 499):
        return _may_be_longer_than(question, counted // 2)  # A slight cut is one too.
    is_near_a_power = any(abs(counted - power) <= 4 for power in _POWERS_OF_TWO)
    is_round = any(counted % step in (0, 2, 3, step - 2, step - 1) for step in (250, 256))
    return (is_near_a_power or is_round) and _may_be_longer_than(question, counted)


def _may_be_longer_than(question: Question, tokens: int) -> bool:
    """Return whether some tokeniser could make the prompt clearly longer than this.

    Some spend a token on each digit, and two on a Chinese character.
    """
    text = "".join(message["content"] for message in question.messages)
    digits = len(re.findall(r"[0-9]", text))
    non_ascii = len(re.findall(r"[^\x00-\x7f]", text))
    return estimate_prompt(question.messages) + digits / 2 + non_ascii > 1.25 * tokens


def _prompt_hash(question: Question) -> int:
    return hash(tuple(message["content"] for message in question.messages))


def _cut_error(counted: int, question: Question) -> BadBatch:
    characters = sum(len(message["content"]) for message in question.messages)
    return BadBatch(
        f"the server read only {counted:,} tokens of a {characters:,}-character prompt. "
        "Raise its context size, or lower max_document_chars"
    )
