"""A sample of a store's documents, compared once, on which any namespace's model can be fitted."""

from collections.abc import Sequence
from pathlib import Path

from tagctl.classify.learner.centres import centres_first
from tagctl.classify.learner.embeddings import Embedder
from tagctl.classify.learner.examples import Example, Labels, gaps_in, labels_in
from tagctl.classify.learner.familiarity import Familiarity
from tagctl.classify.learner.namespace_model import Chances, NamespaceModel
from tagctl.classify.learner.second_opinion import second_opinions
from tagctl.classify.learner.similarity import Matrix, Similarity
from tagctl.classify.learner.smoothing import Smoother
from tagctl.config import ClassifierSettings
from tagctl.registry.model import Namespace


class Training:
    """The documents, their texts, and how alike those and the values' descriptions are."""

    def __init__(
        self,
        documents: Sequence[Example],
        texts: Sequence[str],
        namespaces: Sequence[Namespace],
        settings: ClassifierSettings,
        root: Path,
    ) -> None:
        self.documents = list(documents)
        """One may be replaced by another with the same text, for the next `fit`."""
        self.texts = texts
        self.namespaces = namespaces
        self.precision = settings.precision
        known = list(texts)
        self._descriptions: dict[Namespace, range] = {}
        for namespace in namespaces:
            self._descriptions[namespace] = range(len(known), len(known) + len(namespace.offered))
            known += [f"{v.replace('-', ' ')}\n{words}" for v, words in namespace.offered.items()]
        embed = Embedder(settings.embeddings, root).embed if settings.embeddings else None
        self._similarity = Similarity(known, embed)
        self._smoother = Smoother(self._similarity.among_known)

    def fit(self, namespace: Namespace) -> NamespaceModel:
        """Fit a namespace's model to the documents as they now are."""
        labels, gaps = self._labels_and_gaps(namespace)
        return NamespaceModel(
            namespace,
            self._smoother,
            labels,
            self._descriptions[namespace],
            gaps,
            [each.tags for each in self.documents],
            self.precision,
            asked=sum(namespace.name in each.asked for each in self.documents),
        )

    def centres(self, positions: Sequence[int]) -> list[int]:
        """Order some documents with gaps for `label`, going on from those that it asked about."""
        wanted = {name for at in positions for name in self.documents[at].gaps}
        earlier = [at for at, each in enumerate(self.documents) if wanted & set(each.asked)]
        earlier = sorted(set(earlier) - set(positions))
        rows = [*earlier, *positions]
        order = centres_first(self._smoother.between(rows, rows), taken=len(earlier))
        return [rows[at] for at in order]

    def density(self, namespace: Namespace) -> dict[int, float]:
        """How dense a namespace's examples are around each document that lacks it."""
        labels, gaps = self._labels_and_gaps(namespace)
        density = Familiarity(self._smoother, list(labels), gaps).of_gaps
        return dict(zip(gaps, density.overall, strict=True))

    def second_opinions(self, namespace: Namespace) -> dict[int, Chances]:
        """Judge each example as if it were not one."""
        return second_opinions(
            list(namespace.offered),
            self._similarity.among_known,
            labels_in(self.documents, namespace, self.precision),
            self._descriptions[namespace],
            self.precision,
        )

    def compare(self, texts: Sequence[str]) -> Matrix:
        """Return new texts' similarities to the known ones, as a model takes them."""
        return self._smoother.smooth(self._similarity.to_known(texts))

    def _labels_and_gaps(self, namespace: Namespace) -> tuple[Labels, list[int]]:
        labels = labels_in(self.documents, namespace, self.precision)
        return labels, [at for at in gaps_in(self.documents, namespace) if at not in labels]
