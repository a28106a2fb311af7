"""The order in which to ask a person about documents, so that a few answers teach the most."""

import numpy as np

from tagctl.classify.learner.similarity import Matrix


def centres_first(similarities: Matrix, taken: int = 0) -> list[int]:
    """Order texts so that the first few, however many, stand for all of them.

    This is kernel herding: the next text is the one that is most like the whole and least like
    those already taken. So each cluster gives its centre, and a large one gives several. Unlike
    k-means it needs no count, and a person may stop at any time. The first `taken` texts were
    asked about before, and are left out.
    """
    typicality = similarities.sum(axis=0) / max(1, len(similarities))
    to_taken = similarities[:taken].sum(axis=0)
    typicality[:taken] = -np.inf
    order: list[int] = []
    for count in range(taken + 1, len(similarities) + 1):
        at = int(np.argmax(typicality - to_taken / count))
        order.append(at)
        to_taken += similarities[at]
        typicality[at] = -np.inf
    return order
