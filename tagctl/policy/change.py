"""One document's change: what it does, whether it is allowed, and whether it still applies."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from tagctl.errors import did_you_mean
from tagctl.policy.check import new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.registry.model import Registry


class Origin(StrEnum):
    """Why a tag is added or removed."""

    ALIAS = "alias"
    DEPRECATED = "deprecated"
    RULE = "rule"
    MODEL = "model"


@dataclass(frozen=True, slots=True)
class Change:
    id: str
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    why: Mapping[str, str] = field(default_factory=dict)
    # The document when the change was planned. A line that a person wrote may lack both.
    was: tuple[str, ...] | None = None
    content_hash: str | None = None

    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        """Other tags keep their order, and even their duplicates."""
        kept = [tag for tag in tags if tag not in self.remove]
        return (*kept, *(tag for tag in self.add if tag not in kept))

    def holds_in(self, tags: Collection[str]) -> bool:
        return all(tag in tags for tag in self.add) and not any(tag in tags for tag in self.remove)


def objection(registry: Registry, change: Change, tags: Collection[str] | None) -> str | None:
    """Why the registry forbids this change to a document with these tags, if it does."""
    if both := set(change.add) & set(change.remove):
        return f"{min(both)} is both added and removed."
    for tag in (*change.add, *change.remove):
        if registry.read(tag).external:
            return f"{tag} is in an external namespace, which tagctl never changes."
    for tag in change.add:
        reading = registry.read(tag)
        if reading.defect:
            hint = did_you_mean(reading.meaning, registry.listed_tags())
            return f'"{tag}" is not a current tag of the registry.{hint}'
        if change.why.get(tag) == Origin.MODEL and reading.namespace not in registry.classifiable:
            return f"{tag} is not a tag that a model may set."
    if tags is not None and (added := new_violations(registry, tags, change.applied_to(tags))):
        return f"the result would break the registry: {explain(registry, added[0])}."
    return None


def staleness(registry: Registry, change: Change, live: Document) -> str | None:
    """How the document has moved since planning, if in a way that matters to this change."""
    if change.content_hash not in (None, live.content_hash):
        return "its text has changed since the plan was made"
    if change.was is not None:
        touched = {_slot(registry, tag) for tag in (*change.add, *change.remove)}
        moved = {_slot(registry, tag) for tag in set(change.was) ^ set(live.tags)}
        if clash := touched & moved:
            return f"its {min(clash)} tags have changed since the plan was made"
    return objection(registry, change, live.tags)


def _slot(registry: Registry, tag: str) -> str:
    namespace = registry.read(tag).namespace
    return namespace.name if namespace else tag.partition(":")[0]
