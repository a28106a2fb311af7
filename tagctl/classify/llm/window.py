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

_log = logging.getLogger(__name__)


class Window:
    """What one run has learnt of how much of a prompt its server reads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._largest_whole = (0, 0)
        """The highest count of a whole prompt, and that prompt's estimate."""
        self._lowest_ratio = 1.0
        """Of count to estimate, among the prompts that padding showed to be whole."""
        self._estimates: dict[int, int] = {}
        """For each count, the estimate of the first prompt that had it."""
        self._paddings = 0
        self._smallest_cut = math.inf
        self._cut: dict[int, int] = {}
        """The count of each prompt that was cut, by its hash."""

    def require_room(self, question: Question) -> None:
        """Raise BadBatch for a prompt that is not worth a call."""
        if read := self._cut.get(_key(question)):
            raise _was_cut(read, question)
        if question.documents > 1 and estimate_prompt(question.messages) >= self._smallest_cut:
            raise BadBatch("the batch is as large as one that the server cut")

    def require_whole(
        self, question: Question, read: int, count: Callable[[Question], int]
    ) -> None:
        """Raise BadBatch if the prompt was cut. `count` sends another, and gives its count."""
        estimate = estimate_prompt(question.messages)
        with self._lock:
            if read and self._is_suspect(question, read, estimate):
                is_known = read in self._cut.values() and estimate >= self._smallest_cut
                if is_known or self._padding_shows_a_cut(question, read, count):
                    self._cut[_key(question)] = read
                    self._smallest_cut = min(self._smallest_cut, estimate)
                    raise _was_cut(read, question)
                if read > FEW_TOKENS:
                    self._lowest_ratio = min(self._lowest_ratio, read / estimate)
            self._largest_whole = max(self._largest_whole, (read, estimate))

    def _is_suspect(self, question: Question, read: int, estimate: int) -> bool:
        # A prompt that was all in the cache, cut or not, has a count that shows nothing.
        if read <= FEW_TOKENS or _looks_like_a_window(read, question):
            return True
        if any(abs(read - each) <= FEW_TOKENS for each in self._cut.values()):
            return True
        # On a server that has cut, a lower count may be of a cut prompt that is partly cached.
        if read < max(self._cut.values(), default=0):
            return _may_be_longer(question, read)
        most_read, its_estimate = self._largest_whole
        # A cut leaves half of the window or more, so less than that is a cache.
        if read < most_read / 2 and estimate < 1.5 * its_estimate:
            return False
        # Whole prompts of different sizes are not counted the same.
        if abs(self._estimates.setdefault(read, estimate) - estimate) > estimate / 10:
            return _may_be_longer(question, read)
        return read < LOW_SHARE * self._lowest_ratio * estimate

    def _padding_shows_a_cut(
        self, question: Question, read: int, count: Callable[[Question], int]
    ) -> bool:
        _log.info("the server counted %d prompt tokens: asking again, to see whether it cut", read)
        self._paddings += 1
        again = count(question.padded(self._paddings))
        is_the_same = abs(again - read) <= FEW_TOKENS
        return is_the_same or again < PADDING_TOKENS or _looks_like_a_window(again, question)


def _looks_like_a_window(read: int, question: Question) -> bool:
    """Ollama cuts a prompt to its window, or in later versions to half of it plus two.

    The first four tokens stay, and may be left out of the count as cached.
    """
    if any(each in _POWERS_OF_TWO or each % 1024 == 0 for each in (read, read + 1)):
        return True
    if read >= 2_000 and read % 500 in (0, 499):
        return _may_be_longer(question, read // 2)  # A slight cut is one too.
    is_near = any(abs(read - each) <= 4 for each in _POWERS_OF_TWO)
    is_round = any(read % step in (0, 2, 3, step - 2, step - 1) for step in (250, 256))
    return (is_near or is_round) and _may_be_longer(question, read)


def _may_be_longer(question: Question, read: int) -> bool:
    """Allows for tokenisers that spend a token on a digit, and two on a Chinese character."""
    text = "".join(message["content"] for message in question.messages)
    digits, others = (len(re.findall(each, text)) for each in (r"[0-9]", r"[^\x00-\x7f]"))
    return estimate_prompt(question.messages) + digits / 2 + others > 1.25 * read


def _key(question: Question) -> int:
    return hash(tuple(message["content"] for message in question.messages))


def _was_cut(read: int, question: Question) -> BadBatch:
    characters = sum(len(message["content"]) for message in question.messages)
    return BadBatch(
        f"the server read only {read:,} tokens of a {characters:,}-character prompt. "
        "Raise its context size, or lower max_document_chars"
    )
