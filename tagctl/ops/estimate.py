"""`tagctl sweep --estimate`: what a sweep would cost. No model is called."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from tagctl.classify.meter import Usage, estimate_prompt, estimate_tokens
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.ops.deployment import Deployment
from tagctl.ops.prompts import prompts

# A reply of one short value for each namespace, and a quote of a dozen words.
_VALUE_TOKENS = 8
_QUOTE_TOKENS = 30


@dataclass(frozen=True)
class Estimate:
    model: str
    documents: int
    usage: Usage


def estimate(
    deployment: Deployment,
    target: str | None,
    settings: ClassifierSettings,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    allow_empty: bool = False,
) -> Estimate:
    """Retries, a model's thinking and what `local_first` would save are not counted."""
    usage, documents = Usage(price=settings.prices.get(settings.model)), 0
    for request in prompts(deployment, target, settings, namespaces, limit, allow_empty):
        count = len(json.loads(request["messages"][1]["content"])["documents"])
        documents += count
        if settings.model == BUILTIN_MODEL:
            continue
        result = request["response_format"]["json_schema"]["schema"]["properties"]["results"][
            "items"
        ]
        asked = len(result["properties"]["tags"]["properties"])
        each = estimate_tokens('{"id": "d1", "tags": {}}, ')
        each += asked * (_VALUE_TOKENS + _QUOTE_TOKENS * settings.explain)
        usage.calls += 1
        usage.prompt_tokens += estimate_prompt(request["messages"])
        usage.reply_tokens += count * each
    return Estimate(settings.model, documents, usage)
