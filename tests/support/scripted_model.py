"""An OpenAI-compatible endpoint that knows the right answers, and the ways real ones fail."""

import json
import re

from tests.support.loopback import DROP, Loopback, Reply

# For tests that count calls: with no target for precision, a sweep does not test the model first.
UNTESTED = ("--precision", "0")


def completion(content, finish="stop", usage=None, **message):
    content = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return Reply({"choices": [choice], "usage": usage})


def refusal(message, status=400, **details):
    return Reply({"error": {"message": message, **details}}, status)


def documents_in(request):
    return json.loads(request.body["messages"][-1]["content"])["documents"]


def namespaces_in(request):
    return re.findall(r"^Namespace (\S+)", request.body["messages"][0]["content"], re.MULTILINE)


def check_word_in(prompt):
    return re.match(r"Check word: (\w+)\n", prompt)[1]


def streamed(good, finish="stop", usage=None):
    """The answer as server-sent events, a few characters in each."""
    deltas = [{"content": piece} for piece in re.findall(".{1,7}", json.dumps(good))]
    events = [{"choices": [{"delta": delta}]} for delta in [{"role": "assistant"}, *deltas]]
    events += [{"choices": [{"delta": {}, "finish_reason": finish}]}, {"usage": usage}]
    lines = [": keep-alive", *(f"data: {json.dumps(each)}" for each in events), "data: [DONE]"]
    return Reply("\r\n\r\n".join(lines), headers={"Content-Type": "text/event-stream"})


def with_values(good, values):
    results = [{**each, "tags": dict.fromkeys(each["tags"], values)} for each in good["results"]]
    return {**good, "results": results}


def _renumbered(good):
    results = [{**each, "id": f"d{at}"} for at, each in enumerate(good["results"])]
    return {**good, "results": results}


def _empty(good):
    """A well-formed answer that would stamp `unclassified` on everything if it were believed."""
    return with_values(good, [])


# Each takes the right answer and returns what a server has been seen to send in its place.
FAULTS = {
    "cut by max_tokens": lambda good: completion(json.dumps(good)[:30], "length"),
    "whole JSON, but cut": lambda good: completion(_empty(good), "length"),
    "content filter": lambda good: completion(_empty(good), "content_filter"),
    "refusal": lambda good: completion(None, refusal="I cannot help with that."),
    "empty reply": lambda good: completion(""),
    "prose": lambda good: completion("These are mostly about storage, decision, global."),
    "trailing prose": lambda good: completion(f"{json.dumps(_empty(good))}\nHope this helps!"),
    "unclosed think": lambda good: completion(f"<think>Draft: {json.dumps(_empty(good))}"),
    "only a think block": lambda good: completion(f"<think>{json.dumps(_empty(good))}</think>"),
    "bare array": lambda good: completion(_empty(good)["results"]),
    "no results": lambda good: completion({**good, "results": []}),
    "no namespaces": lambda good: completion({**good, "results": [{"id": "d1", "tags": {}}]}),
    "repeated ids": lambda good: completion({**good, "results": _empty(good)["results"] * 2}),
    "renumbered ids": lambda good: completion(_renumbered(good)),
    "explained value": lambda good: completion(with_values(good, ["decision (because it is)"])),
    "joined values": lambda good: completion(with_values(good, ["a|b|c"])),
    "unclassified as a value": lambda good: completion(with_values(good, ["unclassified"])),
    "null values": lambda good: completion(with_values(good, None)),
    "prompt silently cut": lambda good: completion({**_empty(good), "check": "tags"}),
    "stream cut by max_tokens": lambda good: streamed(_empty(good), "length"),
    "200 with no choices": lambda good: Reply({"choices": []}),
    "200 with an error": lambda good: refusal("Provider returned error", 200, code=502),
    "429 inside the choice": lambda good: Reply({"choices": [{"error": {"code": 429}}]}),
    "200 with a web page": lambda good: Reply("<html>Welcome</html>"),
    "context overflow": lambda good: refusal("request exceeds the available context size"),
    "429": lambda good: Reply({"error": "slow down"}, 429, {"Retry-After": "0.01"}),
    "500": lambda good: refusal("internal error", 500),
    "502 from a proxy": lambda good: Reply("<html>Bad gateway</html>", 502),
    "dropped connection": lambda good: DROP,
}


def right_answer(request, tags_for):
    names, results = namespaces_in(request), []
    for document in documents_in(request):
        pairs = [tag.split(":", 1) for tag in tags_for(document["text"])]
        tags = {name: [v.rstrip("?") for owner, v in pairs if owner == name] for name in names}
        unsure = [owner for owner, value in pairs if owner in names and value.endswith("?")]
        results.append({"id": document["id"], "tags": tags, "unsure": unsure})
    return {"check": check_word_in(request.body["messages"][0]["content"]), "results": results}


class ScriptedModel(Loopback):
    """`tags_for(text)` gives the true tags. `bend(request, good)` may return another reply."""

    def __init__(self, tags_for):
        super().__init__()
        self.tags_for = tags_for
        self.bend = lambda request, good: None
        self.flags = ("--model", "scripted", "--base-url", f"{self.url}/v1")

    def answer(self, request):
        if request.path != "/v1/chat/completions":
            return Reply("404 page not found", 404)
        good = right_answer(request, self.tags_for)
        return self.bend(request, good) or completion(good)

    def texts(self):
        return [each["text"] for request in self.requests for each in documents_in(request)]


def tags_in_brackets(text):
    """Test documents carry their answers: "A note [scope:global]". A guess is "[scope:global?]"."""
    return re.findall(r"\[(\S+:\S+)\]", text)
