"""What Hindsight derives from documents, and what a change of tags does to it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tagctl.bank.labels import is_in
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Scopes, renamed_scopes
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that the server extracted from a document."""

    id: str
    document: str | None
    tags: frozenset[str]
    consolidated: bool
    labels: frozenset[str] = frozenset()
    """Those of its tags that the server's model chose for it."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What the server consolidated from the facts that it cites."""

    tags: frozenset[str]
    cites: frozenset[str]


@dataclass(frozen=True)
class Memory:
    """A bank's facts and observations, with the settings that decide what a write does to them."""

    facts: Sequence[Fact]
    observations: Sequence[Observation]
    label_keys: frozenset[str] = frozenset()
    """Namespaces in which `entity_labels` tags facts. A write can add there, and never remove."""
    follows_scopes: bool = False
    """Whether the server spares the observations of a fact whose scopes stay the same."""
    default_scopes: Scopes | str | None = None
    facts_per_call: int | None = 8
    """None when the bank makes no observations."""

    def is_label(self, tag: str) -> bool:
        """Whether `entity_labels` puts tags of this namespace on facts."""
        return is_in(self.label_keys, tag)


@dataclass(frozen=True)
class Rebuild:
    """The work that a change of tags gives the server."""

    observations_deleted: int = 0
    facts_requeued: int = 0
    llm_calls_at_least: int = 0


def rebuild(
    memory: Memory, documents: Mapping[str, Document], changes: Mapping[str, Change]
) -> Rebuild:
    """Predict the work. A deleted observation requeues every fact it cites, from any document."""
    scopes: dict[str, object] = {}
    moved: list[Fact] = []
    observed = {(fact, each.tags) for each in memory.observations for fact in each.cites}
    for fact in memory.facts:
        document, change = documents.get(fact.document or ""), changes.get(fact.document or "")
        # The bank's default is stamped on facts as they are extracted, and no route shows it.
        # An observation under the fact's own tags shows that this one did not get it.
        default = None if (fact.id, fact.tags) in observed else memory.default_scopes
        spec = (document.scopes if document else None) or default
        scopes[fact.id] = before = _resolved(spec, fact.tags)
        if document and change:
            labels = filter(memory.is_label, fact.tags)
            tags = frozenset((*change.applied_to(document.tags), *labels))
            scopes[fact.id] = _resolved(_spec_after(spec, change, document), tags)
            if scopes[fact.id] != before or not memory.follows_scopes:
                moved.append(fact)
    moved_ids = {fact.id for fact in moved}
    deleted = [each.cites for each in memory.observations if not moved_ids.isdisjoint(each.cites)]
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


def keeps_scopes(change: Change, document: Document) -> bool:
    """Whether a document's facts are consolidated under the same tag sets after a change."""
    before = _resolved(document.scopes, frozenset(document.tags))
    tags = frozenset(change.applied_to(document.tags))
    return before == _resolved(_spec_after(document.scopes, change, document), tags)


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
        found = (frozenset(t for entry in scope for t in _matches(entry, tags)) for scope in spec)
        kept = (each for each, scope in zip(found, spec, strict=True) if each or not scope)
        return frozenset(kept) or frozenset([tags])
    if spec == "shared":
        return frozenset([frozenset[str]()])
    return (spec, tags) if spec in ("per_tag", "all_combinations") else frozenset([tags])


def _matches(entry: str, tags: frozenset[str]) -> list[str]:
    """In a scope, a glob stands for those of the fact's own tags that match it."""
    return [tag for tag in tags if glob_matches(entry, tag)] if "*" in entry else [entry]
