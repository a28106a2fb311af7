"""A few numbers that stand for a text, enough to tell later whether it was edited or replaced."""

import re
import zlib
from collections.abc import Sequence

_PHRASES = 16
_WORDS_IN_A_PHRASE = 3
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def fingerprint(text: str) -> list[int]:
    """Return the hashes of some short phrases from across a text."""
    words = _WORD.findall(text.lower())
    starts = _starts(words)
    step = max(1, len(starts) // _PHRASES)
    return [_hash(words, start) for start in starts[::step]]


def is_replaced(earlier: Sequence[int], text: str) -> bool:
    """Return whether most of an earlier text's fingerprint is missing from this text."""
    words = _WORD.findall(text.lower())
    present = {_hash(words, start) for start in _starts(words)}
    return 2 * sum(each in present for each in earlier) < len(earlier)


def _starts(words: list[str]) -> range:
    return range(max(1, len(words) - _WORDS_IN_A_PHRASE + 1))


def _hash(words: list[str], start: int) -> int:
    return zlib.crc32(" ".join(words[start : start + _WORDS_IN_A_PHRASE]).encode())
