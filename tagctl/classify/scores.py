"""Score a classifier's answers against the true tags, which were hidden from it."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from tagctl.policy.verdict import Abstained, Labelled, Verdict

# Fewer answers than this measure nothing.
FEWEST_CHECKS = 10
_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """A proportion, with the bounds of its 95% Wilson interval."""

    value: float
    low: float
    high: float


def rate(hits: int, count: int) -> Rate | None:
    """Return `hits` out of `count` as a Rate, or None if the count is 0."""
    if not count:
        return None
    share, shrink = hits / count, 1 + _Z**2 / count
    centre = (share + _Z**2 / (2 * count)) / shrink
    spread = _Z * math.sqrt(share * (1 - share) / count + (_Z / count) ** 2 / 4) / shrink
    return Rate(share, max(0, centre - spread), min(1, centre + spread))


@lru_cache(maxsize=64)
def chance_of_at_most(hits: int, count: int, share: float) -> float:
    """Return the chance of so few hits in `count` tries, if each hits with the chance `share`."""
    return sum(math.comb(count, n) * share**n * (1 - share) ** (count - n) for n in range(hits + 1))


@dataclass
class Score:
    """Running counts of the values that a classifier got right, got wrong and missed."""

    JSON_KEYS = (
        "precision recall f1 coverage documents abstentions undecided failures confusions=confused"
    )

    documents: int = 0
    right: int = 0
    wrong: int = 0
    missed: int = 0
    abstentions: int = 0
    undecided: int = 0
    failures: int = 0
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Pairs of a hidden value and the one given in its place."""

    def add(self, truth: Collection[str], verdict: Verdict | None) -> None:
        """Count one document. None is a failure: like an abstention, it misses every true value."""
        given = set(verdict.values) if isinstance(verdict, Labelled) else set()
        wrong = given - set(truth)
        missed = set(truth) - given
        self.documents += 1
        self.right += len(given) - len(wrong)
        self.wrong += len(wrong)
        self.missed += len(missed)
        self.confusions.update(product(missed, wrong))
        if verdict is None:
            self.failures += 1
        elif isinstance(verdict, Abstained):
            self.abstentions += 1
        elif not given:
            self.undecided += 1

    @property
    def confused(self) -> list[dict[str, object]]:
        """Each pair of a hidden value and the one given in its place, the commonest first."""
        pairs = self.confusions.most_common()
        return [{"hidden": hidden, "given": given, "count": n} for (hidden, given), n in pairs]

    @property
    def precision(self) -> Rate | None:
        """The share of the values given that were right."""
        return rate(self.right, self.right + self.wrong)

    @property
    def recall(self) -> Rate | None:
        """The share of the true values that were given."""
        return rate(self.right, self.right + self.missed)

    @property
    def f1(self) -> Rate | None:
        """The harmonic mean of precision and recall.

        It is 2J / (1 + J) for the proportion J of overlap, so J's interval carries over.
        """
        overlap = rate(self.right, self.right + self.wrong + self.missed)
        if overlap is None:
            return None
        value, low, high = (2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high))
        return Rate(value, low, high)

    @property
    def coverage(self) -> Rate | None:
        """The share of the documents that were given any value."""
        return rate(
            self.documents - self.abstentions - self.undecided - self.failures, self.documents
        )
