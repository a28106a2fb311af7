"""What a plan will do beyond its tags: to recall, to observations, and to what filters by tag."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from operator import add

from tagctl.bank.memory import Memory, Rebuild, rebuild
from tagctl.config import RecallFilter
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key

Planned = Iterable[tuple[Document, Change | None]]


@dataclass(frozen=True)
class Snapshot:
    """What a store holds besides its documents."""

    dependants: Sequence[Document] = ()
    memory: Memory | None = None
    caution: str | None = None


@dataclass(frozen=True)
class Dependant:
    """Something in a bank that names a tag which the plan removes."""

    kind: str
    name: str
    tag: str
    carried: bool
    """Whether the plan moves it off the tag."""


@dataclass
class RecallShift:
    """The documents that one recall filter would gain and lose."""

    name: str
    tags: list[str]
    match: str
    before: int = 0
    gained: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


@dataclass
class Impact:
    """What a plan's changes would do besides change tags."""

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
    snapshot: Snapshot,
    documents: Iterable[Document],
    change_to: Callable[[Key], Change | None],
    filters: Mapping[str, RecallFilter],
) -> Impact:
    """Work out a plan's impact in one pass. A change that is not due costs nothing."""
    tally = _Tally(snapshot.memory, filters)
    for document in documents:
        tally.see(document, change_to(document.key))
    memory, removed = snapshot.memory, tally.removed
    planned = [(each, change_to(each.key)) for each in snapshot.dependants]
    removed.update(tag for _, change in planned if change for tag in change.remove)
    return Impact(
        first_tagged=tally.first_tagged,
        tag_sets_before=len(tally.sets_before),
        tag_sets_after=len(tally.sets_after),
        rebuild=rebuild(memory, tally.documents, tally.due) if memory else None,
        dependants=[
            *_dependants(planned, removed),
            *_scopes(tally.scoped, removed),
            *_settings(memory, removed),
        ],
        recall=[_in_order(shift) for shift in tally.recall],
        irreversible=tally.irreversible,
    )


def sum_impacts(whole: Impact | None, bank: str, part: Impact) -> Impact:
    """Add one bank's impact to `whole`, in place. Tag sets add up, as banks consolidate apart."""

    def named(ids: Iterable[str]) -> list[str]:
        return [f"{bank}: {id}" for id in ids]

    empty = [RecallShift(each.name, each.tags, each.match) for each in part.recall]
    whole = whole or Impact(0, 0, 0, Rebuild(), [], empty)
    whole.first_tagged += part.first_tagged
    whole.tag_sets_before += part.tag_sets_before
    whole.tag_sets_after += part.tag_sets_after
    if whole.rebuild and part.rebuild:
        whole.rebuild = Rebuild(*map(add, astuple(whole.rebuild), astuple(part.rebuild)))
    whole.dependants += [replace(each, name=f"{bank}: {each.name}") for each in part.dependants]
    for total, shift in zip(whole.recall, part.recall, strict=True):
        total.before += shift.before
        total.gained += named(shift.gained)
        total.lost += named(shift.lost)
    for name, ids in part.irreversible.items():
        whole.irreversible.setdefault(name, []).extend(named(ids))
    return whole


def recalls(recall: RecallFilter, tags: Collection[str]) -> bool:
    """Whether a filter finds these tags. Modes that are not strict find untagged documents."""
    if recall.match == "exact":
        return set(tags) == set(recall.tags)
    if not tags:
        return not recall.match.endswith("_strict")
    return (any if recall.match.startswith("any") else all)(tag in tags for tag in recall.tags)


class _Tally:
    def __init__(self, memory: Memory | None, filters: Mapping[str, RecallFilter]) -> None:
        self._memory = memory
        self._filters = list(filters.values())
        self.recall = [RecallShift(name, each.tags, each.match) for name, each in filters.items()]
        self.first_tagged = 0
        self.sets_before: set[int] = set()
        self.sets_after: set[int] = set()
        self.removed: set[str] = set()
        self.irreversible: dict[str, list[str]] = {}
        self.scoped: list[tuple[Document, Change | None]] = []
        # Kept only beside a bank's facts, which outnumber them.
        self.documents: dict[str, Document] = {}
        self.due: dict[str, Change] = {}

    def see(self, document: Document, change: Change | None) -> None:
        before = after = frozenset(document.tags)
        if change and not change.holds_in(document.tags):
            after = frozenset(change.applied_to(before))
            self.first_tagged += not before
            self.removed |= before - after
            if self._memory:
                self.due[document.id] = change
                labels = filter(self._memory.is_label, before ^ after)
                for name in {tag.partition(":")[0] for tag in labels}:
                    self.irreversible.setdefault(name, []).append(document.id)
        if self._memory:
            self.documents[document.id] = document
        if document.explicit_scopes:
            self.scoped.append((document, change))
        self.sets_before.add(hash(before))
        self.sets_after.add(hash(after))
        for recall, shift in zip(self._filters, self.recall, strict=True):
            was, will = recalls(recall, before), recalls(recall, after)
            shift.before += was
            if was != will:
                (shift.gained if will else shift.lost).append(document.id)


def _in_order(shift: RecallShift) -> RecallShift:
    return replace(shift, gained=sorted(shift.gained), lost=sorted(shift.lost))


def _dependants(planned: Planned, removed: set[str]) -> Iterator[Dependant]:
    for each, change in planned:
        left = change.applied_to(each.tags) if change else each.tags
        for tag in sorted(removed.intersection(each.tags)):
            yield Dependant(each.kind, each.name or each.id, tag, tag not in left)


def _scopes(planned: Planned, removed: set[str]) -> Iterator[Dependant]:
    for document, change in planned:
        for tag in sorted(removed & {tag for scope in document.explicit_scopes for tag in scope}):
            carried = change is not None and tag in change.renames
            yield Dependant("observation_scope", document.id, tag, carried)


def _settings(memory: Memory | None, removed: set[str]) -> Iterator[Dependant]:
    for key, tags in memory.config_tags.items() if memory else ():
        for tag in sorted(removed & tags):
            yield Dependant("config", key, tag, carried=False)
