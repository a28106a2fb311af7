"""Valid samples, slightly broken: they reach further into a parser than arbitrary input does."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.support import trials


def examples(count):
    # The tests that write a file overwrite it whole, so examples may share a folder.
    return settings(max_examples=trials.examples(count), suppress_health_check=list(HealthCheck))


# What parsers disagree about: line ends, marks, half a surrogate pair.
ODD_CHARACTERS = [*"\n\r\t \0\x0b\x0c\x1c\x85\xa0\u2028\ufeff\ud800\U0001f600", "\r\n"]
ODD_VALUES = [None, True, 0, -1, 10**30, 10**400, 1e308, float("nan"), "", "\ud800", [], {}, [[]]]


def json_values(words=()):
    """Any JSON, rich in the words that the parser looks for."""
    text = st.sampled_from([*words, ""]) | st.text(max_size=5)
    leaves = text | st.sampled_from(ODD_VALUES).map(copy.deepcopy) | st.integers()
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
        max_leaves=5,
    )


@st.composite
def mutated_text(draw, samples, pieces=()):
    """A sample with up to three stretches cut, doubled or replaced."""
    text = draw(samples)
    piece = st.sampled_from([*pieces, *ODD_CHARACTERS])
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.sampled_from(range(len(text) + 1)))
        end = start + draw(st.sampled_from([0, 0, 0, 1, 1, 3, 12, len(text)]))
        middle = draw(st.one_of(piece, piece, st.sampled_from(["", text[start:end] * 2])))
        text = text[:start] + middle + text[end:]
    return text


@st.composite
def mutated_json(draw, samples, values):
    """A sample with up to three members dropped, doubled or replaced, at any depth."""
    root = [copy.deepcopy(draw(samples))]
    for _ in range(draw(st.integers(0, 3))):
        parent, key = draw(st.sampled_from(list(_members(root))))
        action = draw(st.sampled_from(["replace", "drop", "double"]))
        if action == "drop" and parent is not root:
            del parent[key]
        elif action == "double" and isinstance(parent, list) and parent is not root:
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[key] = draw(values)
    return root[0]


def _members(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from _members(node[key])
            yield node, key
