import pytest

from tagctl.classify.scores import rate
from tests.support.corpora import row
from tests.support.notes import examples, note
from tests.support.scripted_model import FAULTS, completion, documents_in, with_values


def test_wilson_interval():
    found = rate(81, 263)
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_scores_a_model_against_hidden_tags_and_writes_nothing(project, corpus, model):
    said = ["[scope:global]"] * 6 + ["[scope:session]"] * 2 + ["", "broken"]
    corpus.put(
        *(row(f"n{n}", "scope:global", text=f"{n} {text}") for n, text in enumerate(said)),
        row("unknown"),
    )
    model.bend = lambda r, good: FAULTS["prose"](good) if "broken" in str(documents_in(r)) else None
    before = corpus.path.read_bytes()
    (trial,) = project.json("eval", corpus.target, *model.flags)["trials"]
    score = trial["namespaces"]["scope"]
    assert [score[key]["value"] for key in ("precision", "recall", "f1")] == pytest.approx(
        [0.75, 0.6, 2 / 3]
    )
    assert (score["documents"], score["abstentions"], score["failures"]) == (10, 1, 1)
    assert score["confusions"] == [{"hidden": "global", "given": "session", "count": 2}]
    assert trial["usage"]["calls"] == len(model.requests)
    assert (corpus.path.read_bytes(), list(project.root.glob("state/*/"))) == (before, [])
    assert (
        "global as session (2)"
        in project.run("eval", corpus.target, *model.flags, "--min-precision", "0.7", expect=0).out
    )
    project.run("eval", corpus.target, *model.flags, "--min-precision", "0.8", expect=1)


def test_compares_the_learner_and_batch_sizes_and_doubts_a_wrong_tag(project, corpus, model):
    corpus.put(*examples(60), note("wrong", "global", "scope:session"))
    model.tags_for = lambda text: ["scope:global"]
    model.bend = lambda r, good: (
        completion(with_values(good, [])) if len(documents_in(r)) > 2 else None
    )
    sizes = ("--batch-size", "1", "--batch-size", "61")
    learner, alone, batched = project.json(
        "eval", corpus.target, "--model", "builtin", *model.flags, *sizes
    )["trials"]
    assert [each["overall"]["recall"]["value"] for each in (alone, batched)] == [30 / 61, 0]
    assert 0.9 < learner["overall"]["precision"]["value"] < 1
    assert [doubt["document"] for doubt in learner["doubts"]] == ["wrong"]


def test_tags_that_a_classifier_wrote_are_no_test(project, corpus, model):
    corpus.put(row("a", text="[scope:global]"))
    project.mend("sweep", corpus.target, *model.flags)
    assert "no tags to test on" in project.run("eval", corpus.target, *model.flags, expect=2).err


def test_learner_is_never_scored_on_what_it_trained_on(project, corpus):
    corpus.put(
        *(
            row(f"n{n}", f"scope:{('global', 'session')[n % 2]}", text=f"{7**n % 99991:x}")
            for n in range(80)
        )
    )
    (trial,) = project.json("eval", corpus.target, "--precision", "0")["trials"]
    assert trial["overall"]["f1"]["value"] < 0.75


def test_classifier_that_chooses_nothing_does_not_pass(project, corpus):
    corpus.put(*examples(6))
    assert (
        "any namespace"
        in project.run("eval", corpus.target, "--min-precision", "0.5", expect=1).err
    )


def test_model_that_never_answers_is_not_a_result(project, corpus, model):
    corpus.put(row("a", "scope:global"))
    model.bend = lambda request, good: FAULTS["prose"](good)
    project.run("eval", corpus.target, *model.flags, expect=4)


def test_stops_for_a_broken_model_where_a_sweep_does(project, corpus, model):
    model.bend = lambda request, good: FAULTS["prose"](good)
    flags = (corpus.target, *model.flags, "--concurrency", "1")
    corpus.put(*(row(f"n{n}", text=f"text {n}") for n in range(100)))
    project.run("sweep", *flags, expect=4)
    by_sweep = len(model.requests)
    corpus.put(*(row(f"n{n}", "scope:global", text=f"text {n}") for n in range(100)))
    assert "20 documents in a row failed" in project.run("eval", *flags, expect=4).err
    assert len(model.requests) - by_sweep == by_sweep


def test_base_url_needs_a_model(project, corpus, model):
    corpus.put(*examples(6))
    said = project.run("eval", corpus.target, "--base-url", f"{model.url}/v1", expect=2).err
    assert "--base-url needs --model" in said


def test_openclaw_agent_is_asked_once_it_is_said_to_be_dedicated(project, corpus, model):
    corpus.put(row("a", "scope:global", text="[scope:global]"))
    flags = (corpus.target, "--model", "openclaw/tagger", "--base-url", f"{model.url}/v1")
    assert "--dedicated-agent" in project.run("eval", *flags, expect=2).err
    (trial,) = project.json("eval", *flags, "--dedicated-agent")["trials"]
    assert trial["overall"]["recall"]["value"] == 1


def test_plain_tags_are_not_said_to_be_no_tags(project, corpus):
    corpus.put(row("a", "draft"))
    assert "that a model may set (scope, " in project.run("eval", corpus.target, expect=2).err
