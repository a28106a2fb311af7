"""What a plan will do beyond its tags: to recall, to observations, and to what filters by tag."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tagctl.config import RecallFilter
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.policy.memory import Memory, Rebuild, rebuild


@dataclass(frozen=True)
class Snapshot:
    documents: Mapping[str, Document]
    dependants: Sequence[Document] = ()
    memory: Memory | None = None
    caution: str | None = None


@dataclass(frozen=True)
class Dependant:
    kind: str
    name: str
    tag: str
    carried: bool
    """Whether the plan moves it off the tag."""


@dataclass(frozen=True)
class RecallShift:
    name: str
    tags: list[str]
    match: str
    before: int
    gained: list[str]
    lost: list[str]


@dataclass(frozen=True)
class Impact:
    first_tagged: int
    tag_sets_before: int
    tag_sets_after: int
    rebuild: Rebuild | None
    """None for a store that derives nothing from its documents."""
    dependants: list[Dependant]
    recall: list[RecallShift]
    irreversible: dict[str, list[str]] = field(default_factory=dict)
    """Documents by namespace, where facts will keep a tag for good."""


def assess(
    snapshot: Snapshot, plan: Sequence[Change], filters: Mapping[str, RecallFilter]
) -> Impact:
    """Changes that are already there, or whose document is gone, cost nothing."""
    documents, memory = snapshot.documents, snapshot.memory
    due = {
        change.id: change
        for change in plan
        if change.kind == "document"
        and change.id in documents
        and not change.holds_in(documents[change.id].tags)
    }
    before = {id: frozenset(document.tags) for id, document in documents.items()}
    after = before | {id: frozenset(change.applied_to(before[id])) for id, change in due.items()}
    irreversible: dict[str, list[str]] = {}
    for id in due:
        labels = filter(memory.is_label, before[id] ^ after[id]) if memory else ()
        for name in {tag.partition(":")[0] for tag in labels}:
            irreversible.setdefault(name, []).append(id)
    removed = {tag for id in due for tag in before[id] - after[id]}
    removed.update(tag for change in plan if change.kind != "document" for tag in change.remove)
    return Impact(
        first_tagged=sum(not before[id] for id in due),
        tag_sets_before=len(set(before.values())),
        tag_sets_after=len(set(after.values())),
        rebuild=rebuild(memory, documents, due) if memory else None,
        dependants=list(_dependants(snapshot, {change.key: change for change in plan}, removed)),
        recall=[_shift(name, each, before, after) for name, each in filters.items()],
        irreversible=irreversible,
    )


def recalls(recall: RecallFilter, tags: Collection[str]) -> bool:
    """Hindsight's `tags_match`. The modes that are not strict let an untagged document through."""
    if recall.match == "exact":
        return set(tags) == set(recall.tags)
    if not tags:
        return not recall.match.endswith("_strict")
    return (any if recall.match.startswith("any") else all)(tag in tags for tag in recall.tags)


def _shift(
    name: str,
    recall: RecallFilter,
    before: Mapping[str, frozenset[str]],
    after: Mapping[str, frozenset[str]],
) -> RecallShift:
    was, will = (
        {id for id, tags in side.items() if recalls(recall, tags)} for side in (before, after)
    )
    return RecallShift(
        name, recall.tags, recall.match, len(was), sorted(will - was), sorted(was - will)
    )


def _dependants(
    snapshot: Snapshot, plan: Mapping[Key, Change], removed: set[str]
) -> Iterator[Dependant]:
    for each in snapshot.dependants:
        left = plan[each.key].applied_to(each.tags) if each.key in plan else each.tags
        for tag in sorted(removed.intersection(each.tags)):
            yield Dependant(each.kind, each.name or each.id, tag, tag not in left)
    for document in snapshot.documents.values():
        change = plan.get(document.key)
        for tag in sorted(removed & {tag for scope in document.explicit_scopes for tag in scope}):
            carried = change is not None and tag in change.renames
            yield Dependant("observation_scope", document.id, tag, carried)
