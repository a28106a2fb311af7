"""How many trials a run makes. `make test` makes a few, and with TRIALS=1 it makes them all."""

import os
from collections import Counter

import pytest

# A larger number multiplies the examples of each property test, for a long search.
TRIALS = int(os.environ.get("TRIALS", 0))
QUICK_CASES = 3


def examples(count):
    """Return how many of a property test's examples to try."""
    return count * TRIALS or max(2, count // 6)


def slow_but(quick, cases):
    """Return the cases of a matrix, of which `make test` runs only the `quick` ones."""
    params = []
    for case in cases:
        values = case if isinstance(case, tuple) else (case,)
        params.append(pytest.param(*values, marks=() if case in quick else pytest.mark.slow))
    return params


def slow_among(items):
    """Yield the tests marked slow, and all but the first few cases of one that runs commands."""
    cases = Counter()
    for item in items:
        if item.get_closest_marker("slow"):
            yield item
        elif "project" in item.fixturenames and not item.get_closest_marker("live"):
            cases[item.parent, item.originalname] += 1
            if cases[item.parent, item.originalname] > QUICK_CASES:
                yield item
