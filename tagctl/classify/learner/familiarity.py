"""How well a namespace's examples stand for the documents that lack it.

Leave-one-out scores speak only for documents that are like the examples. So a second regression
tries to tell the two apart: where it can, the examples are thin, and confidence is cut.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from tagctl.classify.learner.examples import FEWEST_EXAMPLES
from tagctl.classify.learner.regression import Vector, logistic, ridge
from tagctl.classify.learner.similarity import Matrix
from tagctl.classify.learner.smoothing import Smoother

PENALTY = 1.0
MOST_EXAMPLES = 1_000
FEWEST_COMPARED = 15
FEWEST_GAPS = 8
# The share of the gaps, those most like the examples, that the others are measured against.
FAMILIAR_SHARE = 0.2
# A text's support is how well the examples predict that it is one of them. With less than this
# share of the lowest among them, it is strange, even if it is the only one of its kind.
LEAST_SUPPORT = 0.85


class Familiarity:
    """How dense the examples are around any text: 1 as around the familiar gaps, or less."""

    def __init__(self, smoother: Smoother, examples: Sequence[int], gaps: Sequence[int]) -> None:
        self._examples = list(examples[:MOST_EXAMPLES])
        self._rows = [*self._examples, *gaps]
        self._slope = self._start = self._least_support = 0.0
        self._weights = np.zeros(len(self._rows), np.float32)
        self._support = np.zeros(len(self._examples), np.float32)
        self.of_gaps: Vector = np.ones(len(gaps))
        self.relevance: Vector = np.ones(len(examples))
        """Each example's say in the calibration. Those unlike the gaps cannot outvote the rest."""
        if len(examples) < FEWEST_EXAMPLES:
            return
        count = len(self._examples)
        kernel = smoother.between(self._rows, self._rows)
        gaps_to_examples = kernel[count:, :count].copy()
        support, own = ridge(kernel[:count, :count].copy(), np.ones((count, 1), "f4"), PENALTY)
        self._support, self._least_support = support[:, 0], LEAST_SUPPORT * float(own.min())
        if len(gaps) < FEWEST_GAPS:
            # Any few texts have something in common, so each is judged alone, more strictly.
            self._least_support = float(min(LEAST_SUPPORT * np.median(own), np.quantile(own, 0.1)))
            self.of_gaps = self._density(np.zeros(len(gaps), np.float32), gaps_to_examples)
            return
        is_gap = (np.arange(len(self._rows)) >= count).astype(np.float32)
        weights, held_out = ridge(kernel, (is_gap - is_gap.mean())[:, None], PENALTY)
        self._weights = weights[:, 0]
        of_examples, of_gaps = held_out[:count, 0], held_out[count:, 0]
        self._fit_thinning(of_examples, of_gaps)
        self.of_gaps = self._density(of_gaps, gaps_to_examples)
        others = smoother.between(examples[count:], self._rows) @ self._weights
        is_below = np.concatenate([of_examples, others]) < self._start
        room = FAMILIAR_SHARE / (1 - FAMILIAR_SHARE) * np.sum(~is_below)
        self.relevance[is_below] = min(1, room / max(1, is_below.sum()))

    def of(self, similarities: Matrix) -> Vector:
        """The density around new texts, given their similarities to all of the known ones."""
        strangeness = similarities[:, self._rows] @ self._weights
        return self._density(strangeness, similarities[:, self._examples])

    def _density(self, strangeness: Matrix, to_examples: Matrix) -> Vector:
        density = np.exp(-self._slope * np.maximum(0, strangeness - self._start))
        return np.where(to_examples @ self._support >= self._least_support, density, 0.0)

    def _fit_thinning(self, examples: Matrix, gaps: Matrix) -> None:
        """Fit how fast the examples thin out as strangeness grows.

        Examples of a kind that hardly any gap is of are left out: however many there are, they
        make the gaps no stranger.
        """
        strangest = np.sort(examples)[-FEWEST_COMPARED:]
        self._start = min(float(np.quantile(gaps, FAMILIAR_SHARE)), float(strangest[0]))
        examples, gaps = examples[examples >= self._start], gaps[gaps >= self._start]
        scale = max(float(examples.std()), 1e-3)
        strangeness = (np.concatenate([examples, gaps]) - examples.mean()) / scale
        features = np.column_stack([strangeness, np.ones_like(strangeness)]).astype(float)
        truth = (np.arange(len(features)) >= len(examples)).astype(float)
        precisions = np.array([1, 0.01])
        fitted = logistic(features.dot, features.T.dot, truth, (np.zeros(2), precisions))
        chances = expit(features @ fitted)
        information = (features.T * chances * (1 - chances)) @ features + np.diag(precisions)
        # Less its standard error, so that chance differences from random examples cost little.
        self._slope = max(0, fitted[0] - np.linalg.inv(information)[0, 0] ** 0.5) / scale
