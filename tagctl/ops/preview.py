"""`sweep --show-prompt` and `--estimate`: what a sweep would ask. Nothing is sent or saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tagctl.classify.dialect import Dialect
from tagctl.classify.excerpt import excerpt
from tagctl.classify.meter import Usage, estimate_prompt, estimate_tokens
from tagctl.classify.prompt import Prompt, split_by_size
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.ops.agenda import Agenda, Workload, choose_namespaces
from tagctl.ops.banks import Figures, Summed, across
from tagctl.ops.commons import Allowance
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import Session, open_session
from tagctl.targets import Target, is_glob

# A reply of one short value for each namespace, and a quote of a dozen words.
_VALUE_TOKENS = 8
_QUOTE_TOKENS = 30


@dataclass(frozen=True)
class Call:
    prompt: Prompt
    texts: list[str]


@dataclass
class Preview(Summed):
    model: str
    usage: Usage
    """Retries, a model's thinking and what `local_first` would save are not counted."""
    listed: int = 0
    documents: int = 0
    """Those that would be sent."""
    requests: list[dict[str, Any]] = field(default_factory=list)

    def absorb(self, _: str, part: "Preview") -> Figures:
        self.add_counts(part, ("listed", "documents"))
        self.requests += part.requests
        self.usage.calls += part.usage.calls
        self.usage.prompt_tokens += part.usage.prompt_tokens
        self.usage.reply_tokens += part.usage.reply_tokens
        return {"documents": part.listed, "to_classify": part.documents, "calls": part.usage.calls}


def preview(
    deployment: Deployment,
    target: str | None,
    settings: ClassifierSettings,
    *,
    with_requests: bool,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    allow_empty: bool = False,
) -> Preview:
    chosen = choose_namespaces(deployment.registry, namespaces)
    askable, allowance = chosen or deployment.registry.classifiable, Allowance(limit)
    resolved = deployment.target_or_glob(target)

    def blank() -> Preview:
        return Preview(settings.model, Usage(price=settings.prices.get(settings.model)))

    def work(one: Target) -> Preview:
        result = blank()
        with open_session(deployment, one, lock=False) as session:
            session.models = dict.fromkeys(askable, settings.model)
            documents = session.documents(allow_empty or one is not resolved)
            agenda = Agenda(session, chosen, askable).draw_up(documents)
            result.listed = agenda.considered
            for call in _calls(session, agenda.workload(allowance.take(len(agenda))), settings):
                _count(call, settings, result)
                result.requests += [_request(call, settings)] if with_requests else []
        return result

    if not is_glob(resolved):
        return work(resolved)
    whole = blank()
    across(deployment.banks(resolved), work, whole.absorb, whole, at_once=1)
    whole.require_documents(resolved, allow_empty)
    return whole


def _calls(session: Session, work: Workload, settings: ClassifierSettings) -> Iterator[Call]:
    prompt, most = Prompt(work.namespaces, settings.explain), settings.max_document_chars
    for batch in work.batches(settings.batch_size):
        contents = (session.reader.content(job.ids[0]) for job in batch)
        texts = list(filter(None, (excerpt(c.text, most) for c in contents if c and c.text)))
        for part in split_by_size(texts, settings.max_batch_chars):
            yield Call(prompt, [texts[position] for position in part])


def _request(call: Call, settings: ClassifierSettings) -> dict[str, Any]:
    messages, schema = call.prompt.messages(call.texts), call.prompt.schema(len(call.texts))
    return Dialect().request(settings.model, messages, schema, settings.max_reply_tokens)


def _count(call: Call, settings: ClassifierSettings, result: Preview) -> None:
    result.documents += len(call.texts)
    if settings.model == BUILTIN_MODEL:
        return
    each = estimate_tokens('{"id": "d1", "tags": {}}, ')
    each += len(call.prompt.namespaces) * (_VALUE_TOKENS + _QUOTE_TOKENS * settings.explain)
    result.usage.calls += 1
    result.usage.prompt_tokens += estimate_prompt(call.prompt.messages(call.texts))
    result.usage.reply_tokens += len(call.texts) * each
