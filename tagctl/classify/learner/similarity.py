"""How alike two texts are: the cosine of their TF-IDF vectors, and optionally of their meanings."""

import re
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Matrix = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Matrix]
Codes = NDArray[np.uint64]
Counts = tuple[NDArray[np.int32], NDArray[np.uint8]]

# Of words, word pairs, character n-grams, and the first line's character n-grams.
VIEW_WEIGHTS = np.array([0.28, 0.2, 0.36, 0.16])
MEANING_WEIGHT = 0.5
ROWS_AT_ONCE = 250

_BITS = 20
_FEATURES = len(VIEW_WEIGHTS) << _BITS
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"[\w+#]+")
# A feature that this share of the texts have is quicker to multiply in a dense matrix.
_COMMON_SHARE = 0.03
_DENSE_CELLS = 20_000_000
# The known texts are gone through twice. Keeping more of their counts would cost too much memory.
_COUNTS_KEPT = 1_500


class Similarity:
    """Compares any text with a fixed list of known ones, from which it takes each word's rarity."""

    def __init__(self, known: Sequence[str], embed: Embed | None = None) -> None:
        frequency = np.zeros(_FEATURES, np.int32)
        kept = list(map(_count_features, known[:_COUNTS_KEPT]))

        def counted() -> Iterator[Counts]:
            return chain(kept, map(_count_features, known[_COUNTS_KEPT:]))

        for features, _ in counted():
            frequency[features] += 1
        # An unknown feature still adds to a text's length, so a strange text is unlike all.
        self._rarity = (np.log((1 + len(known)) / (1 + frequency)) + 1).astype(np.float32)
        common = np.flatnonzero(frequency > _COMMON_SHARE * len(known))
        common = common[np.argsort(-frequency[common], kind="stable")[: _DENSE_CELLS // len(known)]]
        self._dense_column = np.full(_FEATURES, -1, np.int32)
        self._dense_column[common] = np.arange(len(common))
        self._dense_width = len(common)
        self._dense, rare = self._vectors(counted(), len(known))
        self._rare = rare.T.tocsr()
        del rare  # As large as the matrix that is filled next.
        self._embed = embed
        self._meanings = embed(known) if embed else None
        self.among_known = np.empty((len(known), len(known)), np.float32)
        for start in range(0, len(known), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            rare = self._rare[:, rows].T.tocsr()
            self.among_known[rows] = self._compare(known[rows], self._dense[rows], rare)

    def to_known(self, texts: Sequence[str]) -> Matrix:
        """Return a row for each text, and a column for each known one."""
        return self._compare(texts, *self._vectors(map(_count_features, texts), len(texts)))

    def _compare(self, texts: Sequence[str], dense: Matrix, rare: sparse.csr_matrix) -> Matrix:
        by_words: Matrix = dense @ self._dense.T + (rare @ self._rare).toarray()
        if self._embed is None or self._meanings is None:
            return by_words
        by_meaning = np.exp(self._embed(texts) @ self._meanings.T - 1)
        return np.asarray((1 - MEANING_WEIGHT) * by_words + MEANING_WEIGHT * by_meaning, np.float32)

    def _vectors(self, counted: Iterable[Counts], size: int) -> tuple[Matrix, sparse.csr_matrix]:
        """Each text's vector, as its common features and its rare ones."""
        dense = np.zeros((size, self._dense_width), np.float32)
        values, columns, starts = array("f"), array("i"), [0]
        for row, (features, counts) in enumerate(counted):
            weights = (1 + np.log(counts, dtype=np.float32)) * self._rarity[features]
            views = features >> _BITS
            squares = np.bincount(views, weights**2, minlength=len(VIEW_WEIGHTS))
            weights *= np.sqrt(VIEW_WEIGHTS[views] / squares[views])
            column = self._dense_column[features]
            dense[row, column[column >= 0]] = weights[column >= 0]
            values.frombytes(weights[column < 0].tobytes())
            columns.frombytes(features[column < 0].tobytes())
            starts.append(len(values))
        parts = (np.asarray(values), np.asarray(columns), starts)
        return dense, sparse.csr_matrix(parts, (size, _FEATURES))


def _count_features(text: str) -> Counts:
    """Return the numbers of the features that a text has, and how often it has each."""
    text = text.lower()
    words = np.array(list(map(zlib.crc32, map(str.encode, _WORD.findall(text)))), np.uint64)
    title = text.lstrip().partition("\n")[0][:200]
    views = (words * _MULTIPLIER, _runs(words, 2), _character_runs(text), _character_runs(title))
    numbers = [
        (hashes >> np.uint64(64 - _BITS)).astype(np.int32) + (view << _BITS)
        for view, hashes in enumerate(views)
    ]
    features, counts = np.unique(np.concatenate(numbers), return_counts=True)
    return features, np.minimum(counts, 255).astype(np.uint8)


def _character_runs(text: str) -> Codes:
    """Hash every 3, 4 and 5 characters of each word, with the spaces at its ends."""
    spaced = f" {' '.join(text.split())} ".encode("utf-32-le", "replace")
    codes = np.frombuffer(spaced, np.uint32).astype(np.uint64)
    spaces = np.cumsum(codes == ord(" "))
    found = []
    for length in (3, 4, 5):
        hashes = _runs(codes, length)
        is_in_one_word = spaces[length - 2 :][: len(hashes)] == spaces[: len(hashes)]
        found.append(hashes[is_in_one_word])
    return np.concatenate(found)


def _runs(codes: Codes, length: int) -> Codes:
    """Hash each run of so many codes. In NumPy, this is many times quicker than with strings."""
    count = max(0, len(codes) - length + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(length):
        hashes += codes[offset:][:count]
        hashes *= _MULTIPLIER
    return hashes
