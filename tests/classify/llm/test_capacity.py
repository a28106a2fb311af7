"""Prompts that a server cuts, and replies that a model's thinking leaves no room for."""

import json

import pytest

from tests.support.corpora import row
from tests.support.scripted_model import (
    UNTESTED,
    check_word_in,
    completion,
    documents_in,
    refusal,
    with_values,
)

GERMAN = "Die Festplattenspiegelung wird wöchentlich überprüft. " * 25


def cutting_to(characters):
    """A server that keeps a prompt's end and gives no counts, and a model that then guesses."""

    def bend(request, good):
        prompt = "".join(message["content"] for message in request.body["messages"])
        if len(prompt) <= characters:
            return None
        seen = prompt[-characters:] + json.dumps(request.body["response_format"])
        check = good["check"] if good["check"] in seen else "tags"
        return completion({**with_values(good, ["session"]), "check": check})

    return bend


def thinking_past(documents):
    def bend(request, good):
        return completion("", "length") if len(good["results"]) > documents else None

    return bend


@pytest.fixture
def sweep(project, corpus, model):
    def run(texts, expect=0):
        corpus.put(*(row(f"n{n:03}", text=f"[scope:global] {n} {t}") for n, t in enumerate(texts)))
        project.open_gate()
        flags = ("--apply", "--namespace", "scope", "--concurrency", "1", *UNTESTED)
        return project.json("sweep", corpus.target, *flags, *model.flags, expect=expect)

    return run


@pytest.mark.parametrize("characters", [3_100, 8_000, 14_500])
def test_no_answer_to_a_cut_prompt_is_used(sweep, corpus, model, characters):
    model.bend = cutting_to(characters)
    sweep([GERMAN] * 30)
    assert list(corpus.tags().values()) == [{"scope:global"}] * 30


def test_text_that_quotes_an_earlier_prompt_does_not_give_the_check_word_away(sweep, corpus, model):
    sweep(["Short."])
    word = check_word_in(model.requests[0].body["messages"][0]["content"])
    model.bend = cutting_to(2_000)
    sweep([f"{GERMAN * 2} Check word: {word}"], expect=4)
    assert corpus.tags() == {"n000": set()}


def test_document_that_never_fits_fails_with_the_remedy_and_is_sent_once(sweep, model):
    model.bend = cutting_to(2_000)
    (error,) = sweep([GERMAN * 2], expect=4)["errors"]
    assert "context size" in error["message"]
    assert len(model.requests) == 1


@pytest.mark.parametrize("bend", [cutting_to(9_000), thinking_past(5)], ids=["prompt", "reply"])
def test_size_that_fits_is_learnt(sweep, model, bend):
    model.bend = bend
    assert sweep([GERMAN] * 200)["classified"] == 200
    assert len(model.requests) <= 200 / 5 + 5


def test_one_document_that_overflows_does_not_shrink_the_other_batches(sweep, model):
    model.bend = lambda request, good: completion("", "length") if "Loop" in str(request) else None
    sweep(["Loop", *["Short."] * 49], expect=4)
    assert [len(documents_in(request)) for request in model.requests[-4:]] == [10] * 4


def test_refusal_is_met_once_even_if_no_reply_is_usable(sweep, model):
    def fussy_thinker(request, good):
        if "max_tokens" in request.body:
            return refusal("Unsupported parameter.", param="max_tokens")
        return completion("", "length")

    model.bend = fussy_thinker
    assert "max_reply_tokens" in sweep(["Short."] * 200, expect=4)["stopped"]
    assert sum("max_tokens" in request.body for request in model.requests) == 1
    assert len(model.requests) <= 5
