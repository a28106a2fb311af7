"""A rewritten filter finds just what it would find if every tag had been repaired."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.guard.recall import Filter, in_every_spelling, without_hidden
from tests.support.filters import passes, whole
from tests.support.registries import SAMPLE, SAMPLE_TEXT, registry_from
from tests.support.trials import examples

POOL = [
    *("scope:repository", "scope:repo", "scope:repo-local", "scope:global", "scope:team"),
    *("project:x", "repo:x", "repo:openclaw", "project:y", "topic:storage", "domain:storage"),
    "junk",
]  # fmt: skip
# One spelling of each meaning, as a document has.
TAGS = st.lists(st.sampled_from(POOL), max_size=3, unique_by=lambda tag: SAMPLE.read(tag).canonical)
MATCH = st.sampled_from(["any", "all", "any_strict", "all_strict", "exact"])
GROUP = st.recursive(
    st.fixed_dictionaries({"tags": TAGS.filter(bool), "match": MATCH}),
    lambda inner: (
        st.fixed_dictionaries({"not": inner})
        | st.dictionaries(
            st.sampled_from(["and", "or"]),
            st.lists(inner, min_size=1, max_size=2),
            min_size=1,
            max_size=1,
        )
    ),
    max_leaves=3,
)


@settings(max_examples=examples(500))
@given(asked=st.builds(Filter, TAGS, MATCH, st.lists(GROUP, max_size=1)), tags=TAGS)
def test_it_is_widened_by_spellings_and_in_no_other_way(asked, tags):
    repaired = passes(whole(asked), tags, lambda tag: SAMPLE.read(tag).canonical)
    assert passes(whole(in_every_spelling(SAMPLE, asked)), tags) == repaired


HIDING = registry_from(SAMPLE_TEXT.replace("aliases: [repo]}", "aliases: [repo], hidden: true}"))
HIDDEN = {"scope:repository", "scope:repo", "scope:repo-local"}


@given(asked=st.builds(Filter, TAGS, MATCH, st.lists(GROUP, max_size=1)), tags=TAGS)
def test_hiding_takes_away_hidden_memories_and_changes_nothing_else(asked, tags):
    before = passes(whole(asked), tags)
    after = passes(whole(without_hidden(HIDING, asked)), tags)
    assert after == before or (before and HIDDEN & set(tags))


@pytest.mark.parametrize("tag", sorted(HIDDEN))
def test_a_hidden_value_is_found_only_by_a_recall_that_asks_for_it(tag):
    assert not passes(whole(without_hidden(HIDING, Filter([], "any", []))), [tag])
    assert passes(whole(without_hidden(HIDING, Filter([tag], "any", []))), [tag])


def test_a_filter_with_no_other_spelling_or_a_fuzzy_one_is_left_alone():
    fuzzy = {"tags": ["scope:repo"], "match": "any", "resolve": "fuzzy"}
    for asked in (Filter(["scope:global", "junk"], "all", [fuzzy]), Filter([], "exact", [])):
        assert in_every_spelling(SAMPLE, asked) == asked


@pytest.mark.parametrize("set_by", ["external", "rule"])
@pytest.mark.parametrize("tag", ["user:Alice", "user:ann_lee", "User:alice", "user:alice"])
def test_an_owner_is_looked_for_in_no_other_spelling(set_by, tag):
    registry = registry_from(
        f"namespaces: {{user: {{set_by: {set_by}, values: [alice, ann-lee]}}}}"
    )
    asked = Filter([tag], "any_strict", [{"tags": [tag], "match": "exact"}])
    assert in_every_spelling(registry, asked) == asked


def test_not_even_an_alias_widens_an_external_tag():
    user = "{set_by: external, aliases: [who], values: {alice: {aliases: [al]}}}"
    registry = registry_from(f"namespaces: {{user: {user}}}")
    asked = Filter(["user:alice", "user:al"], "all", [])
    assert in_every_spelling(registry, asked) == asked
