"""The built-in learner: it learns from the documents that are already tagged."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tagctl.classify.interface import MAX_QUOTE_CHARS, Answer, Classifier
from tagctl.classify.learner import shortfall
from tagctl.classify.learner.examples import Example, examples_needed, is_enough, sample
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.policy.document import Document
from tagctl.policy.verdict import Labelled, Undecided, Verdict
from tagctl.registry.model import Namespace

if TYPE_CHECKING:
    from tagctl.classify.learner.namespace_model import Chances, NamespaceModel

REMEDY = (
    "Give it examples with `tagctl label`, or have a chat model give some with "
    "`sweep --sample 100 --model NAME --base-url URL`."
)
# Raise it when the arithmetic changes, so that cached verdicts are made again.
ALGORITHM = 3
# The density of examples below which a note calls a document unlike them.
_THIN = 0.3
# The share of the gaps that may have no value from which a note asks for examples of that.
_WORTH_A_NOTE = 0.1

LoadTexts = Callable[[Sequence[str]], Sequence[str | None]]


class Learner(Classifier):
    """A classifier that is trained on the store's own documents, with no model server."""

    def __init__(
        self,
        documents: Iterable[Example],
        load_texts: LoadTexts,
        settings: ClassifierSettings,
        root: Path,
        holds_out: bool = False,
        tags_of: Callable[[Document], Collection[str]] = lambda document: document.tags,
    ) -> None:
        """With `holds_out`, a text that is an example is judged as if it were not one.

        `tags_of` gives those of a document's tags that may count as evidence.
        """
        self._documents = sample(documents)
        self._load_texts = load_texts
        self._settings = settings
        self._root = root
        self._holds_out = holds_out
        self._tags_of = tags_of
        self._models: dict[Namespace, NamespaceModel] = {}
        # Untagged documents are left out, or each new one would have every gap asked about again.
        # So are the texts, or each turn of a tagged session would.
        examples = sorted(
            (each.id, sorted(each.labels.items()), each.left_out, each.asked)
            for each in self._documents
            if each.labels
        )
        choices = [settings.precision, settings.embeddings, settings.explain, holds_out]
        digest = hashlib.sha256(json.dumps([ALGORITHM, choices, examples]).encode()).hexdigest()
        self.name = f"{BUILTIN_MODEL}:{digest[:12]}"

    def can_answer(self, namespace: Namespace) -> bool:
        return is_enough(self._documents, namespace, self._settings.precision)

    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        # SciPy is slow to import, which a run with nothing to ask should not pay for.
        from tagctl.classify.learner.training import Training

        texts = self._load_texts([each.id for each in self._documents])
        usable = [(each, text) for each, text in zip(self._documents, texts, strict=True) if text]
        self._documents = [each for each, _ in usable]
        self._namespaces = namespaces
        answerable = list(filter(self.can_answer, namespaces))
        if not answerable:
            return
        known = [text for _, text in usable]
        self._training = Training(self._documents, known, answerable, self._settings, self._root)
        self._ready: dict[Namespace, dict[str, Chances]] = {}
        for namespace in answerable:
            self._models[namespace] = self._training.fit(namespace)
            chosen = self._models[namespace].for_gaps
            if self._holds_out:
                chosen = chosen | self._training.second_opinions(namespace)
            self._ready[namespace] = {known[at]: chances for at, chances in chosen.items()}

    def classify(
        self,
        texts: Sequence[str],
        is_wanted: Callable[[], bool] = lambda: True,
        documents: Sequence[Document] = (),
    ) -> Iterator[dict[int, Answer]]:
        unsure: dict[str, Verdict] = {each.name: Undecided() for each in self._namespaces}
        answers = [dict(unsure) for _ in texts]
        for namespace, chosen in self._choose(texts, documents).items():
            for answer, chances in zip(answers, chosen, strict=True):
                if chances:
                    answer[namespace.name] = Labelled(tuple(chances), chances)
        if self._settings.explain and self._models:
            answers = [self._with_quotes(*pair) for pair in zip(answers, texts, strict=True)]
        yield dict(enumerate(answers))

    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        precision = self._settings.precision
        notes: list[str] = []
        if precision and not self._holds_out:
            notes += filter(None, map(self._why_it_declines, self._models))
        if too_few := [namespace for namespace in wanted if not self.can_answer(namespace)]:
            needed = examples_needed(precision)
            counts = ", ".join(
                f"{each.name} ({count}{', too alike' if count >= needed else ''})"
                for each, count in zip(too_few, map(self._tagged_count, too_few), strict=True)
            )
            notes.append(
                f"The built-in learner has too few examples for {counts}. It needs "
                f"{needed} tagged documents in a namespace, not all alike."
            )
        if self._holds_out and precision > 0.5 and wanted and not notes:
            return [
                "The built-in learner disputes only what it is very sure of, and it learns from "
                "wrong tags too. To see more of its doubts, pass --precision 0.5 and review them."
            ]
        return [*notes[:-1], f"{notes[-1]} {REMEDY}"] if notes else []

    def close(self) -> None:
        """Do nothing, since the learner holds only memory."""

    def _choose(
        self, texts: Sequence[str], documents: Sequence[Document]
    ) -> dict[Namespace, list["Chances"]]:
        """Each text's values. Those of a sampled document were worked out in training."""
        if all(text in self._ready[namespace] for namespace in self._models for text in texts):
            return {ns: [self._ready[ns][text] for text in texts] for ns in self._models}
        similarities = self._training.compare(texts)
        uses_tags = documents and any(model.uses_tags for model in self._models.values())
        tags = list(map(self._tags_of, documents)) if uses_tags else [()] * len(texts)
        return {
            namespace: list(
                map(self._ready[namespace].get, texts, model.choose(similarities, tags))
            )
            for namespace, model in self._models.items()
        }

    def _why_it_declines(self, namespace: Namespace) -> str | None:
        model = self._models[namespace]
        if all(model.for_gaps.values()):
            return None
        documents, texts = self._documents, self._training.texts
        causes = [
            shortfall.values_without_examples(documents, namespace),
            shortfall.unlike_the_examples(documents, texts, namespace, model.density, _THIN),
        ]
        if model.unshown_none >= _WORTH_A_NOTE:
            causes.append(
                f"{namespace.name} is optional, and too few examples show when none of its values "
                f"fits. Answer some questions in `tagctl label --namespace {namespace.name}`, or "
                "set `required: true` if every document has a value."
            )
        if not any(model.for_gaps.values()):
            target = f"{self._settings.precision:.0%} precision for {namespace.name}"
            opening = f"The built-in learner cannot reach {target} with these examples."
        elif any(causes):
            opening = f"The built-in learner needs more examples of {namespace.name}."
        else:
            return None
        return " ".join([opening, *filter(None, causes)])

    def _with_quotes(self, answer: dict[str, Verdict], text: str) -> dict[str, Verdict]:
        """Add to each value the sentence of the text that scores highest for it on its own."""
        parts = re.split(r"(?<=[.!?])\s+|\n+", text)
        sentences = [part.strip()[:MAX_QUOTE_CHARS] for part in parts if part.strip()][:40]
        similarities = self._training.compare(sentences or [text])
        for namespace, model in self._models.items():
            verdict = answer[namespace.name]
            if isinstance(verdict, Labelled) and sentences:
                quotes = {v: sentences[model.strongest(similarities, v)] for v in verdict.values}
                answer[namespace.name] = replace(verdict, quotes=quotes)
        return answer

    def _tagged_count(self, namespace: Namespace) -> int:
        return sum(bool(each.labels.get(namespace.name)) for each in self._documents)
