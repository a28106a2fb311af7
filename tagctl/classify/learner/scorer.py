"""From a text's similarities to the chance that each of a namespace's values is right."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import expit

from tagctl.classify.learner.regression import Vector, logistic, ridge
from tagctl.classify.learner.similarity import Matrix

PENALTY, MORE_WITH_PLENTY = 0.2, 0.1
RARITY_BOOST = 0.18
DESCRIPTION_WEIGHT = 0.2
# What a score, its lead and nothing at all are worth in log-odds, until the examples say otherwise.
_MEANS, _PRECISIONS = (3, 4, -1.5), (0.3, 0.3, 1)
_PRECISION_FOR_ONE_VALUE = 3


class Scorer:
    """A ridge regression, calibrated on its leave-one-out scores.

    Each value has a column, and the last is "none", which competes and is never chosen.
    """

    def __init__(self, kernel: Matrix, truth: Matrix, hunches: Matrix, relevance: Vector) -> None:
        """Fit it. `hunches` is what the descriptions alone suggest for each row.

        `relevance` is each row's weight in the calibration.
        """
        start = DESCRIPTION_WEIGHT * hunches
        penalty = PENALTY + MORE_WITH_PLENTY * plenty(len(truth))
        self.weights, held_out = ridge(kernel, boosted(truth, RARITY_BOOST) - start, penalty)
        scores, leads = _scores_and_leads(held_out + start)
        count = scores.shape[1]

        def gradient(residuals: Vector) -> Vector:
            by_score = residuals * scores
            shared = [by_score.sum(), (residuals * leads).sum(), residuals.sum()]
            return np.concatenate([shared, by_score.sum(axis=0), residuals.sum(axis=0)])

        means = np.concatenate([_MEANS, np.zeros(2 * count)])
        precisions = np.concatenate([_PRECISIONS, np.full(2 * count, _PRECISION_FOR_ONE_VALUE)])
        self._coefficients = logistic(
            lambda coefficients: _log_odds(coefficients, scores, leads),
            gradient,
            truth[:, :-1].astype(float),
            (means, precisions),
            relevance[:, None],
        )

    def chances(self, similarities: Matrix, hunches: Matrix) -> Vector:
        """A row for each text, and a column for each value."""
        scores = similarities @ self.weights + DESCRIPTION_WEIGHT * hunches
        return np.asarray(expit(_log_odds(self._coefficients, *_scores_and_leads(scores))))


def plenty(examples: int) -> float:
    """How plentiful the examples are: 0 up to 100 of them, and 1 from 1,000."""
    return float(np.clip(np.log10(max(1, examples) / 100), 0, 1))


def truth_table(values: Sequence[str], rows: Sequence[Collection[str]]) -> Matrix:
    """A 1 where a row has a value. The last column marks the rows that have none."""
    table = [[*(value in row for value in values), not row] for row in rows]
    return np.array(table, np.float32).reshape(len(rows), len(values) + 1)


def boosted(truth: Matrix, power: float) -> Matrix:
    """Give rare values larger targets, or the common ones would win every near tie."""
    counts = np.maximum(truth.sum(axis=0), 1)
    return np.asarray(truth * (counts.mean() / counts) ** power, np.float32)


def _scores_and_leads(scores: Matrix) -> tuple[Vector, Vector]:
    """Each value's score, and its lead over the best of the others."""
    ranked = np.sort(scores, axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    leads = scores - np.where(scores == best, second, best)
    return scores[:, :-1].astype(float), leads[:, :-1].astype(float)


def _log_odds(coefficients: Vector, scores: Vector, leads: Vector) -> Vector:
    """One curve for the namespace, with a slope and an offset of each value's own added."""
    slope, lead_slope, offset = coefficients[:3]
    slopes, offsets = np.split(coefficients[3:], 2)
    return np.asarray((slope + slopes) * scores + lead_slope * leads + offset + offsets)
