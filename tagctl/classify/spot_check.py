"""Correct a plan's confidences by what a person found in a random sample of it."""

import math
from collections.abc import Sequence
from itertools import accumulate

# One shift of the log-odds is fitted, since a few dozen answers can tell no more than that.
_SHIFTS = [step / 20 for step in range(-160, 61)]
# Confidences are usually about right, and now and then far out: (weight, standard deviation).
_PRIOR = ((0.8, 0.5), (0.2, 2.0))
# The shift that is taken has this chance of being too hopeful.
_RISK = 0.2
_SUREST = 0.99


def fit_shift(checked: Sequence[tuple[float, bool]]) -> float:
    """A cautious shift, given each checked proposal's confidence and whether it was right."""
    logs = [_log_likelihood(checked, shift) + math.log(_prior(shift)) for shift in _SHIFTS]
    highest = max(logs)
    totals = list(accumulate(math.exp(each - highest) for each in logs))
    return next(s for s, total in zip(_SHIFTS, totals, strict=True) if total >= _RISK * totals[-1])


def shifted(confidence: float, shift: float) -> float:
    """A confidence with its log-odds moved."""
    bounded = min(max(confidence, 1 - _SUREST), _SUREST)
    odds = bounded / (1 - bounded) * math.exp(shift)
    return odds / (1 + odds)


def _log_likelihood(checked: Sequence[tuple[float, bool]], shift: float) -> float:
    chances = ((shifted(confidence, shift), is_right) for confidence, is_right in checked)
    return sum(math.log(chance if is_right else 1 - chance) for chance, is_right in chances)


def _prior(shift: float) -> float:
    return sum(
        weight / spread * math.exp(-((shift / spread) ** 2) / 2) for weight, spread in _PRIOR
    )
