"""What a plan will do beyond its tags: to recall, to observations, and to what filters by tag."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain
from operator import add

from tagctl.bank.irreversible import Hazards
from tagctl.bank.memory import Memory, Rebuild, rebuild
from tagctl.config import RecallFilter
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.util.patterns import glob_matches

Planned = Iterable[tuple[Document, Change | None]]


@dataclass(frozen=True)
class Snapshot:
    """What a store holds besides its documents."""

    dependants: Sequence[Document] = ()
    memory: Memory | None = None
    caution: str | None = None
    hazards: Hazards = field(default_factory=Hazards)
    failure: str | None = None
    """Why the impact cannot be known, if it cannot."""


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

    JSON_KEYS = (
        "observations_deleted=cost.observations_deleted facts_requeued=cost.facts_requeued "
        "llm_calls_at_least=cost.llm_calls_at_least first_tagged tag_sets_before tag_sets_after "
        "dependants recall irreversible"
    )

    first_tagged: int
    tag_sets_before: int
    tag_sets_after: int
    rebuild: Rebuild | None
    """None for a store that derives nothing from its documents."""
    dependants: list[Dependant]
    recall: list[RecallShift]
    irreversible: dict[str, list[str]] = field(default_factory=dict)
    """The documents whose change no revert can undo, by namespace or under "observations"."""

    @property
    def cost(self) -> Rebuild:
        """The work that the changes give the store, which for most stores is none."""
        return self.rebuild or Rebuild()


UNKNOWN_IMPACT = dict.fromkeys(key.partition("=")[0] for key in Impact.JSON_KEYS.split())
"""What JSON has for an impact when the store could not be read."""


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
        dependants=[*_dependants(planned, tally), *_scopes(tally.scoped, tally)],
        recall=[_in_order(shift) for shift in tally.recall],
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
        self.renames: dict[str, str] = {}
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
            self.renames.update(change.renames)
            if self._memory:
                self.due[document.id] = change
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

    def left_behind(self, entries: Iterable[str]) -> list[str]:
        """Return the entries that name a removed tag, and the globs that a renamed one leaves."""
        found = set()
        for entry in entries:
            if entry in self.removed or ("*" in entry and self._leaves(entry)):
                found.add(entry)
        return sorted(found)

    def _leaves(self, glob: str) -> bool:
        renames = self.renames.items()
        return any(glob_matches(glob, old) and not glob_matches(glob, new) for old, new in renames)


def _in_order(shift: RecallShift) -> RecallShift:
    return replace(shift, gained=sorted(shift.gained), lost=sorted(shift.lost))


def _dependants(planned: Planned, tally: _Tally) -> Iterator[Dependant]:
    for each, change in planned:
        left = change.applied_to(each.tags) if change else each.tags
        kind = "config" if each.kind == "config_tags" else each.kind
        for entry in tally.left_behind(each.tags):
            yield Dependant(kind, each.name or each.id, entry, entry not in left)


def _scopes(planned: Planned, tally: _Tally) -> Iterator[Dependant]:
    for document, change in planned:
        for entry in tally.left_behind(chain(*document.explicit_scopes)):
            carried = change is not None and entry in change.renames
            yield Dependant("observation_scope", document.id, entry, carried)
