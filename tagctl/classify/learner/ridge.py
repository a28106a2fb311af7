"""The built-in learner's arithmetic: kernel ridge regression over TF-IDF.

Ridge gives every example's leave-one-out score in closed form. Those scores, each from a model
that never saw the example, set the confidence that a value needs before it is proposed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline

Matrix = NDArray[np.float64]
Embed = Callable[[Sequence[str]], NDArray[np.float32]]

# Chosen by leave-one-out scores on training rows; docs/learner.md has the method.
RIDGE = 0.3
VIEW_WEIGHTS = {"words": 0.28, "pairs": 0.2, "characters": 0.36, "title": 0.16}
RARITY_BOOST = 0.25
MEANING_WEIGHT = 0.4
# The precision bound is one-sided, at 80% confidence.
Z = 0.84
# How the chance of being right grows with a score's lead. A recheck cannot fit this to the
# corpus, whose tags are in doubt.
LEAD_SLOPE, LEAD_OFFSET = 9, -0.5


class Similarity:
    """Measures how alike texts are to the examples, by words and optionally by meaning."""

    def __init__(self, examples: Sequence[str], embed: Embed | None = None) -> None:
        characters = {"analyzer": "char_wb", "ngram_range": (3, 5)}
        views = [
            ("words", _tfidf(token_pattern=r"[\w+#]+")),
            ("pairs", _tfidf(ngram_range=(2, 2))),
            ("characters", _tfidf(**characters)),
            ("title", _tfidf(preprocessor=_title, **characters)),
        ]
        weights = {name: weight**0.5 for name, weight in VIEW_WEIGHTS.items()}
        self._features = FeatureUnion(views, transformer_weights=weights)
        vectors = self._features.fit_transform(examples).tocsr()
        self._examples = vectors.T.tocsr()
        self._embed = embed
        self._meanings = embed(examples) if embed else None
        self.among_examples = self._blend((vectors @ self._examples).toarray(), examples)

    def to_examples(self, texts: Sequence[str]) -> Matrix:
        """Return a matrix with a row for each text and a column for each example."""
        return self._blend((self._features.transform(texts) @ self._examples).toarray(), texts)

    def _blend(self, by_words: Matrix, texts: Sequence[str]) -> Matrix:
        """Mix in the similarity by meaning, if there is a sentence model."""
        if self._embed is None or self._meanings is None:
            return by_words
        by_meaning = np.exp(self._embed(texts) @ self._meanings.T - 1)
        return np.asarray((1 - MEANING_WEIGHT) * by_words + MEANING_WEIGHT * by_meaning)


def _tfidf(**options: object) -> Pipeline:
    # Hashing keeps unseen words in a text's length, so an unfamiliar text scores low everywhere.
    counts = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **options)
    return make_pipeline(counts, TfidfTransformer(sublinear_tf=True))


def _title(text: str) -> str:
    return text.lstrip().partition("\n")[0][:200].lower()


class NamespaceModel:
    """Chooses one namespace's values, or declines."""

    def __init__(
        self,
        similarity: Matrix,
        labels: dict[int, tuple[str, ...]],
        hints: dict[int, tuple[str, ...]],
        max_values: int | None,
        precision: float,
        fewest_answers: int,
    ) -> None:
        """Fit the model. `hints` are learnt from like `labels`, but are no test of precision."""
        example_count = len(labels)
        labels = labels | hints
        self._rows = list(labels)
        self._values = sorted({value for values in labels.values() for value in values})
        self._max_values = max_values or len(self._values)
        self._always_answers = precision == 0
        # The last column is "none": it competes with the values, and is never proposed.
        truth = np.array(
            [[*(v in values for v in self._values), not values] for values in labels.values()],
            float,
        )
        # Rare values get larger targets, or the common ones would win every near tie.
        counts = np.maximum(truth.sum(axis=0), 1)
        targets = truth * (counts.mean() / counts) ** RARITY_BOOST
        self._similarity, self._targets = similarity, targets
        self._weights, leave_one_out = _fit(similarity[np.ix_(self._rows, self._rows)], targets)
        held_out = leave_one_out[:example_count]
        truth = truth[:example_count]
        self._held_out, self._truth, self._precision = held_out, truth, precision
        self._calibration = LogisticRegression(C=100, max_iter=1_000)
        self._calibration.fit(_calibration_features(held_out), truth[:, :-1].ravel())
        self.threshold = _threshold(
            self._confidence(held_out), truth[:, :-1], precision, fewest_answers
        )

    def choose(self, similarity: Matrix) -> list[dict[str, float]]:
        """Return each text's values and their chances, surest first. Empty where it is unsure."""
        chosen = []
        for row in self._confidence(similarity[:, self._rows] @ self._weights):
            ranked = np.argsort(-row, kind="stable")
            picks = []
            if self.threshold is not None:
                picks = [at for at in ranked if row[at] >= self.threshold]
            if not picks and self._always_answers:
                picks = list(ranked[:1])
            chosen.append({self._values[at]: round(float(row[at]), 3) for at in picks})
        return chosen

    def second_opinion(self, example: int) -> dict[str, float] | None:
        """Judge an example as if it were not one. None if it has no value in this namespace."""
        row = self._row_of.get(example)
        if row is None:
            return None
        scores = self._second_scores[row]
        best, lead = int(scores.argmax()), float(_leads(scores[None])[0])
        chance = float(1 / (1 + np.exp(-(LEAD_SLOPE * lead + LEAD_OFFSET))))
        if self._truth[row, best]:  # It says nothing against the document's other values.
            return {self._values[at]: round(chance, 3) for at in np.flatnonzero(self._truth[row])}
        # A tag that is there is evidence too, so overruling it allows half as many mistakes.
        if self._always_answers or chance >= (1 + self._precision) / 2:
            return {self._values[best]: round(chance, 3)}
        return {}

    @cached_property
    def _row_of(self) -> dict[int, int]:
        """The row of each example that has a value, by its position among all of the examples."""
        return {self._rows[row]: int(row) for row in np.flatnonzero(self._truth[:, -1] == 0)}

    @cached_property
    def _second_scores(self) -> Matrix:
        """Held-out scores from a second fit, without the examples that the first disagreed with."""
        best = self._held_out[:, :-1].argmax(axis=1)
        disputed = {row for row in self._row_of.values() if not self._truth[row, best[row]]}
        kept = [row for row in range(len(self._rows)) if row not in disputed]
        to_kept = self._similarity[np.ix_(self._rows, [self._rows[row] for row in kept])]
        weights, leave_one_out = _fit(to_kept[kept], self._targets[kept])
        scores = to_kept @ weights
        scores[kept] = leave_one_out
        return scores[:, :-1]

    def strongest(self, similarity: Matrix, value: str) -> int:
        """Return the position of the text that scores highest for a value."""
        return int(
            np.argmax(similarity[:, self._rows] @ self._weights[:, self._values.index(value)])
        )

    def _confidence(self, scores: Matrix) -> Matrix:
        """The chance that each value is right, and zero for those past the namespace's max."""
        chances = self._calibration.predict_proba(_calibration_features(scores))[:, 1].reshape(
            len(scores), -1
        )
        places = np.argsort(np.argsort(-chances, axis=1, kind="stable"), axis=1)
        return np.where(places < self._max_values, chances, 0.0)


def _fit(kernel: Matrix, targets: Matrix) -> tuple[Matrix, Matrix]:
    """Return the weights, and each example's leave-one-out scores."""
    inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(kernel)))
    weights = inverse @ targets
    return weights, targets - weights / np.diag(inverse)[:, None]


def _leads(scores: Matrix) -> Matrix:
    """By how much each row's best score beats its second."""
    ranked = np.sort(scores, axis=1)
    return ranked[:, -1] - (ranked[:, -2] if scores.shape[1] > 1 else 0)


def _calibration_features(scores: Matrix) -> Matrix:
    """Return a row for each text and value: its score, and its lead over the best other."""
    ranked = np.sort(scores, axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    lead = scores - np.where(scores == best, second, best)
    return np.stack([scores[:, :-1].ravel(), lead[:, :-1].ravel()], axis=1)


def _threshold(
    confidence: Matrix, truth: Matrix, precision: float, fewest_answers: int
) -> float | None:
    """The lowest confidence at which the Wilson lower bound on precision still meets the target."""
    floor = min(0.5, precision) or 0.5
    order = np.argsort(-confidence.ravel(), kind="stable")[: int((confidence >= floor).sum())]
    count = np.arange(1, len(order) + 1)
    rate = np.cumsum(truth.ravel()[order]) / count
    spread = Z * np.sqrt(rate * (1 - rate) / count + (Z / count) ** 2 / 4)
    lower_bound = (rate + Z**2 / (2 * count) - spread) / (1 + Z**2 / count)
    good = np.flatnonzero((lower_bound >= precision) & (count >= fewest_answers))
    if not len(good):
        return None
    return floor if good[-1] == len(order) - 1 else float(confidence.ravel()[order[good[-1]]])
