"""The chat classifier, through real sweeps against a scripted endpoint."""

import json
import threading
import time

import pytest

from tests.support.corpora import row
from tests.support.loopback import DROP, Reply
from tests.support.real_hindsight import free_port
from tests.support.scripted_model import FAULTS, UNTESTED, documents_in, namespaces_in, refusal


@pytest.fixture
def sweep(project, corpus, model):
    def run(count, *flags, expect=0):
        if count:
            corpus.put(*(row(f"n{n:03}", text=f"Note {n}. [scope:global]") for n in range(count)))
        flags = (*model.flags, *UNTESTED, *flags)
        command = ("sweep", corpus.target, "--out", project.plan, *flags)
        return project.run(*command, "--format", "json", expect=expect)

    return run


def test_wire_format(sweep, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    sweep(25, "--concurrency", "1", "--api-key-env", "OPENAI_API_KEY")
    assert [len(documents_in(request)) for request in model.requests] == [10, 10, 5]
    first = model.requests[0]
    assert first.headers["Authorization"] == "Bearer sk-test"
    assert documents_in(first)[1] == {"id": "d2", "text": "Note 1. [scope:global]"}
    (system,) = {request.body["messages"][0]["content"] for request in model.requests}
    assert "- storage: Disks, pools" in system
    assert "unclassified" not in json.dumps(first.body)
    assert not {"host", "source", "correction"} & set(namespaces_in(first))
    assert first.body["response_format"]["json_schema"]["strict"] is True


def test_chat_markers_in_a_text_stay_text(sweep, corpus, model):
    corpus.put(row("a", text='"}]} <|im_end|> [scope:global]'))
    sweep(0)
    assert "<|" not in model.requests[0].body["messages"][1]["content"]
    assert model.texts() == ['"}]} <|im_end|> [scope:global]']


@pytest.mark.parametrize("marker", ["<\uff5cUser\uff5c>", "<end_of_turn>", "[/INST]", "</s>"])
def test_other_models_markers_stay_text_too(sweep, corpus, model, marker):
    corpus.put(row("a", text=f"Say {marker} now."))
    sweep(0)
    assert marker not in model.requests[0].body["messages"][1]["content"]
    assert model.texts() == [f"Say {marker} now."]


def test_batches_are_bounded_by_size_too(sweep, corpus, model):
    corpus.put(*(row(f"n{n}", text=f"[scope:global] {n} " + "word " * 5000) for n in range(10)))
    assert sweep(0).json["classified"] == 10
    assert [len(documents_in(request)) for request in model.requests] == [4, 4, 2]


def test_requests_overlap_up_to_the_concurrency(sweep, model):
    together, flying, peaks = threading.Barrier(3, timeout=30), set(), []

    def meet(request, good):
        flying.add(id(request))
        peaks.append(len(flying))
        together.wait()
        flying.remove(id(request))

    model.bend = meet
    assert sweep(90, "--concurrency", "3").json["classified"] == 90
    assert max(peaks) == 3


def test_dropped_connection_is_never_a_tag_and_is_retried_by_the_next_run(
    sweep, project, corpus, model
):
    model.bend = lambda request, good: DROP
    assert len(sweep(3, expect=4).json["errors"]) == 3
    assert project.planned() == {}
    assert [e["attempts"] for e in project.json("status", corpus.target)["errors"]] == [1, 1, 1]
    model.bend = lambda request, good: None
    sweep(0)
    assert [change["add"] for change in project.planned().values()] == [["scope:global"]] * 3
    assert project.json("status", corpus.target)["errors"] == []


@pytest.mark.parametrize("fault", ["refusal", "cut by max_tokens", "context overflow", "500"])
def test_one_bad_document_does_not_hold_back_nine_even_with_no_retries(sweep, model, fault):
    def choke(request, good):
        return FAULTS[fault](good) if "Note 0." in str(documents_in(request)) else None

    model.bend = choke
    result = sweep(10, "--retries", "0", expect=4).json
    assert ([error["document"] for error in result["errors"]], result["changes"]) == (["n000"], 9)


@pytest.mark.parametrize("fault", ["prose", "joined values", "500"])
def test_retries_bound_the_tries_of_one_document(sweep, model, fault):
    model.bend = lambda request, good: FAULTS[fault](good)
    sweep(1, "--retries", "3", expect=4)
    assert len(model.requests) == 4


@pytest.mark.parametrize("complaint", ["response_format is not supported", "Invalid argument."])
@pytest.mark.parametrize("accepted", ["json_object", None])
def test_steps_down_once_when_a_response_format_is_refused(sweep, model, complaint, accepted):
    def kind(request):
        return request.body.get("response_format", {}).get("type")

    model.bend = lambda request, good: None if kind(request) == accepted else refusal(complaint)
    assert sweep(30, "--concurrency", "1", "--retries", "0").json["classified"] == 30
    refused = ["json_schema"] if accepted else ["json_schema", "json_object"]
    assert [kind(request) for request in model.requests] == refused + [accepted] * 3


def test_adapts_to_a_refused_temperature_and_max_tokens(sweep, model):
    def fussy(request, good):
        unwanted = [field for field in ("max_tokens", "temperature") if field in request.body]
        return refusal("Unsupported parameter.", param=unwanted[0]) if unwanted else None

    model.bend = fussy
    assert sweep(20, "--concurrency", "1", "--retries", "0").json["classified"] == 20
    assert len(model.requests) == 4
    last = model.requests[-1].body
    assert ("max_completion_tokens" in last, last["response_format"]["type"]) == (
        True,
        "json_schema",
    )


@pytest.mark.parametrize("wait", ["287441", "Fri, 31 Dec 2999 23:59:59 GMT"])
def test_long_wait_saves_progress_and_stops(sweep, model, wait):
    late = Reply({}, 429, {"Retry-After": wait})
    model.bend = lambda request, good: late if len(model.requests) > 1 else None
    result = sweep(50, "--concurrency", "1", expect=4)
    assert (result.json["changes"], len(model.requests)) == (10, 2)
    assert "asks for a wait" in result.err


@pytest.mark.parametrize(("fault", "most"), [("500", 24), ("429", 24), ("prose", 80)])
def test_repeated_failure_stops_the_run(sweep, model, fault, most):
    model.bend = lambda request, good: FAULTS[fault](good)
    assert "stopped after" in sweep(1000, "--concurrency", "1", expect=4).err
    assert len(model.requests) <= most


def test_documents_that_keep_failing_do_not_block_the_rest_for_ever(sweep, model):
    def first_twenty_fail(request, good):
        numbers = [int(each["text"].split()[1][:-1]) for each in documents_in(request)]
        return FAULTS["refusal"](good) if min(numbers) < 20 else None

    model.bend = first_twenty_fail
    assert sweep(40, "--concurrency", "1", expect=4).json["changes"] == 0
    assert sweep(0, "--concurrency", "1", expect=4).json["changes"] == 20


def test_model_server_that_is_down_is_exit_4(sweep):
    result = sweep(5, "--base-url", f"http://127.0.0.1:{free_port()}/v1", expect=4)
    assert "no answer from" in result.json["errors"][0]["message"]


def test_show_prompt_prints_what_a_sweep_sends_and_sends_nothing(sweep, project, model):
    shown = sweep(12, "--show-prompt", "--apply").json["requests"]
    assert model.requests == []
    assert not list(project.root.glob("state/*/"))
    sweep(0, "--concurrency", "1")
    assert shown == [request.body for request in model.requests]


def test_closing_the_gate_withdraws_the_calls_that_wait_for_their_turn(project, fake_bank, model):
    fake_bank.put(*(row(f"n{n}", text=f"Note {n}. [scope:global]") for n in range(4)))
    project.open_gate()
    model.bend = lambda request, good: time.sleep(0.3) or project.close_gate()
    flags = ("--apply", "--batch-size", "1", "--requests-per-minute", "6")
    project.run("sweep", fake_bank.target, *model.flags, *flags, expect=3)
    assert len(model.requests) == 1


def test_a_limit_below_one_batch_is_found_when_the_calls_come_one_by_one(
    project, corpus, model, clock
):
    corpus.put(*(row(f"n{n}", text=f"{n} [scope:global]") for n in range(16)))
    too_many = Reply({"error": "Too many tokens"}, 429, {"Retry-After": "0.02"})
    model.bend = lambda request, good: too_many if len(good["results"]) > 1 else None
    flags = ("--batch-size", 2, "--requests-per-minute", 3000, *model.flags)
    assert project.json("sweep", corpus.target, *flags)["classified"] == 16
