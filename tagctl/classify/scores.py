"""How well answers agree with tags that were hidden."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from tagctl.policy.verdict import Abstained, Labelled, Verdict

_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """With its 95% Wilson interval."""

    value: float
    low: float
    high: float


def rate(hits: int, count: int) -> Rate | None:
    if not count:
        return None
    share, shrink = hits / count, 1 + _Z**2 / count
    centre = (share + _Z**2 / (2 * count)) / shrink
    spread = _Z * math.sqrt(share * (1 - share) / count + (_Z / count) ** 2 / 4) / shrink
    return Rate(share, max(0, centre - spread), min(1, centre + spread))


@dataclass
class Score:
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
        """None is a failure. Like an abstention, it misses every hidden value."""
        given = set(verdict.values) if isinstance(verdict, Labelled) else set()
        self.documents += 1
        self.right += len(given & set(truth))
        self.wrong += len(given - set(truth))
        self.missed += len(set(truth) - given)
        self.failures += verdict is None
        self.abstentions += verdict == Abstained()
        self.undecided += not given and verdict not in (None, Abstained())
        self.confusions.update((a, b) for a in set(truth) - given for b in given - set(truth))

    @property
    def precision(self) -> Rate | None:
        return rate(self.right, self.right + self.wrong)

    @property
    def recall(self) -> Rate | None:
        return rate(self.right, self.right + self.missed)

    @property
    def f1(self) -> Rate | None:
        """F1 is 2J / (1 + J) for the proportion J, so J's interval carries over."""
        overlap = rate(self.right, self.right + self.wrong + self.missed)
        return overlap and Rate(
            *(2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high))
        )

    @property
    def coverage(self) -> Rate | None:
        return rate(
            self.documents - self.abstentions - self.undecided - self.failures, self.documents
        )
