"""The built-in learner: it learns from the documents that are already tagged."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tagctl.classify.interface import MAX_QUOTE_CHARS, Answer, Classifier
from tagctl.classify.learner.examples import Example, sample
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.policy.verdict import Labelled, Undecided, Verdict
from tagctl.registry.model import Namespace

SET_A_MODEL = "Tag more documents, or set a model with --model NAME --base-url URL."
# Raise it when the arithmetic changes, so that cached verdicts are made again.
ALGORITHM = 1
FEWEST_EXAMPLES = 10

LoadTexts = Callable[[Sequence[str]], Sequence[str | None]]


class Learner(Classifier):
    """A classifier that is trained on the store's own tagged documents, with no model server."""

    def __init__(
        self,
        examples: Iterable[Example],
        load_texts: LoadTexts,
        settings: ClassifierSettings,
        root: Path,
        holds_out: bool = False,
    ) -> None:
        """With `holds_out`, a text that is an example is judged as if it were not one."""
        self._holds_out = holds_out
        self._examples = sample(examples)
        self._load_texts = load_texts
        self._settings = settings
        self._root = root
        precision = settings.precision
        self._precision = precision
        self._too_unsure: list[str] = []
        # Fewer answers than this, even with no mistake among them, say little of the precision.
        self._examples_needed = max(FEWEST_EXAMPLES, round(1.5 / (1 - precision)))
        training_data = [(e.text_key, sorted(e.labels.items()), e.left_out) for e in self._examples]
        recipe = [ALGORITHM, precision, settings.embeddings, settings.explain, training_data]
        if holds_out:
            recipe.append("held out")
        digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()
        self.name = f"{BUILTIN_MODEL}:{digest[:12]}"

    def can_answer(self, namespace: Namespace) -> bool:
        labels = self._labels(namespace).values()
        return self._tagged_count(namespace) >= self._examples_needed and len(set(labels)) > 1

    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        # scikit-learn takes a second to import, which a run with nothing to ask should not pay.
        from tagctl.classify.learner.embeddings import Embedder
        from tagctl.classify.learner.ridge import NamespaceModel, Similarity

        model = self._settings.embeddings
        embed = Embedder(model, self._root).embed if model else None
        loaded = zip(self._examples, self._load_texts([e.id for e in self._examples]), strict=True)
        usable = [(example, text) for example, text in loaded if text]
        self._examples = [example for example, _ in usable]
        self._namespaces = namespaces
        self._models: dict[str, NamespaceModel] = {}
        texts = [text for _, text in usable]
        self._positions = {text: at for at, text in enumerate(texts)} if self._holds_out else {}
        # Each value's description is one more example of it, which helps the rare ones most.
        hints_by_namespace: dict[Namespace, dict[int, tuple[str, ...]]] = {}
        for namespace in filter(self.can_answer, namespaces):
            hints_by_namespace[namespace] = {}
            for value, description in namespace.offered.items():
                hints_by_namespace[namespace][len(texts)] = (value,)
                texts.append(f"{value.replace('-', ' ')}\n{description}")
        if hints_by_namespace:
            self._similarity = Similarity(texts, embed)
        for namespace, hints in hints_by_namespace.items():
            fitted = NamespaceModel(
                self._similarity.among_examples,
                self._labels(namespace),
                hints,
                max_values=namespace.spec.max,
                precision=self._precision,
                fewest_answers=self._examples_needed,
            )
            self._models[namespace.name] = fitted
            if fitted.threshold is None and self._precision and not self._holds_out:
                self._too_unsure.append(namespace.name)

    def classify(
        self, texts: Sequence[str], is_wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[dict[int, Answer]]:
        unsure: dict[str, Verdict] = {ns.name: Undecided() for ns in self._namespaces}
        answers = [dict(unsure) for _ in texts]
        if self._models:
            similarity = self._similarity.to_examples(texts)
            for name, model in self._models.items():
                for answer, text, chances in zip(
                    answers, texts, model.choose(similarity), strict=True
                ):
                    if text in self._positions:
                        opinion = model.second_opinion(self._positions[text])
                        chances = chances if opinion is None else opinion
                    answer[name] = Labelled(tuple(chances), chances) if chances else Undecided()
        if self._settings.explain and self._models:
            answers = [self._with_quotes(*pair) for pair in zip(answers, texts, strict=True)]
        yield dict(enumerate(answers))

    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        notes = []
        if too_few := [namespace for namespace in wanted if not self.can_answer(namespace)]:
            counts = ", ".join(f"{ns.name} ({self._tagged_count(ns)})" for ns in too_few)
            notes.append(
                f"The built-in learner has too few examples for {counts}. It needs "
                f"{self._examples_needed} tagged documents in a namespace, not all tagged alike."
            )
        if self._too_unsure:
            notes.append(
                f"The built-in learner cannot reach {self._precision:.0%} precision for "
                f"{', '.join(self._too_unsure)} with so few examples."
            )
        if self._holds_out and self._precision > 0.5 and wanted and not notes:
            return [
                "The built-in learner disputes only what it is very sure of, and it learns from "
                "wrong tags too. To see more of its doubts, pass --precision 0.5 and review them."
            ]
        return [f"{' '.join(notes)} {SET_A_MODEL}"] if notes else []

    def close(self) -> None:
        """Do nothing, since the learner holds only memory."""

    def _with_quotes(self, answer: dict[str, Verdict], text: str) -> dict[str, Verdict]:
        """Add to each value the sentence of the text that scores highest for it on its own."""
        parts = re.split(r"(?<=[.!?])\s+|\n+", text)
        sentences = [part.strip()[:MAX_QUOTE_CHARS] for part in parts if part.strip()][:40]
        similarity = self._similarity.to_examples(sentences or [text])
        for name, verdict in answer.items():
            if isinstance(verdict, Labelled) and sentences:
                best = self._models[name].strongest
                quotes = {value: sentences[best(similarity, value)] for value in verdict.values}
                answer[name] = replace(verdict, quotes=quotes)
        return answer

    def _tagged_count(self, namespace: Namespace) -> int:
        return sum(bool(each.labels.get(namespace.name)) for each in self._examples)

    def _labels(self, namespace: Namespace) -> dict[int, tuple[str, ...]]:
        """Return the examples' values in a namespace, by position. An empty tuple is "none"."""
        name, examples = namespace.name, list(enumerate(self._examples))
        labels = {at: each.labels[name] for at, each in examples if name in each.labels}
        if not self._precision:
            # A best guess is always a value, so it has no use for examples of "none".
            return {at: values for at, values in labels.items() if values}
        if sum(not values for values in labels.values()) < FEWEST_EXAMPLES:
            # A missing tag is only unknown, but with no recorded "none" it is the safer guide.
            labels |= {at: () for at, each in examples if name in each.left_out}
        return labels
