"""How model servers answer and refuse, as one table. Each is imitated from public reports."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass

import httpx
import pytest
import respx

from tests.support.corpora import row
from tests.support.loopback import Reply, Request
from tests.support.scripted_model import (
    FAULTS,
    UNTESTED,
    completion,
    documents_in,
    refusal,
    right_answer,
    streamed,
    tags_in_brackets,
    with_values,
)

BASE_URL = "http://models.test/v1"
DOCUMENTS = 100
KEY = "sk-secret"


@dataclass
class Case:
    reply: Callable
    """Takes the request and the right answer. Returns a Reply, or None for the right answer."""
    exit: int = 0
    """At 0 every document must get its tag, and otherwise none."""
    most_calls: int = 10
    says: str = ""
    blames: bool = False
    """Whether documents are recorded as failed."""


def always(reply):
    return lambda request, good: reply


def unless(test, reply):
    return lambda request, good: None if test(request.body) else reply


def answering(template):
    return lambda request, good: completion(template.replace("@", json.dumps(good)))


def has_no_system_role(body):
    return [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]


def fits_4096(body):
    return body.get("max_tokens", 9999) + len(json.dumps(body["messages"])) // 4 <= 4096


def lm_studio(request, good):
    match request.body.get("response_format", {}).get("type"):
        case "json_schema":
            return completion("", reasoning_content=json.dumps(good))
        case "json_object":
            return Reply({"error": "'response_format.type' must be 'json_schema' or 'text'"}, 400)


def through_openrouter(cause):
    raw = json.dumps({"error": {"message": cause}})
    return refusal("Provider returned error", code=400, metadata={"raw": raw})


VLLM_WINDOW = (
    "This model's maximum context length is 4096 tokens. However, you requested 4096 output tokens "
    "and your prompt contains 1200 input tokens."
)
VLLM_TOO_LARGE = "'max_tokens' or 'max_completion_tokens' is too large: 4096."
TOO_MANY = Reply({"error": "Too many tokens"}, 429, {"Retry-After": 1})
NO_SYSTEM = "System role not supported"
# Eight calls are in flight when the first refusal comes. One thread then tries each dialect.
A_FEW = 14

CASES = {
    # Answers that are read.
    "lone </think>": Case(answering("The user wants tags.\n</think>\n\n@")),
    "a line of prose first": Case(answering("Here are the tags:\n@")),
    "capitalised value": Case(
        lambda request, good: completion(json.dumps(good).replace("global", "Global"))
    ),
    "streams unless told not to": Case(
        unless(lambda body: body.get("stream") is False, Reply("event: ping"))
    ),
    "always streams": Case(lambda request, good: streamed(good)),
    # Requests that are put another way.
    "answer in reasoning_content": Case(lm_studio, most_calls=20, says="no response format"),
    "no system role": Case(
        unless(has_no_system_role, refusal(NO_SYSTEM)), most_calls=18, says="no system message"
    ),
    "no system role, as a 500": Case(unless(has_no_system_role, refusal(NO_SYSTEM, 500)), 0, 18),
    "no system role, through OpenRouter": Case(
        unless(has_no_system_role, through_openrouter("Developer instruction is not enabled")),
        0,
        18,
    ),
    "vLLM's window": Case(unless(fits_4096, refusal(VLLM_WINDOW)), 0, 18, "a lower reply limit"),
    "vLLM's reply limit": Case(
        unless(fits_4096, Reply({"object": "error", "message": VLLM_TOO_LARGE}, 400)), 0, 18
    ),
    "no system role, in unknown words": Case(unless(has_no_system_role, refusal("No.")), 0, 20),
    "a small window, in unknown words": Case(unless(fits_4096, refusal("No.")), 0, 21),
    "a format that always fails": Case(
        unless(lambda body: "response_format" not in body, refusal("json_validate_failed")), 0, 19
    ),
    "a limit that only small batches fit": Case(
        lambda request, good: TOO_MANY if len(documents_in(request)) > 5 else None, 0, 90
    ),
    # Refusals that no document can escape.
    "wrong key": Case(always(refusal(f"Incorrect API key: {KEY}", 401)), 2, 8, "OPENAI_API_KEY"),
    "wrong key, as a 400": Case(
        always(Reply([{"error": {"message": "Please pass a valid API key"}}], 400)),
        2,
        9,
        "Please pass a valid API key",
    ),
    "unknown model": Case(always(refusal("model 'm' not found", 404)), 2, 8, "--model"),
    "unknown model, as a 400": Case(always(refusal("Model Not Exist")), 2, 9, "Model Not Exist"),
    "forbidden": Case(always(refusal("Region", 403)), 2, 9, "the key was refused"),
    "proxy login": Case(always(Reply("", 407)), 2, 8, "HTTP_PROXY"),
    "no credit": Case(always(refusal("Pay up", 402)), 4, 8, "Add credit"),
    "no credit, as a 400": Case(
        always(refusal("Your credit balance is too low")), 4, 9, "credit balance is too low"
    ),
    "words never seen before": Case(always(refusal("账户已欠费")), 4, A_FEW, "账户已欠费"),
    "a status never seen before": Case(always(Reply("Not here", 451)), 4, A_FEW, "Not here"),
    "an error in a form of its own": Case(
        always(Reply({"base_resp": {"status_msg": "account frozen"}})), 4, A_FEW, "account frozen"
    ),
    "OpenRouter's cause": Case(
        always(through_openrouter("region closed")), 4, A_FEW, "region closed"
    ),
    "200 with a web page": Case(always(Reply("<html>Welcome</html>")), 4, A_FEW, "Welcome"),
    "context overflow": Case(always(refusal("exceeds the context size")), 4, 18, "context size"),
    "429": Case(always(Reply({"error": "slow down"}, 429)), 4, 80, "slow down"),
    "429 inside the choice": Case(always(Reply({"choices": [{"error": {"code": 429}}]})), 4, 80),
    "an error in a stream": Case(
        always(Reply('data: {"error": {"message": "no seats"}}\n\n')), 4, A_FEW, "no seats"
    ),
    "a broken stream": Case(always(Reply('data: {"choi')), 4, A_FEW, "stream"),
    # Answers that no smaller batch would mend.
    **{
        name: Case(lambda request, good, name=name: FAULTS[name](good), 4, 40, remedy)
        for name, remedy in {
            "cut by max_tokens": "max_reply_tokens",
            "whole JSON, but cut": "max_reply_tokens",
            "stream cut by max_tokens": "max_reply_tokens",
            "prompt silently cut": "context size",
        }.items()
    },
    # Bad answers.
    "filtered, with no message": Case(
        always(Reply({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
        4,
        500,
        "content filter",
        blames=True,
    ),
    "two answers": Case(answering("Either @ or @"), 4, 500, "not one whole JSON", blames=True),
    "value off the list": Case(
        lambda request, good: completion(with_values(good, ["cosmic"])), 4, 500, "cosmic", True
    ),
}
for name, fault in FAULTS.items():
    if name != "dropped connection":  # That needs a socket.
        bad = Case(lambda request, good, fault=fault: fault(good), 4, 500, blames=True)
        CASES.setdefault(name, bad)


class Provider:
    def __init__(self):
        self.reply = always(None)
        self.requests = []
        self._lock = threading.Lock()

    def __call__(self, sent):
        query, body = dict(sent.url.params), json.loads(sent.content)
        request = Request(sent.method, sent.url.path, query, sent.headers, body)
        with self._lock:
            self.requests.append(request)
            good = right_answer(request, tags_in_brackets)
            reply = self.reply(request, good) or completion(good)
        text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        headers = {name: str(value) for name, value in reply.headers.items()}
        return httpx.Response(reply.status, headers=headers, text=text)


@pytest.fixture
def provider(corpus, monkeypatch, clock):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", BASE_URL)
    monkeypatch.setenv("NO_PROXY", "models.test")
    corpus.put(*(row(f"n{n:03}", text=f"Note {n}. [scope:global]") for n in range(DOCUMENTS)))
    with respx.mock(assert_all_called=False) as router:
        router.post(host="models.test").mock(side_effect=(server := Provider()))
        yield server


@pytest.fixture
def sweep(project, corpus):
    def run(*flags, expect=0, url=BASE_URL):
        project.open_gate()
        command = ("sweep", corpus.target, "--apply", "--model", "m", "--base-url", url, *flags)
        return project.run(*command, *UNTESTED, "--format", "json", expect=expect)

    return run


def tagged(corpus):
    return [tags for tags in corpus.tags().values() if tags]


@pytest.mark.parametrize("name", CASES)
def test_provider(project, corpus, provider, sweep, name):
    case, everything = CASES[name], [{"scope:global"}] * DOCUMENTS
    provider.reply = case.reply
    result = sweep(expect=case.exit)
    assert tagged(corpus) == ([] if case.exit else everything)
    assert len(provider.requests) <= case.most_calls
    assert case.says in result.out + result.err
    assert KEY not in result.out + result.err
    assert bool(project.json("status", corpus.target)["errors"]) == case.blames
    provider.reply = always(None)
    sweep()
    assert (tagged(corpus), project.json("status", corpus.target)["errors"]) == (everything, [])


def test_credit_that_runs_out_in_the_middle_stops_the_run_and_keeps_what_was_paid(provider, sweep):
    broke = refusal("Arrearage")
    provider.reply = lambda request, good: broke if len(provider.requests) > 3 else None
    result = sweep("--concurrency", "1", expect=4).json
    assert (result["applied"]["verified"], result["errors"], result["remaining"]) == (30, [], 70)
    assert len(provider.requests) <= 3 + 4


def test_documents_that_are_each_refused_are_blamed_and_the_rest_are_tagged(provider, sweep):
    def moderate(request, good):
        numbers = [
            int(word[:-1])
            for d in documents_in(request)
            for word in d["text"].split()[1:2]
            if word[0].isdigit()
        ]
        return refusal("Unacceptable") if any(number < 10 for number in numbers) else None

    provider.reply = moderate
    result = sweep("--concurrency", "1", expect=4).json
    assert (len(result["errors"]), result["applied"]["verified"]) == (10, 90)
    probes = [each for each in provider.requests if documents_in(each)[0]["text"] == "A note."]
    assert len(probes) == 1


@pytest.mark.parametrize(
    ("reply", "failed"),
    [
        (refusal("Bad input: Invalid API key"), 1),
        (Reply("<html>Blocked by the firewall</html>", 403), 1),
        (Reply({}, 503, {"Retry-After": 1}), 10),
    ],
    ids=["echo", "firewall", "overloaded"],
)
def test_refusal_of_one_document_that_sounds_general_does_not_stop_the_run(
    provider, sweep, reply, failed
):
    provider.reply = lambda request, good: reply if "Note 7." in str(request.body) else None
    result = sweep("--concurrency", "1", expect=4).json
    assert (len(result["errors"]), result["classified"]) == (failed, DOCUMENTS - failed)


def test_model_that_refuses_everything_does_not_empty_the_plan(project, corpus, provider):
    flags = ("--base-url", BASE_URL, "--out", project.plan)
    project.run("sweep", corpus.target, "--model", "m", *flags, expect=0)
    provider.reply = always(refusal("Unbekanntes Modell"))
    project.run("sweep", corpus.target, "--model", "typo", *flags, expect=4)
    assert len(project.planned()) == DOCUMENTS


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("retry_after", [True, False])
def test_one_call_every_two_seconds_slows_the_run_and_fails_nothing(
    provider, sweep, clock, monkeypatch, retry_after, concurrency
):
    monkeypatch.setattr("tagctl.util.http.FIRST_WAIT_SECONDS", 0.3)
    admitted, paid_for = [-2], []

    def limit(request, good):
        if (left := admitted[-1] + 2 - clock.now) > 0:
            return Reply({}, 429, {"Retry-After": -(-left // 1)} if retry_after else {})
        paid_for.extend(documents_in(request))
        return admitted.append(clock.now)

    provider.reply = limit
    result = sweep("--batch-size", "2", "--retries", "0", "--concurrency", concurrency).json
    assert (result["applied"]["verified"], len(paid_for)) == (DOCUMENTS, DOCUMENTS)
    assert "limited the rate" in result["notes"][0]
    # With more, this clock runs on while requests travel, and an unlucky batch is halved.
    if concurrency == 1:
        assert len(admitted) == 1 + 50
        assert len(provider.requests) < 1.5 * 50
        assert clock.now < 1.5 * 50 * 2


@pytest.mark.parametrize(
    "reply",
    [
        Reply({}, 429, {"Retry-After": 55}),
        Reply({"error": "Rate limit exceeded"}, 400, {"Retry-After": 55}),
        Reply({}, 429, {"llm_provider-retry-after": 55}),
        Reply({}, 429, {"retry-after-ms": 55_000}),
        Reply([{"error": {"details": [{"retryDelay": "55s"}]}}], 429),
        refusal("Rate limit reached. Please try again in 0m55.0s.", 429),
        refusal("Please retry after 55 seconds.", 429),
        refusal(
            "Provider returned error", 200, code=429, metadata={"raw": '{"retryDelay": "55s"}'}
        ),
    ],
    ids=range(8),
)
def test_wait_is_honoured_wherever_the_server_puts_it(provider, sweep, clock, reply):
    provider.reply = lambda request, good: reply if clock.now < 55 else None
    assert sweep("--concurrency", "1", "--retries", "0").json["classified"] == DOCUMENTS
    assert len(provider.requests) == 1 + 10


def test_limit_for_each_minute_that_names_no_wait_is_outlasted(provider, sweep, clock, monkeypatch):
    monkeypatch.setattr("tagctl.util.http.FIRST_WAIT_SECONDS", 0.3)
    provider.reply = lambda request, good: Reply({}, 429) if clock.now < 60 else None
    assert sweep("--concurrency", "1").json["classified"] == DOCUMENTS


def test_requests_per_minute_spaces_the_calls_of_all_threads(provider, sweep, clock):
    assert sweep("--requests-per-minute", "12").json["classified"] == DOCUMENTS
    assert clock.now == pytest.approx(9 * 5, abs=0.1)


def test_budget_of_calls_is_used_whole_at_a_set_rate(provider, sweep):
    assert (
        sweep("--requests-per-minute", "12", "--max-calls", "3", expect=4).json["classified"] == 30
    )


def test_azure_gets_its_version_its_header_and_extra_fields(project, provider, sweep, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "azure-secret")
    (project.root / "tagctl.toml").write_text(
        '[classifier]\nheaders_env = {api-key = "AZURE_KEY"}\nheaders = {X-Title = "tagctl"}\n'
        "extra_body = {chat_template_kwargs = {enable_thinking = false}}\n"
    )
    url = "http://models.test/openai/deployments/mini?api-version=2024-10-21"
    assert "azure-secret" not in sweep("--show-prompt", url=url).out
    sweep(url=url)
    first = provider.requests[0]
    assert first.path == "/openai/deployments/mini/chat/completions"
    assert first.query == {"api-version": "2024-10-21"}
    assert (first.headers["api-key"], first.headers["x-title"]) == ("azure-secret", "tagctl")
    assert first.body["chat_template_kwargs"] == {"enable_thinking": False}


def test_any_other_query_is_refused_unquoted(provider, sweep):
    assert "hunter2" not in sweep(url=f"{BASE_URL}?key=hunter2", expect=2).err
    assert provider.requests == []
