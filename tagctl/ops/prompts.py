"""`sweep --show-prompt` and `--estimate`: what a sweep would ask. Nothing is sent or saved."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tagctl.classify.dialect import Dialect
from tagctl.classify.excerpt import excerpt
from tagctl.classify.meter import Usage, estimate_prompt, estimate_tokens
from tagctl.classify.prompt import Prompt, split_by_size
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.ops.agenda import Agenda, choose_namespaces
from tagctl.ops.commons import Allowance
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import open_session
from tagctl.targets import is_glob

# A reply of one short value for each namespace, and a quote of a dozen words.
_VALUE_TOKENS = 8
_QUOTE_TOKENS = 30


@dataclass(frozen=True)
class Call:
    prompt: Prompt
    texts: list[str]


@dataclass(frozen=True)
class Estimate:
    model: str
    documents: int
    usage: Usage


def calls(
    deployment: Deployment,
    target: str | None,
    settings: ClassifierSettings,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    allow_empty: bool = False,
) -> Iterator[Call]:
    chosen = choose_namespaces(deployment.registry, namespaces)
    askable, allowance = chosen or deployment.registry.classifiable, Allowance(limit)
    resolved = deployment.target_or_glob(target)
    for one in deployment.banks(resolved) if is_glob(resolved) else [resolved]:
        with open_session(deployment, one, lock=False) as session:
            session.models = dict.fromkeys(askable, settings.model)
            documents = session.documents(allow_empty or one is not resolved)
            agenda = Agenda(session, chosen, askable).draw_up(documents)
            work = agenda.workload(allowance.take(len(agenda)))
            prompt = Prompt(work.namespaces, settings.explain)
            for batch in work.batches(settings.batch_size):
                contents = (session.reader.content(job.ids[0]) for job in batch)
                most = settings.max_document_chars
                texts = list(
                    filter(None, (excerpt(c.text, most) for c in contents if c and c.text))
                )
                for part in split_by_size(texts, settings.max_batch_chars):
                    yield Call(prompt, [texts[position] for position in part])


def requests(planned: Iterable[Call], settings: ClassifierSettings) -> list[dict[str, Any]]:
    return [
        Dialect().request(
            settings.model,
            call.prompt.messages(call.texts),
            call.prompt.schema(len(call.texts)),
            settings.max_reply_tokens,
        )
        for call in planned
    ]


def estimate(planned: Iterable[Call], settings: ClassifierSettings) -> Estimate:
    """Retries, a model's thinking and what `local_first` would save are not counted."""
    usage, documents = Usage(price=settings.prices.get(settings.model)), 0
    for call in planned:
        documents += len(call.texts)
        if settings.model == BUILTIN_MODEL:
            continue
        each = estimate_tokens('{"id": "d1", "tags": {}}, ')
        each += len(call.prompt.namespaces) * (_VALUE_TOKENS + _QUOTE_TOKENS * settings.explain)
        usage.calls += 1
        usage.prompt_tokens += estimate_prompt(call.prompt.messages(call.texts))
        usage.reply_tokens += len(call.texts) * each
    return Estimate(settings.model, documents, usage)
