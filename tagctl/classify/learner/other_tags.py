"""A document's tags in other namespaces, as evidence for this one."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from tagctl.classify.learner.scorer import truth_table
from tagctl.classify.learner.similarity import ROWS_AT_ONCE, Matrix
from tagctl.registry.model import Namespace

WEIGHT = 0.2
MOST_TAGS = 200

Tags = Collection[str]


class OtherTags:
    """Compares documents with a namespace's examples by the tags that they share."""

    def __init__(
        self, namespace: Namespace, examples: Sequence[Tags], gaps: Sequence[Tags]
    ) -> None:
        # A tag that no gap has would only flatter the examples' leave-one-out scores.
        in_gaps = {tag for tags in gaps for tag in tags if not tag.startswith(namespace.tag(""))}
        counts = Counter(tag for tags in examples for tag in sorted(tags) if tag in in_gaps)
        self._telling = [tag for tag, n in counts.most_common(MOST_TAGS) if 1 < n < len(examples)]
        self.of_rows = self.vectors([*examples, *([()] * len(namespace.offered))])
        """The examples' vectors, and then the empty ones of the values' descriptions."""

    def vectors(self, tags: Sequence[Tags]) -> Matrix:
        """A unit vector for each document, or zeros for one with no telling tag."""
        marks = truth_table(self._telling, tags)[:, :-1]
        return np.asarray(marks / np.sqrt(np.maximum(1, marks.sum(axis=1, keepdims=True))))

    def mixed_into(self, to_rows: Matrix, vectors: Matrix) -> Matrix:
        """Mix the likeness of tags into that of texts, in place."""
        to_rows *= 1 - WEIGHT
        for start in range(0, len(to_rows), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            to_rows[rows] += WEIGHT * vectors[rows] @ self.of_rows.T
        return to_rows
