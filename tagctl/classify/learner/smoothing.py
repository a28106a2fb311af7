"""Blend each text with its nearest neighbours, so that untagged documents teach as well."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagctl.classify.learner.similarity import ROWS_AT_ONCE, Matrix

NEIGHBOURS = 20
NEIGHBOURS_SHARE = 0.45
_TEXTS_FOR_A_NEIGHBOUR = 15
_SAME_TEXT = 0.999


class Smoother:
    """Turns a text's similarities to the known texts into those between their blends."""

    def __init__(self, among_known: Matrix) -> None:
        self._raw = among_known
        size = len(among_known)
        self._count = min(NEIGHBOURS, 1 + size // _TEXTS_FOR_A_NEIGHBOUR)
        self._means = among_known.mean(axis=0)
        squares = among_known.diagonal() - 2 * self._means + self._means.mean()
        self._spreads = np.sqrt(np.maximum(squares, 1e-6))
        neighbours, lengths = [], []
        for start in range(0, size, ROWS_AT_ONCE):
            _, weights, length = self._blend(among_known[start : start + ROWS_AT_ONCE])
            neighbours.append(weights)
            lengths.append(length)
        blends = (1 - NEIGHBOURS_SHARE) * sparse.eye(size) + sparse.vstack(neighbours)
        self._blends = (sparse.diags(1 / np.concatenate(lengths)) @ blends).astype("f4").tocsr()

    def smooth(self, rows: Matrix) -> Matrix:
        """Smooth rows of similarities to the known texts."""
        blended, _, lengths = self._blend(rows)
        return np.asarray((self._blends @ blended.T).T / lengths[:, None], np.float32)

    def between(self, rows: Sequence[int], columns: Sequence[int]) -> Matrix:
        """The smoothed similarities of some known texts to others. All would double the memory."""
        result = np.empty((len(rows), len(columns)), np.float32)
        to_columns = self._blends[list(columns)]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            blended = self._blends[list(rows[start : start + ROWS_AT_ONCE])] @ self._raw
            result[start : start + ROWS_AT_ONCE] = (to_columns @ blended.T).T
        return result

    def _blend(self, rows: Matrix) -> tuple[Matrix, sparse.csr_matrix, Matrix]:
        """Each blend's similarities to the plain known texts, its neighbours, and its length."""
        # Centred, or the blandest texts would be everyone's neighbours.
        centred = rows - self._means - rows.mean(axis=1, keepdims=True) + self._means.mean()
        # A text that is like nothing must not borrow a likeness.
        is_near = (rows > self._means) & (rows < _SAME_TEXT)
        closeness = np.where(is_near, centred / self._spreads, -np.inf)
        nearest = np.argpartition(-closeness, self._count - 1, axis=1)[:, : self._count]
        weights = np.take_along_axis(is_near, nearest, axis=1) * (NEIGHBOURS_SHARE / self._count)
        starts = np.arange(len(rows) + 1) * self._count
        neighbours = sparse.csr_matrix((weights.ravel(), nearest.ravel(), starts), rows.shape, "f4")
        own = 1 - NEIGHBOURS_SHARE
        blended = own * rows + neighbours @ self._raw
        to_neighbours = np.take_along_axis(own * rows + blended, nearest, axis=1)
        return blended, neighbours, np.sqrt(own**2 + (weights * to_neighbours).sum(axis=1))
