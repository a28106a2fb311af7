"""How many trials a run makes. `make test` makes a few, and with TRIALS=1 it makes them all."""

import os

import pytest

# A larger number multiplies the examples of each property test, for a long search.
TRIALS = int(os.environ.get("TRIALS", 0))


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
