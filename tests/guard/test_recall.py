"""A rewritten filter finds just what it would find if every tag had been repaired."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.bank.impact import recalls
from tagctl.config import RecallFilter
from tagctl.guard.recall import Filter, in_every_spelling
from tests.support.registries import SAMPLE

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


def passes(group, tags, spell=lambda tag: tag):
    if "not" in group:
        return not passes(group["not"], tags, spell)
    if "tags" in group:
        asked = RecallFilter(tags=list(map(spell, group["tags"])), match=group["match"])
        return recalls(asked, list(map(spell, tags)))
    ((joint, parts),) = group.items()
    return (all if joint == "and" else any)(passes(each, tags, spell) for each in parts)


def whole(filter):
    own = [{"tags": filter.tags, "match": filter.match}] if filter.tags else []
    return {"and": own + filter.groups}


@settings(max_examples=500)
@given(asked=st.builds(Filter, TAGS, MATCH, st.lists(GROUP, max_size=1)), tags=TAGS)
def test_it_is_widened_by_spellings_and_in_no_other_way(asked, tags):
    repaired = passes(whole(asked), tags, lambda tag: SAMPLE.read(tag).canonical)
    assert passes(whole(in_every_spelling(SAMPLE, asked)), tags) == repaired


def test_a_filter_with_no_other_spelling_or_a_fuzzy_one_is_left_alone():
    fuzzy = {"tags": ["scope:repo"], "match": "any", "resolve": "fuzzy"}
    for asked in (Filter(["scope:global", "junk"], "all", [fuzzy]), Filter([], "exact", [])):
        assert in_every_spelling(SAMPLE, asked) == asked
