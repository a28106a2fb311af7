"""One namespace's model: the values that it would give a text, and when it declines."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from tagctl.classify.learner.examples import FEWEST_EXAMPLES, Labels
from tagctl.classify.learner.familiarity import Density, Familiarity
from tagctl.classify.learner.other_tags import OtherTags, Tags
from tagctl.classify.learner.regression import Vector
from tagctl.classify.learner.scorer import Scorer, truth_table
from tagctl.classify.learner.similarity import Matrix
from tagctl.classify.learner.smoothing import Smoother
from tagctl.classify.threshold import lowest_to_keep
from tagctl.registry.model import Namespace

HUNCH_SHARPNESS = 1.5
# Examples may be this many times thinner around a text before it counts against it at all.
TOLERATED_THINNING = 5
# Unless it reads like a value that has no example, which is then the likely cause.
UNSEEN_SUSPICION = 6

Chances = dict[str, float]
"""Values and the chance that each is right, surest first."""


class NamespaceModel:
    """Chooses one namespace's values, or declines. Texts are known by their positions."""

    def __init__(
        self,
        namespace: Namespace,
        smoother: Smoother,
        labels: Labels,
        descriptions: Sequence[int],
        gaps: Sequence[int],
        tags: Sequence[Tags],
        precision: float,
    ) -> None:
        """Fit the model, and set its threshold on the `gaps`, which lack the namespace."""
        self._values = list(namespace.offered)
        self._max_values = namespace.spec.max or len(self._values)
        self._precision = precision
        # Each value's description is one more example of it, which helps the rare ones most.
        self._rows = [*labels, *descriptions]
        truth = truth_table(self._values, [*labels.values(), *((v,) for v in self._values)])
        self._is_unseen = truth[: len(labels), :-1].sum(axis=0) == 0
        self.lacks_none = not (namespace.spec.required or truth[:, -1].any())
        """Whether it may be left empty, and no example shows when."""
        to_descriptions = smoother.between([*labels, *gaps] or descriptions, descriptions)
        self._usual = to_descriptions.mean(axis=0)
        self._spread = max(float(self._above_usual(to_descriptions).std()), 1e-6)
        self._familiarity = Familiarity(smoother, list(labels), gaps)
        relevance = np.concatenate([self._familiarity.relevance, np.zeros(len(descriptions))])
        hunches = self._hunches(smoother.between(self._rows, descriptions))

        gap_tags = [tags[at] for at in gaps]
        self._other_tags = others = OtherTags(namespace, [tags[at] for at in labels], gap_tags)
        has_tags = others.of_rows.any(axis=1)
        self._by_text = Scorer(smoother.between(self._rows, self._rows), truth, hunches, relevance)
        self._by_tags = None
        if has_tags.sum() >= FEWEST_EXAMPLES:
            kernel = others.mixed_into(smoother.between(self._rows, self._rows), others.of_rows)
            self._by_tags = Scorer(kernel, truth, hunches, relevance * has_tags)

        self.density = dict(zip(gaps, self._familiarity.of_gaps.overall.tolist(), strict=True))
        """How dense the examples are around each gap, from 0 to 1."""
        to_rows = smoother.between(gaps, self._rows)
        chances = self._chances(to_rows, gap_tags, self._familiarity.of_gaps)
        self._threshold = _threshold(chances, precision, len(labels))
        self.for_gaps = dict(zip(gaps, map(self._chosen, chances), strict=True))
        """What it chooses for each gap."""

    @property
    def uses_tags(self) -> bool:
        """Whether a document's other tags can change its answer."""
        return self._by_tags is not None

    def choose(self, similarities: Matrix, tags: Sequence[Tags]) -> list[Chances]:
        """Return the values for new texts, given their similarities to all of the known ones."""
        density = self._familiarity.of(similarities)
        return list(map(self._chosen, self._chances(similarities[:, self._rows], tags, density)))

    def guess(self, similarities: Matrix, tags: Tags) -> str:
        """Return the likeliest value for one text, however unsure it is."""
        (chances,) = self._raw_chances(similarities[:, self._rows], [tags])
        return self._values[int(chances.argmax())]

    def strongest(self, similarities: Matrix, value: str) -> int:
        """Return the position of the text that scores highest for a value."""
        weights = self._by_text.weights[:, self._values.index(value)]
        return int(np.argmax(similarities[:, self._rows] @ weights))

    def _chosen(self, chances: Vector) -> Chances:
        ranked = np.argsort(-chances, kind="stable")
        picks = [at for at in ranked if chances[at] >= self._threshold]
        if not (picks or self._precision):
            picks = [ranked[0]]
        return {self._values[at]: round(float(chances[at]), 3) for at in picks}

    def _chances(self, to_rows: Matrix, tags: Sequence[Tags], density: Density) -> Vector:
        """The chance that each value is right, and zero for those past the namespace's max."""
        chances = self._raw_chances(to_rows, tags) * ~self._is_unseen
        if self._precision:
            hunches = self._hunches(to_rows[:, -len(self._values) :])[:, :-1]
            suspicion = np.minimum(
                1, UNSEEN_SUSPICION * hunches @ self._is_unseen + self.lacks_none
            )
            trust = np.minimum(1, TOLERATED_THINNING * density.overall)
            trust = trust * (1 - suspicion * (1 - density.by_strangeness))
            chances = chances * trust[:, None]
        places = np.argsort(np.argsort(-chances, axis=1, kind="stable"), axis=1)
        return np.where(places < self._max_values, chances, 0.0)

    def _raw_chances(self, to_rows: Matrix, tags: Sequence[Tags]) -> Vector:
        """By the text alone, or for a document with telling tags, by those too."""
        hunches = self._hunches(to_rows[:, -len(self._values) :])
        chances = self._by_text.chances(to_rows, hunches)
        if self._by_tags:
            vectors = self._other_tags.vectors(tags)
            has_tags = vectors.any(axis=1)
            both = self._other_tags.mixed_into(to_rows[has_tags], vectors[has_tags])
            chances[has_tags] = self._by_tags.chances(both, hunches[has_tags])
        return chances

    def _hunches(self, to_descriptions: Matrix) -> Matrix:
        """How likely each value is by the descriptions alone, with a last column for "none"."""
        shares = softmax(
            HUNCH_SHARPNESS * self._above_usual(to_descriptions) / self._spread, axis=1
        )
        return np.pad(shares, [(0, 0), (0, 1)])

    def _above_usual(self, to_descriptions: Matrix) -> Matrix:
        above: Matrix = to_descriptions - self._usual
        return np.asarray(above - above.mean(axis=1, keepdims=True))


def _threshold(chances: Vector, precision: float, examples: int) -> float:
    """The confidence that a value needs, so that those proposed meet the target on average."""
    if not precision:
        return 0.5
    # With few examples, the caution is that sure proposals carry no weak one. With many, it is a
    # margin on the average.
    plenty = float(np.clip(np.log10(max(1, examples) / 100), 0, 1))  # 0 to 100, 1 from 1,000.
    worst, allowance = (2 + 3 * plenty) * (1 - precision), 0.95 - 0.15 * plenty
    floor = max(min(0.5, precision), 1 - worst)
    return lowest_to_keep(chances[chances >= floor].tolist(), precision, allowance)
