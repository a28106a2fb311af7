import re

import pytest

from tagctl.registry import pattern
from tagctl.registry.pattern import Pattern
from tests.support.corpora import row

ENDLESS = "(a|aa)+"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("([a-z0-9]+-?)+", "does not match"),
        (ENDLESS, "takes too long"),
        ("((a{1000}){1000}){1000}", "takes too long"),
    ],
)
def test_no_pattern_hangs_an_audit_and_the_registry_still_loads(project, corpus, text, cause):
    project.registry.write_text(f"namespaces: {{project: {{pattern: '{text}'}}}}\nbare: ['{text}']")
    value = "a" * 80 + "."
    corpus.put(row("a", f"project:{value}", value))
    project.run("lint", expect=0)
    namespaced, bare = project.json("audit", corpus.target, expect=1)["findings"]
    assert (namespaced["code"], bare["code"]) == ("malformed-tag", "unknown-bare-tag")
    assert cause in namespaced["message"]


def test_pattern_that_ran_out_of_time_gets_less_and_still_takes_good_values(monkeypatch):
    slow = Pattern(ENDLESS)
    assert not slow.matches("a" * 80 + ".")
    monkeypatch.setattr(pattern, "FIRST_LIMIT_SECONDS", None)  # Used again, it would never end.
    assert not slow.matches("a" * 81 + ".")
    assert slow.matches("aaa")


@pytest.mark.filterwarnings("ignore:Possible nested set")
@pytest.mark.parametrize(
    "text",
    ["x{e}", "{id}", "a{1,2}{d}", "[[:alpha:]]+", r"\{e\}", "a{,2}", "[:{]", r"\N{DIGIT ONE}"],
)
def test_pattern_means_what_it_means_to_the_standard_library(text):
    values = [text, "x", "y", "a", "aa", "a{d}", "a]", "{e}", ":", "{", "1", "\\"]
    assert [Pattern(text).matches(v) for v in values] == [
        bool(re.fullmatch(text, v)) for v in values
    ]


def test_repeats_that_stand_side_by_side_are_not_taken_for_nested_ones():
    assert Pattern("-".join(["([0-9a-f(]{2}){32}"] * 4)).matches("-".join(["ab" * 32] * 4))
