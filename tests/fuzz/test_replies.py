import json
from contextlib import suppress
from dataclasses import astuple

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tagctl.classify.interface import TransportError
from tagctl.classify.llm.completion import (
    content_of,
    error_in,
    only_reasons,
    tokens_used,
)
from tagctl.classify.llm.meter import Tokens
from tagctl.classify.llm.reply import BadBatch, ReplyReader
from tagctl.policy.verdict import Abstained, Labelled
from tests.fuzz.mutations import examples, json_values, mutated_json, mutated_text
from tests.support.registries import SAMPLE

NAMESPACES = [SAMPLE.namespaces["scope"], SAMPLE.namespaces["domain"]]
READER = ReplyReader(NAMESPACES, "maple42")
TEXTS = ["The pool is full. True, None of 0 disks is free.", "Rotate the keys."]
QUOTE = {"tag": "domain:storage", "quote": "pool is full"}
REPLY = {
    "check": "maple42",
    "results": [
        {"id": "d1", "tags": {"scope": ["global"], "domain": ["storage"]}, "quotes": [QUOTE]},
        {"id": "d2", "tags": {"scope": [], "domain": ["security", "feature-work"]}},
    ],
}
WORDS = ["results", "id", "d0", "d1", "d2", "tags", "scope", "domain", "quotes", "session"]
WORDS += ["unclassified", "repo", "repo-local", "Global", "storage"]
PIECES = [*'{}[]",:\\', "```", "```json", "<think>", "</think>", "null", "NaN", "\\ud800", *WORDS]
WRAPPERS = ["@", " @\n", "```json\n@\n```", "<think>{}</think>@", "<think></think>\n```\n@```"]
WRAPPERS += ["Let me see.</think>@", "Here they are:\n```json\n@\n```"]
WRAPPED = st.sampled_from([each.replace("@", json.dumps(REPLY)) for each in WRAPPERS])

BODIES = st.sampled_from(
    [
        {
            "choices": [{"message": {"content": content}, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": 120,
                "completion_tokens": 9,
                "prompt_tokens_details": {"cached_tokens": 0},
            },
        }
        for content in ("{}", [{"type": "text", "text": "{"}, {"type": "text", "text": "}"}])
    ]
)
ENVELOPE = json_values(["choices", "message", "content", "refusal", "error", "length", "text"])


def answers_to(content):
    try:
        answers = READER.read(content, TEXTS)
    except BadBatch:
        return {}
    assert len(answers) == len(TEXTS)
    return {at: each for at, each in enumerate(answers) if not isinstance(each, TransportError)}


def values_of(verdict):
    assert isinstance(verdict, Abstained) or (isinstance(verdict, Labelled) and verdict.values)
    return getattr(verdict, "values", ())


def assert_on_the_list(answers):
    for at, verdicts in answers.items():
        assert list(verdicts) == [namespace.name for namespace in NAMESPACES]
        for namespace, verdict in zip(NAMESPACES, verdicts.values(), strict=True):
            values = values_of(verdict)
            assert set(values) <= set(namespace.offered)
            assert len(set(values)) == len(values) <= (namespace.spec.max or len(values))
            assert all(quote in TEXTS[at] for quote in getattr(verdict, "quotes", {}).values())


@examples(300)
@given(mutated_text(WRAPPED, PIECES) | st.text())
def test_broken_text_never_yields_a_value_off_the_list(content):
    assert_on_the_list(answers_to(content))


@examples(300)
@given(mutated_json(st.just(REPLY), json_values(WORDS)))
def test_verdict_is_exactly_what_the_reply_said_of_that_document(reply):
    answers = answers_to(json.dumps(reply))
    assert_on_the_list(answers)
    for at, verdicts in answers.items():
        results = [each for each in reply["results"] if isinstance(each, dict)]
        (result,) = [each for each in results if each.get("id") == f"d{at + 1}"]
        for name, verdict in verdicts.items():
            assert isinstance(result["tags"][name], list)
            meant = {SAMPLE.read(f"{name}:{value}").canonical for value in result["tags"][name]}
            assert {f"{name}:{value}" for value in values_of(verdict)} == meant


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_reply_that_is_cut_anywhere_gives_no_verdict(wrapper):
    whole = wrapper.replace("@", json.dumps(REPLY)).rstrip()
    assert len(answers_to(whole)) == len(TEXTS)
    assert [end for end in range(len(whole)) if answers_to(whole[:end])] == []


@examples(300)
@given(mutated_json(BODIES, ENVELOPE))
@example({"choices": [{"message": {"content": [{"type": "text", "text": None}]}}]})
def test_any_envelope_gives_the_servers_own_words_or_a_bad_batch(body):
    error_in(body)
    only_reasons(body)
    with suppress(BadBatch):
        content = content_of(body)
        choice = body["choices"][0]
        given = choice["message"]["content"]
        if isinstance(given, list):
            parts = [each for each in given if isinstance(each, dict)]
            given = "".join(each["text"] for each in parts if each.get("type") == "text")
        assert content == given
        assert content.strip()
        assert choice.get("finish_reason") != "length"
        assert not choice["message"].get("refusal")


@examples(200)
@given(mutated_json(BODIES, ENVELOPE))
@example({"usage": {"prompt_tokens": 9, "completion_tokens": -1000}})
@example({"usage": {"prompt_tokens": 10**400}})
def test_reported_usage_can_never_refill_or_overflow_a_budget(body):
    for count in astuple(tokens_used(body, 100) or Tokens()):
        assert type(count) is int
        assert 0 <= count < 2**63
