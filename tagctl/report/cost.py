"""What a model was sent and cost, or would be: usage, `--estimate` and `--show-prompt`."""

import json

from tagctl.classify.interface import Usage
from tagctl.ops.preview import PreviewResult
from tagctl.report import banks, findings
from tagctl.report.terminal import Terminal, plural


def usage_in_words(usage: Usage) -> str:
    """The calls, tokens and cost, as a phrase."""
    cost = "no price is set" if usage.cost is None else f"cost {usage.cost:,.4f}"
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.reply_tokens:,} reply tokens"
    return f"{plural(usage.calls, 'call')}, {tokens}, {cost}"


def model_in_words(model: str, server: str | None) -> str:
    """A classifier's name, with the server that is sent its texts."""
    return f"{model} at {server}" if server else model


def print_estimate(out: Terminal, result: PreviewResult) -> None:
    """Print what a sweep would cost."""
    model = model_in_words(result.model, result.usage.server)
    out.line(f"{plural(result.documents)} to classify with {model}. Nothing was sent.")
    if result.test_documents:
        out.line(f"A test of the model adds {plural(result.test_documents)}.")
    if result.usage.calls:
        out.line(f"Before any retry, about {usage_in_words(result.usage)}.")
    banks.print_table(out, result, ["to_classify", "calls"])
    findings.print_grouped(out, result.warnings)


def print_prompts(out: Terminal, result: PreviewResult) -> None:
    """Print the requests that a sweep would send, with the shared system message once."""
    requests = result.requests
    for number, request in enumerate(requests, start=1):
        system, user = request["messages"]
        if number == 1:
            out.line(("System message, the same in every request", "bold"))
            for line in system["content"].split("\n"):
                out.line(line)
            out.heading("Other fields of the first request")
            fields = {key: value for key, value in request.items() if key != "messages"}
            out.line(json.dumps(fields, ensure_ascii=False))
        out.heading(f"User message {number} of {len(requests)}")
        out.line(user["content"])
    where = f" to {result.usage.server}" if result.usage.server else ""
    out.heading(f"{plural(len(requests), 'request')} to make{where}. Nothing was sent.")
    findings.print_grouped(out, result.warnings)
