"""What Hindsight derives from documents, and what a change of tags does to it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tagctl.policy.change import Change
from tagctl.policy.document import Document, Scopes, renamed_scopes


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    document: str | None
    tags: frozenset[str]
    consolidated: bool


@dataclass(frozen=True)
class Memory:
    facts: Sequence[Fact]
    observations: Sequence[frozenset[str]]
    """Each as the ids of the facts that it cites."""
    label_keys: frozenset[str] = frozenset()
    """Namespaces in which `entity_labels` tags facts. A write can add there, and never remove."""
    follows_scopes: bool = False
    """Whether the server spares the observations of a fact whose scopes stay the same."""
    default_scopes: Scopes | str | None = None
    facts_per_call: int | None = 8
    """None when the bank makes no observations."""

    def is_label(self, tag: str) -> bool:
        return ":" in tag and tag.partition(":")[0].lower() in self.label_keys


@dataclass(frozen=True)
class Rebuild:
    observations_deleted: int = 0
    facts_requeued: int = 0
    llm_calls_at_least: int = 0


def rebuild(
    memory: Memory, documents: Mapping[str, Document], changes: Mapping[str, Change]
) -> Rebuild:
    """A deleted observation requeues every fact that it cites, from any document."""
    scopes: dict[str, object] = {}
    moved: list[Fact] = []
    for fact in memory.facts:
        document, change = documents.get(fact.document or ""), changes.get(fact.document or "")
        spec = (document.scopes if document else None) or memory.default_scopes
        scopes[fact.id] = before = _resolved(spec, fact.tags)
        if document and change:
            labels = filter(memory.is_label, fact.tags)
            tags = frozenset((*change.applied_to(document.tags), *labels))
            scopes[fact.id] = _resolved(_spec_after(spec, change, document), tags)
            if scopes[fact.id] != before or not memory.follows_scopes:
                moved.append(fact)
    moved_ids = {fact.id for fact in moved}
    deleted = [cited for cited in memory.observations if not moved_ids.isdisjoint(cited)]
    requeued = {fact for cited in deleted for fact in cited if fact in scopes}
    # An older server leaves a document's consolidated facts be when no observation cites them.
    hit = {fact.document for fact in moved if fact.id in requeued}
    requeued |= {
        f.id for f in moved if memory.follows_scopes or f.document in hit or not f.consolidated
    }
    # Facts with different scopes never share a call.
    sizes = Counter(scopes[fact] for fact in requeued).values()
    per_call = memory.facts_per_call
    calls = sum(math.ceil(size / per_call) for size in sizes) if per_call else 0
    return Rebuild(len(deleted), len(requeued), calls)


def _spec_after(spec: Scopes | str | None, change: Change, live: Document) -> Scopes | str | None:
    if not isinstance(spec, tuple):
        return spec
    if change.scopes is not None:
        return change.scopes
    before, after = set(live.tags), set(change.applied_to(live.tags))
    # The server takes one tag out and one in for a rename, whatever was meant.
    if len(before - after) == len(after - before) == 1:
        return renamed_scopes(spec, {min(before - after): min(after - before)})
    return spec


def _resolved(spec: Scopes | str | None, tags: frozenset[str]) -> object:
    """Equal for two facts exactly when they are consolidated under the same tag sets."""
    if isinstance(spec, tuple):
        return frozenset(map(frozenset, spec))
    if spec == "shared":
        return frozenset([frozenset[str]()])
    return (spec, tags) if spec in ("per_tag", "all_combinations") else frozenset([tags])
