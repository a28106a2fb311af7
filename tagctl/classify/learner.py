"""The built-in learner: it learns from the documents that are already tagged."""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from tagctl.classify.examples import Example, sample
from tagctl.classify.interface import Answer, Classifier
from tagctl.config import BUILTIN_MODEL
from tagctl.policy.verdict import Labelled, Undecided, Verdict
from tagctl.registry.model import Namespace

SET_A_MODEL = "Tag more documents, or set a model with --model NAME --base-url URL."
# Raise it when the arithmetic changes, so that cached verdicts are made again.
ALGORITHM = 1
FEWEST_EXAMPLES = 10
# The precision bound is one-sided, at 90% confidence.
Z = 1.28

LoadTexts = Callable[[Sequence[str]], Sequence[str | None]]


class Learner(Classifier):
    def __init__(
        self, examples: Iterable[Example], load_texts: LoadTexts, precision: float
    ) -> None:
        self._examples = sample(examples)
        self._load_texts = load_texts
        self._precision = precision
        self._too_unsure: list[str] = []
        # Even with no mistakes, fewer examples than this cannot show the precision.
        self._needed = max(FEWEST_EXAMPLES, math.ceil(Z**2 * precision / (1 - precision)))
        lessons = [(each.content_hash, sorted(each.labels.items())) for each in self._examples]
        digest = hashlib.sha256(json.dumps([ALGORITHM, precision, lessons]).encode()).hexdigest()
        self.name = f"{BUILTIN_MODEL}:{digest[:12]}"

    def can_answer(self, namespace: Namespace) -> bool:
        labels = self._labels(namespace).values()
        return self._count(namespace) >= self._needed and len(set(labels)) > 1

    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        # scikit-learn takes a second to import, which a run with nothing to ask should not pay.
        from tagctl.classify.ridge import NamespaceModel, Similarity

        loaded = zip(self._examples, self._load_texts([e.id for e in self._examples]), strict=True)
        texts = [(example, text) for example, text in loaded if text]
        self._examples = [example for example, _ in texts]
        self._namespaces = namespaces
        self._models = {}
        learnable = [namespace for namespace in namespaces if self.can_answer(namespace)]
        if learnable:
            self._similarity = Similarity([text for _, text in texts])
        for namespace in learnable:
            labels = self._labels(namespace)
            similarity = self._similarity.among_examples
            model = NamespaceModel(similarity, labels, namespace.spec.max, self._precision, Z)
            self._models[namespace.name] = model
            if model.threshold is None and self._precision:
                self._too_unsure.append(namespace.name)

    def classify(self, texts: Sequence[str]) -> Iterator[dict[int, Answer]]:
        unsure: dict[str, Verdict] = {ns.name: Undecided() for ns in self._namespaces}
        answers = [dict(unsure) for _ in texts]
        if self._models:
            similarity = self._similarity.to_examples(texts)
            for name, model in self._models.items():
                for answer, values in zip(answers, model.choose(similarity), strict=True):
                    answer[name] = Labelled(values) if values else Undecided()
        yield dict(enumerate(answers))

    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        notes = []
        if too_few := [namespace for namespace in wanted if not self.can_answer(namespace)]:
            counts = ", ".join(f"{ns.name} ({self._count(ns)})" for ns in too_few)
            notes.append(
                f"The built-in learner has too few examples for {counts}. It needs "
                f"{self._needed} tagged documents in a namespace, not all tagged alike."
            )
        if self._too_unsure:
            notes.append(
                f"The built-in learner cannot reach {self._precision:.0%} precision for "
                f"{', '.join(self._too_unsure)} with so few examples."
            )
        return [f"{' '.join(notes)} {SET_A_MODEL}"] if notes else []

    def close(self) -> None:
        """It holds nothing but memory."""

    def _count(self, namespace: Namespace) -> int:
        return sum(bool(each.labels.get(namespace.name)) for each in self._examples)

    def _labels(self, namespace: Namespace) -> dict[int, tuple[str, ...]]:
        """By position. A best guess is always a value, so it has no use for examples of "none"."""
        labels = {at: each.labels.get(namespace.name) for at, each in enumerate(self._examples)}
        return {
            at: values
            for at, values in labels.items()
            if values or (values is not None and self._precision)
        }
