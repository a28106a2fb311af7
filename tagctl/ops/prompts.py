"""`tagctl sweep --show-prompt`: the requests that a sweep would make. Nothing is sent or saved."""

from collections.abc import Sequence
from typing import Any

from tagctl.classify.dialect import Dialect
from tagctl.classify.excerpt import excerpt
from tagctl.classify.prompt import Prompt, split_by_size
from tagctl.config import ClassifierSettings
from tagctl.ops.agenda import asked_in, choose_namespaces, draw_up
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import open_session


def prompts(
    deployment: Deployment,
    target: str | None,
    settings: ClassifierSettings,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    allow_empty: bool = False,
) -> list[dict[str, Any]]:
    registry = deployment.registry
    chosen = choose_namespaces(registry, namespaces)
    askable = chosen or registry.classifiable
    requests = []
    with open_session(deployment, deployment.target(target), lock=False) as session:
        session.models = dict.fromkeys(askable, settings.model)
        documents = session.documents(allow_empty)
        batches = draw_up(session, documents, chosen, askable).batches(settings.batch_size, limit)
        prompt = Prompt(asked_in(registry, batches), settings.explain)
        for batch in batches:
            contents = (session.reader.content(job.documents[0].id) for job in batch)
            excerpts = (
                excerpt(c.text, settings.max_document_chars) for c in contents if c and c.text
            )
            texts = list(filter(None, excerpts))
            for part in split_by_size(texts, settings.max_batch_chars):
                messages = prompt.messages([texts[position] for position in part])
                schema, most = prompt.schema(len(part)), settings.max_reply_tokens
                requests.append(Dialect().request(settings.model, messages, schema, most))
    return requests
