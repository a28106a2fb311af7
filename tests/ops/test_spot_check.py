import json
import random

import pytest

from tagctl.classify.threshold import lowest_to_keep
from tests.support.corpora import row
from tests.support.notes import WORDS

COUNT = 200


@pytest.fixture
def plan(project, corpus, model):
    """Makes a plan of proposals that are 99% sure down to 83%, or that have no confidence."""

    def make(has_confidence=True):
        corpus.put(*(row(f"{n:03}", text=f"{n} [scope:global]") for n in range(COUNT)))
        project.run("sweep", corpus.target, "--out", project.plan, *model.flags, expect=0)
        header, *lines = map(json.loads, project.plan.read_text().splitlines())
        for at, line in enumerate(lines if has_confidence else ()):
            line["confidence"] = {"scope:global": round(0.99 - at * 0.0008, 4)}
        project.plan.write_text("".join(f"{json.dumps(each)}\n" for each in (header, *lines)))

    return make


def check(project, keys):
    """Answer a sample of 30. Returns the output, and the unchecked documents that are left."""
    sample = project.json("review", project.plan, "--sample", "30")["proposals"]
    out = project.run("review", project.plan, "--sample", "30", keys=keys, expect=0).out
    return out, sorted(project.planned().keys() - {each["document"] for each in sample})


def test_the_sample_is_from_the_whole_plan_and_a_good_one_trims_nothing(project, plan):
    plan()
    ids = [
        p["document"] for p in project.json("review", project.plan, "--sample", "30")["proposals"]
    ]
    assert (len(set(ids)), min(ids) < "050", max(ids) > "150") == (30, True, True)
    out, left = check(project, "a\n" * 30)
    assert "30 of 30 were right: a precision of 100%, with a 95% interval of 89% to 100%" in out
    assert len(left) == COUNT - 30


def test_mistakes_cost_the_least_sure_proposals_and_reject_none_of_them(project, corpus, plan):
    plan()
    out, left = check(project, "r\n" * 3 + "c\nsession\n" * 2 + "a\n" * 25)
    assert ("25 of 30 were right" in out, 10 < len(left) < 120, left[-1] < "150") == (True,) * 3
    assert project.json("plan", corpus.target)["changes"] == COUNT - 3


def test_what_a_spot_check_drops_stays_out_of_later_plans(project, corpus):
    chance = random.Random(1)
    for number in range(300):
        scope = chance.choice(list(WORDS))
        words = " ".join([WORDS[scope]] * 3 + list(WORDS.values())).split()
        tags = [f"scope:{scope}"] if number < 150 else []
        corpus.put(row(f"m{number}", *tags, text=" ".join(chance.choices(words, k=5))))
    project.run("sweep", corpus.target, "--out", project.plan, expect=0)
    proposed = set(project.planned())
    check(project, "r\n" * 5 + "a\n" * 25)
    kept = set(project.planned())
    assert 25 < len(kept) < len(proposed) - 5
    project.mend("plan", corpus.target)
    assert {id for id in proposed if corpus.tags()[id]} == kept


@pytest.mark.parametrize(
    ("has_confidence", "wrong", "left"), [(True, 20, 0), (False, 4, 0), (False, 3, COUNT - 30)]
)
def test_a_plan_that_cannot_meet_the_target_keeps_only_what_was_accepted(
    project, plan, has_confidence, wrong, left
):
    plan(has_confidence)
    check(project, "r\n" * wrong + "a\n" * (30 - wrong))
    assert len(project.planned()) == left + 30 - wrong


def test_passed_over_and_undone_answers_are_not_counted_and_few_trim_nothing(project, plan):
    plan()
    out, left = check(project, "r\nu\na\ns\nr\nr\nq\n")
    assert ("1 of 3 were right" in out, "not trimmed" in out, len(left)) == (True, True, COUNT - 30)


@pytest.mark.parametrize("flags", [("--sample", "5", "--by", "group"), ("--precision", "0.8")])
def test_flags_that_do_not_go_together(project, plan, flags):
    plan()
    project.run("review", project.plan, *flags, expect=2)


def test_equal_confidences_are_kept_or_cut_together():
    assert lowest_to_keep([0.99, 0.85], 0.9, 1) == 0.85
    assert lowest_to_keep([0.99, 0.85, 0.85, 0.85], 0.9, 1) > 0.85


def test_a_sample_of_three_trims_nothing(project, plan):
    plan()
    project.run("review", project.plan, "--sample", "3", keys="r\n" * 3, expect=0)
    assert len(project.planned()) == COUNT - 3
