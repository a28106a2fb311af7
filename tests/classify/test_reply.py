import json

import pytest

from tagctl.classify.completion import content_of
from tagctl.classify.interface import TransportError
from tagctl.classify.reply import BadBatch, ReplyReader
from tagctl.policy.verdict import Abstained, Labelled
from tests.support.registries import SAMPLE
from tests.support.scripted_model import completion

READER = ReplyReader([SAMPLE.namespaces["scope"], SAMPLE.namespaces["domain"]])
GOOD = {"id": "d1", "tags": {"scope": ["global"], "domain": []}}
VERDICTS = {"scope": Labelled(("global",)), "domain": Abstained()}
REPLY = json.dumps({"results": [GOOD]})


@pytest.mark.parametrize(
    "wrapper",
    [
        "@",
        "```json\n@\n```",
        "```\n@```\n",
        '<think>{"results": []}</think>@',
        "<think></think>\n```JSON\n@\n```",
    ],
)
def test_one_whole_answer_is_unwrapped(wrapper):
    assert READER.read(wrapper.replace("@", REPLY), ["text"]) == [VERDICTS]


@pytest.mark.parametrize(
    "content",
    [
        REPLY[:-1],
        REPLY * 2,
        f"Sure! {REPLY}",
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
        {"scope": ["Global"], "domain": []},
        {"scope": ["repo-local"], "domain": []},
        {"scope": ["global", "session"], "domain": []},
        {"scope": [["global"]], "domain": []},
        ["scope:global"],
    ],
)
def test_bad_result_fails_its_own_document_only(tags):
    first, second = READER.read(
        json.dumps({"results": [{"id": "d2", "tags": tags}, GOOD]}), ["text"] * 2
    )
    assert first == VERDICTS
    assert isinstance(second, TransportError)


def test_short_prompt_cut_to_a_small_window_is_noticed_and_one_that_fits_exactly_is_not():
    body = completion("{}", usage={"prompt_tokens": 512}).body
    assert content_of(body, [{"content": "some word " * 210}]) == "{}"
    with pytest.raises(BadBatch, match="read only 512"):
        content_of(body, [{"content": "some word " * 300}])


def test_namespace_that_was_not_asked_is_never_taken():
    result = {"id": "d1", "tags": {**GOOD["tags"], "source": ["chat"]}}
    assert READER.read(json.dumps({"results": [result]}), ["text"]) == [VERDICTS]


@pytest.mark.parametrize(
    ("usage", "cut"),
    [
        ({"prompt_tokens": 2400}, False),
        ({"prompt_tokens": 0}, False),
        (None, False),
        ({"prompt_tokens": 90, "cache_read_input_tokens": 2300}, False),
        ({"prompt_tokens": 256}, True),
        ({"prompt_tokens": 1200}, True),
        ({"prompt_tokens": 2048}, True),
    ],
)
def test_prompt_that_the_server_shortened_is_noticed(usage, cut):
    body, sent = completion("{}", usage=usage).body, [{"content": "some word " * 1000}]
    if cut:
        with pytest.raises(BadBatch, match="read only"):
            content_of(body, sent)
    else:
        assert content_of(body, sent) == "{}"
