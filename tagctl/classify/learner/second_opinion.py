"""For a recheck: judge each example as if it were not one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from tagctl.classify.learner.examples import Labels
from tagctl.classify.learner.namespace_model import Chances
from tagctl.classify.learner.regression import ridge
from tagctl.classify.learner.scorer import boosted, truth_table
from tagctl.classify.learner.similarity import Matrix

PENALTY, RARITY_BOOST = 0.3, 0.25
# How the chance of being right grows with a score's lead. Tags in doubt cannot calibrate this.
LEAD_SLOPE, LEAD_OFFSET = 9, -0.5


def second_opinions(
    values: Sequence[str],
    similarity: Matrix,
    labels: Labels,
    descriptions: Sequence[int],
    precision: float,
) -> dict[int, Chances]:
    """The values for each example that has any: its own, another, or none if it is unsure."""
    rows = [*labels, *descriptions]
    truth = truth_table(values, [*labels.values(), *((value,) for value in values)])
    targets = boosted(truth, RARITY_BOOST)
    judged = [row for row, given in enumerate(labels.values()) if given]
    _, held_out = ridge(similarity[np.ix_(rows, rows)], targets, PENALTY)
    # Fit again without the examples that it disagreed with, so that wrong tags teach less.
    disputed = {row for row in judged if not truth[row, held_out[row, :-1].argmax()]}
    kept = [row for row in range(len(rows)) if row not in disputed]
    columns = [rows[row] for row in kept]
    weights, held_out = ridge(similarity[np.ix_(columns, columns)], targets[kept], PENALTY)
    scores = similarity[np.ix_(rows, columns)] @ weights
    scores[kept] = held_out
    return {
        rows[row]: _opinion(values, scores[row, :-1], labels[rows[row]], precision)
        for row in judged
    }


def _opinion(
    values: Sequence[str], scores: Matrix, given: Sequence[str], precision: float
) -> Chances:
    first, *others = sorted(scores, reverse=True)
    chance = round(float(expit(LEAD_SLOPE * (first - max(others, default=0)) + LEAD_OFFSET)), 3)
    best = values[int(scores.argmax())]
    if best in given:  # It says nothing against the document's other values.
        return dict.fromkeys(given, chance)
    # A tag that is there is evidence too, so overruling it allows half as many mistakes.
    return {best: chance} if not precision or chance >= (1 + precision) / 2 else {}
