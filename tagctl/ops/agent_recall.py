"""The MCP tool `recall`: a recall by tags that loses no undecided memory, and leaks none."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagctl.bank.filters import hidden_tags
from tagctl.bank.memory import Recalled
from tagctl.bank.recall_tests import filter_for
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.engine.privacy.globs import PrivacyGlobs
from tagctl.engine.privacy.screen import open_screen
from tagctl.engine.recall import Recaller
from tagctl.engine.session import open_store
from tagctl.errors import InputError
from tagctl.policy.typed_tags import current_tag


@dataclass(frozen=True)
class AgentRecall:
    """The memories that an agent may read, and how many before the last of them were private."""

    results: list[Recalled]
    tags: list[str]
    private: int


def agent_recall(
    deployment: Deployment,
    target: str,
    query: str,
    tags: Sequence[str],
    pinned: str | None,
    limit: int,
) -> AgentRecall:
    """Recall with the agent's tags, which can only narrow the filter that the operator pinned."""
    if not any(map(str.isalnum, query)):
        raise InputError("the query has no word in it.")
    registry, resolved = deployment.registry, deployment.target(target)
    wanted = list(dict.fromkeys(current_tag(registry, tag, "tags") for tag in tags))
    filters = [filter_for(pinned, deployment.config.recall)] if pinned else []
    if wanted:
        filters.append(RecallFilter(tags=wanted, match="or_none"))
    if hidden := hidden_tags(registry):
        filters.append(RecallFilter(exclude=sorted(hidden)))
    globs = PrivacyGlobs(deployment.config.privacy, registry, resolved)
    results: list[Recalled] = []
    private = 0
    with open_screen(deployment, {"": resolved}) as screen, open_store(resolved) as reader:
        for each in Recaller(registry, reader, resolved).results(query, *filters):
            if len(results) == limit:
                break
            if any(registry.read(tag).canonical in hidden for tag in each.tags):
                continue  # In a spelling that the filter could not list.
            # An observation with no known source may be from a private document.
            is_private = bool(screen) and not each.documents
            is_private = is_private or any(map(globs.covering_tag, each.tags))
            if is_private or any(screen.hides("", id) for id in each.documents):
                private += 1
            else:
                results.append(each)
    return AgentRecall(results, wanted, private)
