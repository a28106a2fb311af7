import json

import pytest

from tagctl.classify.interface import TransportError
from tagctl.classify.llm.reply import BadBatch, ReplyReader
from tagctl.policy.verdict import Abstained, Labelled, Undecided
from tests.support.registries import SAMPLE

READER = ReplyReader([SAMPLE.namespaces["scope"], SAMPLE.namespaces["domain"]], "maple42")
GOOD = {"id": "d1", "tags": {"scope": ["global"], "domain": []}}
VERDICTS = {"scope": Labelled(("global",)), "domain": Abstained()}
REPLY = json.dumps({"check": "maple42", "results": [GOOD]})


@pytest.mark.parametrize(
    "wrapper",
    [
        "@",
        "```json\n@\n```",
        "```\n@```\n",
        '<think>{"results": []}</think>@',
        "<think></think>\n```JSON\n@\n```",
        "</think>\n\n@",
        'It may be {"results": []}. No.\n</think>\n@',
        "Sure! Here are the results: @",
        "The tags for [d1]:\n```json\n@\n```",
    ],
)
def test_one_whole_answer_is_unwrapped(wrapper):
    assert READER.read(wrapper.replace("@", REPLY), ["text"]) == [VERDICTS]


@pytest.mark.parametrize(
    "content",
    [
        REPLY[:-1],
        REPLY * 2,
        f"Either {REPLY} or {REPLY}",
        f"Draft: {REPLY.replace(chr(34), chr(39))}\nFinal: {REPLY}",
        f"<thinking>Perhaps {REPLY}",
        f"Here: [{REPLY}",
        f"{REPLY}\nNo, wait.",
        f"```json\n{REPLY}",
        f"```\n{REPLY}\n```\n```\n{REPLY}\n```",
        REPLY.replace('"domain"', '"scope": [], "domain"'),
        REPLY.replace("d1", "1"),
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_nothing_is_guessed_from_a_broken_reply(content):
    with pytest.raises(BadBatch):
        READER.read(content, ["text"])


@pytest.mark.parametrize(
    "tags",
    [
        {"scope": ["global"]},
        {"scope": "global", "domain": []},
        {"scope": ["repo-local"], "domain": []},
        {"scope": ["global", "session"], "domain": []},
        {"scope": [["global"]], "domain": []},
        ["scope:global"],
    ],
)
def test_bad_result_fails_its_own_document_only(tags):
    first, second = READER.read(
        json.dumps({"check": "maple42", "results": [{"id": "d2", "tags": tags}, GOOD]}),
        ["text"] * 2,
    )
    assert first == VERDICTS
    assert isinstance(second, TransportError)


@pytest.mark.parametrize(
    "tags", [{"scope": [" Global"], "domain": []}, {"Scope": ["GLOBAL", "global"], "Domain": []}]
)
def test_value_is_folded_as_a_stored_tag_would_be(tags):
    reply = json.dumps({"check": "maple42", "results": [{"id": "d1", "tags": tags}]})
    assert READER.read(reply, ["text"]) == [VERDICTS]


@pytest.mark.parametrize("value", ["galactic", "Unclassified", "x" * 5000])
def test_refused_value_is_named(value):
    (answer,) = READER.read(REPLY.replace("global", value), ["text"])
    assert value[:50].lower() in answer.message
    assert len(answer.message) < 150


def test_namespace_that_was_not_asked_is_never_taken():
    result = {"id": "d1", "tags": {**GOOD["tags"], "source": ["chat"]}}
    assert READER.read(json.dumps({"check": "maple42", "results": [result]}), ["text"]) == [
        VERDICTS
    ]


@pytest.mark.parametrize("check", [None, "", "maple", "<the check word>", True])
def test_reply_without_the_check_word_is_a_failure(check):
    with pytest.raises(BadBatch, match="check word"):
        READER.read(json.dumps({"check": check, "results": [GOOD]}), ["text"])


@pytest.mark.parametrize("unsure", [["scope"], ["Scope"], "scope", ["scope:global"]])
def test_answer_that_is_called_a_guess_is_undecided(unsure):
    reply = json.dumps({"check": "Maple42", "results": [{**GOOD, "unsure": unsure}]})
    (answer,) = READER.read(reply, ["text"])
    assert answer == {**VERDICTS, "scope": Undecided(VERDICTS["scope"])}


@pytest.mark.parametrize("unsure", [True, ["global"], {"scope": True}])
def test_doubt_that_names_no_namespace_is_never_taken_for_certainty(unsure):
    reply = json.dumps({"check": "maple42", "results": [{**GOOD, "unsure": unsure}]})
    (answer,) = READER.read(reply, ["text"])
    assert isinstance(answer, TransportError)
