"""One namespace's model: the values that it would give a text, and when it declines."""

from collections.abc import Sequence

import numpy as np

from tagctl.classify.learner.examples import FEWEST_EXAMPLES, Labels, examples_needed
from tagctl.classify.learner.familiarity import FEWEST_GAPS, MOST_EXAMPLES, Density, Familiarity
from tagctl.classify.learner.hunches import Hunches
from tagctl.classify.learner.other_tags import OtherTags, Tags
from tagctl.classify.learner.regression import Vector
from tagctl.classify.learner.scorer import Scorer, plenty, truth_table
from tagctl.classify.learner.similarity import Matrix
from tagctl.classify.learner.smoothing import Smoother
from tagctl.classify.threshold import lowest_to_keep
from tagctl.registry.model import Namespace

# Examples may be this many times thinner around a text before its strangeness counts against it.
TOLERATED_THINNING = 5
# Unless it may have no value, or reads like one that has no example. That is the likely cause,
# so then the density counts in full, and to this power.
STRICTNESS = 3
UNSEEN_SUSPICION = 6
# A stray is a gap whose right answer no example has. Some look familiar, so every chance is cut:
# by this much of the share that has no value, and this much of the share that has an unseen one.
CUT_FOR_NONE, CUT_FOR_UNSEEN = 0.3, 0.7
# A value that more of the gaps have than this stands out, so no more of them look familiar.
MOST_UNSEEN = 0.1
# With fewer examples, even a majority of strays among the gaps can go unnoticed.
FEWEST_TO_NOTICE_STRAYS = 100
STRANGERS_BY_CHANCE = 0.1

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
        asked: int = 0,
    ) -> None:
        """Fit the model, and set its threshold on the `gaps`, which lack the namespace.

        `asked` is how many of the examples `label` drew from the gaps.
        """
        self._values = list(namespace.offered)
        self._max_values = namespace.spec.max or len(self._values)
        self._precision = precision
        self._plenty = plenty(len(labels))
        # Each value's description is one more example of it, which helps the rare ones most.
        self._rows = [*labels, *descriptions]
        truth = truth_table(self._values, [*labels.values(), *((v,) for v in self._values)])
        examples_of = truth[: len(labels), :-1].sum(axis=0)
        self._is_unseen = examples_of == 0
        self._is_optional = not namespace.spec.required
        self._familiarity = Familiarity(smoother, list(labels), gaps)
        relevance = np.concatenate([self._familiarity.relevance, np.zeros(len(descriptions))])
        self._hunches = Hunches(smoother, [*list(labels)[:MOST_EXAMPLES], *gaps], descriptions)
        hunches, gap_hunches = self._hunches.of_known(self._rows), self._hunches.of_known(gaps)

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
        self.unshown_none = self._share_with_none(labels, asked)
        """The share of the gaps that no value may fit, while too few examples show such a case."""
        # Leaving out a value's only example makes it unseen, so calibration allows for that many.
        allowed_for = np.sum(examples_of == 1) / max(1, len(labels))
        unseen = self._share_with_unseen(hunches[: len(labels)], gap_hunches) - allowed_for
        self._cut = max(CUT_FOR_UNSEEN * min(unseen, MOST_UNSEEN), CUT_FOR_NONE * self.unshown_none)
        chances = self._chances(to_rows, gap_hunches, gap_tags, self._familiarity.of_gaps)
        self._threshold = _threshold(chances, precision, self._plenty)
        self.for_gaps = dict(zip(gaps, map(self._chosen, chances), strict=True))
        """What it chooses for each gap."""

    @property
    def uses_tags(self) -> bool:
        """Whether a document's other tags can change its answer."""
        return self._by_tags is not None

    def choose(self, similarities: Matrix, tags: Sequence[Tags]) -> list[Chances]:
        """Return the values for new texts, given their similarities to all of the known ones."""
        hunches, density = self._hunches.of(similarities), self._familiarity.of(similarities)
        chances = self._chances(similarities[:, self._rows], hunches, tags, density)
        return list(map(self._chosen, chances))

    def guess(self, similarities: Matrix, tags: Tags) -> str:
        """Return the likeliest value for one text, however unsure it is."""
        hunches = self._hunches.of(similarities)
        (chances,) = self._raw_chances(similarities[:, self._rows], hunches, [tags])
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

    def _chances(
        self, to_rows: Matrix, hunches: Matrix, tags: Sequence[Tags], density: Density
    ) -> Vector:
        """The chance that each value is right, and zero for those past the namespace's max."""
        chances = self._raw_chances(to_rows, hunches, tags) * ~self._is_unseen
        if self._precision:
            chances = chances * self._trust(hunches, density)[:, None] * (1 - self._cut)
        places = np.argsort(np.argsort(-chances, axis=1, kind="stable"), axis=1)
        return np.where(places < self._max_values, chances, 0.0)

    def _raw_chances(self, to_rows: Matrix, hunches: Matrix, tags: Sequence[Tags]) -> Vector:
        """By the text alone, or for a document with telling tags, by those too."""
        chances = self._by_text.chances(to_rows, hunches)
        if self._by_tags:
            vectors = self._other_tags.vectors(tags)
            has_tags = vectors.any(axis=1)
            both = self._other_tags.mixed_into(to_rows[has_tags], vectors[has_tags])
            chances[has_tags] = self._by_tags.chances(both, hunches[has_tags])
        return chances

    def _trust(self, hunches: Matrix, density: Density) -> Vector:
        """The chance that each text is of a kind that the examples speak for."""
        suspicion = np.minimum(1, UNSEEN_SUSPICION * self._unseen(hunches) + self._is_optional)
        tolerant = np.minimum(1, TOLERATED_THINNING * density.by_strangeness)
        strict = density.by_strangeness**STRICTNESS
        # Toward 1,000 examples even a slight lack of support is measurable, and it means little.
        supported = np.minimum(1, TOLERATED_THINNING ** (self._plenty**3) * density.by_support)
        return np.asarray(supported * tolerant * (1 - suspicion * (1 - strict)))

    def _unseen(self, hunches: Matrix) -> Vector:
        """How much each text reads like a value that has no example."""
        return np.asarray(hunches[:, :-1] @ self._is_unseen)

    def _share_with_unseen(self, of_examples: Matrix, of_gaps: Matrix) -> float:
        """Estimate from the hunches the share of the gaps whose value has no example."""
        if min(len(of_examples), len(of_gaps)) < FEWEST_GAPS:
            return 0.0
        examples, gaps = self._unseen(of_examples), self._unseen(of_gaps)
        # Less its standard error, since a few dozen examples differ from the gaps by chance.
        error = np.concatenate([examples, gaps]).std() * np.sqrt(1 / len(examples) + 1 / len(gaps))
        return max(0.0, float(gaps.mean() - examples.mean() - error))

    def _share_with_none(self, labels: Labels, asked: int) -> float:
        """Estimate the share of the gaps that no value fits, unless the scorer has learnt "none".

        Documents that have a tag do not show how many should have none, but `label`'s answers do.
        Without those it assumes the worst, unless many examples are plainly just like the gaps.
        """
        if not self._is_optional or list(labels.values()).count(()) >= FEWEST_EXAMPLES:
            return 0.0
        density = self._familiarity.of_gaps.by_strangeness
        strangers = float(np.sum(1 - density)) / max(1, len(density))
        if asked >= examples_needed(self._precision):
            return strangers
        can_tell = len(labels) >= FEWEST_TO_NOTICE_STRAYS and len(density) >= FEWEST_GAPS
        if can_tell and strangers < STRANGERS_BY_CHANCE:
            return strangers
        return 1.0


def _threshold(chances: Vector, precision: float, plenty: float) -> float:
    """The confidence that a value needs, so that those proposed meet the target on average."""
    if not precision:
        return 0.5
    # With few examples, the caution is that sure proposals carry no weak one. With many, it is a
    # margin on the average.
    worst, allowance = (2 + 3 * plenty) * (1 - precision), 0.95 - 0.15 * plenty
    floor = max(min(0.5, precision), 1 - worst)
    return lowest_to_keep(chances[chances >= floor].tolist(), precision, allowance)
