"""How well a namespace's examples stand for the documents that lack it.

Leave-one-out scores speak only for documents that are like the examples. So further regressions
try to tell the two apart: where they can, the examples are thin, and confidence is cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
SUPPORTED_SHARE = 0.5  # The same, by support.
# With less than this share of the examples' lowest support, a text is strange even by itself.
LEAST_SUPPORT = 0.85


class Density(NamedTuple):
    """How dense the examples are around some texts, from 0 to 1."""

    by_strangeness: Vector
    by_support: Vector

    @property
    def overall(self) -> Vector:
        """The density by both scores."""
        return self.by_strangeness * self.by_support


class Familiarity:
    """How dense the examples are around any text: 1 as around the familiar gaps, or less.

    It goes by two scores. Strangeness is how much more a text resembles the gaps than the
    examples. Support is how much of it the examples account for at all.
    """

    def __init__(self, smoother: Smoother, examples: Sequence[int], gaps: Sequence[int]) -> None:
        self._examples = list(examples[:MOST_EXAMPLES])
        self._rows = [*self._examples, *gaps]
        self._strangeness = np.zeros(len(self._rows), np.float32)
        self._support = np.zeros(len(self._examples), np.float32)
        self._least_support = 0.0
        self._by_strangeness = self._by_support = _Thinning()
        self.of_gaps = Density(np.ones(len(gaps)), np.ones(len(gaps)))
        self.relevance: Vector = np.ones(len(examples))
        """Each example's say in the calibration. Those unlike the gaps cannot outvote the rest."""
        if len(examples) < FEWEST_EXAMPLES:
            return
        count = len(self._examples)
        kernel = smoother.between(self._rows, self._rows)
        weights, own = ridge(kernel[:count, :count].copy(), np.ones((count, 1), "f4"), PENALTY)
        self._support, support = weights[:, 0], kernel[count:, :count] @ weights[:, 0]
        if len(gaps) < FEWEST_GAPS:
            # Any few texts have something in common, so each is judged alone, more strictly.
            self._least_support = float(min(LEAST_SUPPORT * np.median(own), np.quantile(own, 0.1)))
            self.of_gaps = self._density(np.zeros_like(support), support)
            return
        self._least_support = LEAST_SUPPORT * float(own.min())
        # Support differs among the examples too, so it counts only below what most of them have.
        slope = _fit_thinning(-own[:, 0], -support, SUPPORTED_SHARE, errors=1.5).slope
        self._by_support = _Thinning(-float(np.quantile(own, 0.15)), slope)
        is_gap = (np.arange(len(self._rows)) >= count).astype(np.float32)
        weights, held_out = ridge(kernel, (is_gap - is_gap.mean())[:, None], PENALTY)
        self._strangeness = weights[:, 0]
        of_examples, of_gaps = held_out[:count, 0], held_out[count:, 0]
        self._by_strangeness = _fit_thinning(of_examples, of_gaps, FAMILIAR_SHARE, errors=1)
        self.of_gaps = self._density(of_gaps, support)
        others = smoother.between(examples[count:], self._rows) @ self._strangeness
        is_below = np.concatenate([of_examples, others]) < self._by_strangeness.start
        room = FAMILIAR_SHARE / (1 - FAMILIAR_SHARE) * np.sum(~is_below)
        self.relevance[is_below] = min(1, room / max(1, is_below.sum()))

    def of(self, similarities: Matrix) -> Density:
        """The density around new texts, given their similarities to all of the known ones."""
        strangeness = similarities[:, self._rows] @ self._strangeness
        return self._density(strangeness, similarities[:, self._examples] @ self._support)

    def _density(self, strangeness: Matrix, support: Matrix) -> Density:
        by_strangeness = self._by_strangeness.density(strangeness)
        by_support = self._by_support.density(-support) * (support >= self._least_support)
        return Density(by_strangeness, by_support)


@dataclass(frozen=True)
class _Thinning:
    """How fast the examples thin out among the gaps, as some score passes `start`."""

    start: float = 0.0
    slope: float = 0.0

    def density(self, scores: Matrix) -> Vector:
        return np.asarray(np.exp(-self.slope * np.maximum(0, scores - self.start)))


def _fit_thinning(
    examples: Matrix, gaps: Matrix, familiar_share: float, errors: float
) -> _Thinning:
    """Fit the odds of being a gap to a score.

    Examples of a kind that hardly any gap is of are left out: however many there are, they make
    the gaps no stranger.
    """
    highest = np.sort(examples)[-FEWEST_COMPARED:]
    start = min(float(np.quantile(gaps, familiar_share)), float(highest[0]))
    examples, gaps = examples[examples >= start], gaps[gaps >= start]
    scale = max(float(examples.std()), 1e-3)
    scores = (np.concatenate([examples, gaps]) - examples.mean()) / scale
    features = np.column_stack([scores, np.ones_like(scores)]).astype(float)
    is_gap = (np.arange(len(features)) >= len(examples)).astype(float)
    precisions = np.array([1, 0.01])
    fitted = logistic(features.dot, features.T.dot, is_gap, (np.zeros(2), precisions))
    chances = expit(features @ fitted)
    information = (features.T * chances * (1 - chances)) @ features + np.diag(precisions)
    # Less so many standard errors, so that chance differences from random examples cost little.
    slope = fitted[0] - errors * np.linalg.inv(information)[0, 0] ** 0.5
    return _Thinning(start, max(0, slope) / scale)
