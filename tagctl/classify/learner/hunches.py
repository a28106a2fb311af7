"""A first guess at each text's value, from the values' descriptions and no example."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from tagctl.classify.learner.regression import ridge
from tagctl.classify.learner.similarity import Matrix
from tagctl.classify.learner.smoothing import Smoother

SHARPNESS = 2.0
PENALTY = 1.0
# The share of the documents, those that the descriptions are surest of, that teach the rest.
SUREST_SHARE = 0.7
# What they teach has this much of the say, and the descriptions themselves have the remainder.
TAUGHT_WEIGHT = 0.7


class Hunches:
    """How likely each value is, by the descriptions and the documents that read like them.

    A description has few words. The documents that are most like it have the others, so a ridge
    regression is trained on those as if they were tagged. No real tag is used, which keeps the
    scorer's leave-one-out scores honest. Each result has a last column, of zeros, for "none".
    """

    def __init__(
        self, smoother: Smoother, documents: Sequence[int], descriptions: Sequence[int]
    ) -> None:
        self._smoother = smoother
        self._count = len(descriptions)
        documents = documents or descriptions
        to_descriptions = smoother.between(documents, descriptions)
        self._described = _Scale(to_descriptions)
        chances = softmax(SHARPNESS * self._described.of(to_descriptions), axis=1)
        ranked = np.argsort(-chances.max(axis=1), kind="stable")
        surest = ranked[: int(SUREST_SHARE * len(documents))]
        self._teachers = [*descriptions, *(documents[at] for at in surest)]
        values = [*range(self._count), *chances[surest].argmax(axis=1)]
        targets = np.eye(self._count, dtype=np.float32)[values]
        kernel = smoother.between(self._teachers, self._teachers)
        self._weights, held_out = ridge(kernel, targets, PENALTY)
        self._held_out = dict(zip(self._teachers, held_out, strict=True))
        self._taught = _Scale(self._scores(documents)[1])

    def of_known(self, positions: Sequence[int]) -> Matrix:
        """Return a row for each of these known texts."""
        return self._chances(*self._scores(positions))

    def of(self, similarities: Matrix) -> Matrix:
        """Return a row for each new text, given its similarities to all of the known ones."""
        to_teachers = similarities[:, self._teachers]
        return self._chances(to_teachers[:, : self._count], to_teachers @ self._weights)

    def _scores(self, positions: Sequence[int]) -> tuple[Matrix, Matrix]:
        """Score known texts by the descriptions, and by the teachers other than themselves."""
        to_teachers = self._smoother.between(positions, self._teachers)
        taught = to_teachers @ self._weights
        for row, position in enumerate(positions):
            taught[row] = self._held_out.get(position, taught[row])
        return to_teachers[:, : self._count], taught

    def _chances(self, described: Matrix, taught: Matrix) -> Matrix:
        scores = TAUGHT_WEIGHT * self._taught.of(taught)
        scores += (1 - TAUGHT_WEIGHT) * self._described.of(described)
        return np.pad(softmax(SHARPNESS * scores, axis=1), [(0, 0), (0, 1)])


class _Scale:
    """Measures scores in standard deviations above what is usual for the value and the text."""

    def __init__(self, scores: Matrix) -> None:
        self._usual = scores.mean(axis=0)
        self._spread = max(float(self._above_usual(scores).std()), 1e-6)

    def of(self, scores: Matrix) -> Matrix:
        return self._above_usual(scores) / self._spread

    def _above_usual(self, scores: Matrix) -> Matrix:
        above: Matrix = scores - self._usual
        return np.asarray(above - above.mean(axis=1, keepdims=True))
