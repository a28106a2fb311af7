"""A chat model is held to the precision: by its own doubts, by a test and by a spot check."""

import random

import pytest

from tagctl.classify.scores import chance_of_at_most
from tagctl.engine.planning.standing import passes
from tagctl.state.measurements import Measurement, Method
from tests.support.corpora import row
from tests.support.registries import SAMPLE
from tests.support.scripted_model import tags_in_brackets

VALUES = ("api", "cli", "docs", "node")
REGISTRY = f"""
namespaces:
  area:
    set_by: model
    required: true
    max: 1
    unclassified: unclassified
    values: [{", ".join(VALUES)}, unclassified]
  user: {{pattern: ".*"}}
"""


def rows(prefix, count, is_tagged=False):
    for number in range(count):
        tag = f"area:{VALUES[number % len(VALUES)]}"
        tags = [tag] if is_tagged else []
        yield row(f"{prefix}{number:03}", *tags, text=f"{prefix} {number} [{tag}]")


def written(corpus):
    return {id: tags for id, tags in corpus.tags().items() if id.startswith("new") and tags}


def always_cli(text):
    return ["area:cli"]


@pytest.fixture
def sweep(project, corpus, model):
    project.registry.write_text(REGISTRY)
    project.open_gate()

    def run(*flags, expect=0):
        return project.json("sweep", corpus.target, *model.flags, *flags, expect=expect)

    return run


@pytest.fixture
def beside_tagged(corpus):
    corpus.put(*rows("old", 40, is_tagged=True), *rows("new", 50))


@pytest.mark.parametrize("tags_for", [always_cli, lambda text: []], ids=["one value", "none"])
def test_model_that_fails_against_the_tags_writes_nothing(
    sweep, corpus, model, beside_tagged, tags_for
):
    model.tags_for = tags_for
    result = sweep("--apply", expect=3)
    assert written(corpus) == {}
    assert f"only {result['tests'][0]['right']} of 30" in result["stopped"]
    assert len(model.texts()) == 30


def test_failed_test_is_not_paid_for_again(sweep, model, beside_tagged):
    model.tags_for = always_cli
    sweep(expect=3)
    sweep(expect=3)
    assert len(model.texts()) == 30


def test_passed_test_is_not_paid_for_again(sweep, corpus, model, beside_tagged):
    assert sweep("--apply")["tests"][0]["passed"]
    corpus.put(*rows("newer", 40))
    sweep("--apply")
    assert len(written(corpus)) == 90
    assert len(model.texts()) == 30 + 90


def test_failed_test_keeps_out_the_models_earlier_verdicts(
    sweep, project, corpus, model, beside_tagged
):
    model.tags_for = always_cli
    sweep("--precision", "0", "--limit", "20")
    sweep("--apply", expect=3)
    assert written(corpus) == {}


def test_other_descriptions_earn_another_test(sweep, project, model, beside_tagged):
    model.tags_for = always_cli
    sweep(expect=3)
    model.tags_for = tags_in_brackets
    project.registry.write_text(REGISTRY.replace("max: 1", "max: 1\n    description: A part."))
    assert sweep()["changes"] == 50


def test_erratic_model_is_stopped_with_no_tags_to_go_by(sweep, project, corpus, model):
    corpus.put(*rows("new", 50))
    chance = random.Random(1)
    model.tags_for = lambda text: [f"area:{chance.choice(VALUES)}"]
    assert sweep("--apply", expect=3)["tests"][0]["method"] == "twice"
    assert written(corpus) == {}
    assert project.json("plan", corpus.target)["changes"] == 0


def test_sweeps_own_documents_are_asked_twice_and_in_another_order(sweep, corpus, model):
    corpus.put(*rows("new", 50))
    assert sweep("--apply", "--concurrency", "1")["outcomes"]["filled"] == 50
    texts = model.texts()
    assert len(texts) == 50 + 30
    assert sorted(texts[:30]) == sorted(texts[30:60])
    assert texts[:30] != texts[30:60]


def test_test_that_a_budget_cuts_short_plans_nothing_and_goes_on(sweep, project, corpus, model):
    corpus.put(*rows("new", 50))
    assert sweep("--max-calls", "4", expect=4)["changes"] == 0
    assert sweep()["changes"] == 50
    assert len(model.texts()) == 50 + 30


def test_small_sweep_says_that_it_is_untested(sweep, corpus):
    corpus.put(*rows("new", 29))
    assert "untested in area" in sweep()["notes"][0]


def test_private_documents_are_never_in_a_test(sweep, project, corpus, model, beside_tagged):
    corpus.put(*rows("secret", 100, is_tagged=True))
    (project.root / "tagctl.toml").write_text('[privacy]\nids = ["secret*"]')
    assert sweep()["tests"][0]["checked"] == 30
    assert "secret" not in str(model.texts())


def test_models_own_tags_are_no_test_of_it(sweep, corpus, model):
    corpus.put(*rows("old", 40))
    sweep("--apply", "--precision", "0")
    corpus.put(*rows("new", 30))
    assert sweep()["tests"][0]["method"] == "twice"


@pytest.mark.parametrize("tagged", [0, 40])
def test_estimate_and_prompts_include_the_test(sweep, corpus, model, tagged):
    corpus.put(*rows("old", tagged, is_tagged=True), *rows("new", 45))
    estimate, shown = sweep("--estimate"), sweep("--show-prompt")["requests"]
    sweep("--concurrency", "1")
    assert estimate["calls"] == len(model.requests) == 8
    assert shown == [request.body for request in model.requests]


@pytest.fixture
def wrong_old_tags(corpus):
    corpus.put(*({**each, "tags": ["area:cli"]} for each in rows("old", 40)), *rows("new", 50))


def test_spot_check_of_a_sample_overrules_the_test(sweep, project, corpus, wrong_old_tags):
    sweep(expect=3)
    assert sweep("--sample", "30", "--out", project.plan)["changes"] == 30
    assert project.json("plan", corpus.target)["changes"] == 0
    project.run("review", project.plan, "--sample", "30", keys="a\n" * 30, expect=0)
    sweep("--apply")
    assert len(written(corpus)) == 50


def test_sample_that_is_written_gets_no_pass(sweep, corpus, wrong_old_tags):
    sweep("--sample", "30", "--apply", expect=3)
    assert written(corpus) == {}


def test_recheck_is_not_tested_against_the_tags_that_it_doubts(sweep, wrong_old_tags):
    sweep(expect=3)
    assert sweep("--recheck", "--namespace", "area")["changes"] == 30


def test_failed_spot_check_holds_for_later_plans_and_sweeps(sweep, project, corpus):
    corpus.put(*rows("new", 50))
    sweep("--out", project.plan)
    project.run("review", project.plan, "--sample", "20", keys="r\na\n" * 10, expect=0)
    plan = project.json("plan", corpus.target)
    assert plan["changes"] == 10
    assert {each["code"] for each in plan["warnings"]} == {"below-precision"}
    assert "10 of 20" in sweep("--apply", expect=3)["stopped"]
    assert len(written(corpus)) == 10


@pytest.mark.parametrize(
    ("method", "good", "bad"), [(Method.TAGGED, 0.9, 0.5), (Method.TWICE, 0.82, 0.5)]
)
def test_test_seldom_stops_a_good_model_or_passes_a_poor_one(method, good, bad):
    """Asked twice about two values, a model that is right 9 times in 10 agrees 82 times in 100."""
    two_values = SAMPLE.namespaces["project"]
    scores = (Measurement("project", "m", method, right, 30) for right in range(31))
    highest_failing = max(each.right for each in scores if not passes(each, two_values, 0.9))
    assert chance_of_at_most(highest_failing, 30, good) < 0.05
    assert chance_of_at_most(highest_failing, 30, bad) > 0.95


@pytest.fixture
def guesses(corpus):
    corpus.put(*(row(f"new{n}", text=f"{n} [area:cli?]") for n in range(4)))


def test_guess_stays_undecided(sweep, corpus, guesses):
    assert sweep("--apply")["undecided"] == 4
    assert written(corpus) == {}


def test_precision_0_takes_guesses_without_asking_again(sweep, project, corpus, model, guesses):
    sweep()
    assert sweep("--precision", "0")["changes"] == 4
    assert project.json("plan", corpus.target)["changes"] == 4
    assert sweep()["changes"] == 0
    assert len(model.requests) == 1


def test_review_offers_guesses_and_plans_only_those_that_are_answered(
    sweep, project, corpus, guesses
):
    sweep("--out", project.plan)
    project.run("review", project.plan, keys="a\na\nu\nr\nc\napi\ns\n", expect=0)
    project.run("apply", project.plan, expect=0)
    assert written(corpus) == {"new0": {"area:cli"}, "new2": {"area:api"}}
    sweep("--out", project.plan)
    offered = project.json("review", project.plan)["proposals"]
    assert [each["document"] for each in offered] == ["new3"]
