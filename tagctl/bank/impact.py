"""What a plan will do beyond its tags: to recall, to observations, and to what filters by tag."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain, starmap, zip_longest
from operator import add
from typing import TypeVar

from tagctl.bank.forecast import Forecast, Rebuild, Shift
from tagctl.bank.irreversible import Hazards
from tagctl.bank.memory import Memory
from tagctl.bank.recall_impact import (
    Ranking,
    RecallShift,
    TestForecast,
    finder,
    forecast_tests,
    recall_shift,
)
from tagctl.config import RecallFilter
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches

Counts = TypeVar("Counts", Rebuild, Shift)
Planned = Iterable[tuple[Document, Change | None]]


@dataclass(frozen=True)
class Snapshot:
    """What a store holds besides its documents."""

    dependants: Sequence[Document] = ()
    memory: Memory | None = None
    caution: str | None = None
    hazards: Hazards = field(default_factory=Hazards)
    rankings: Sequence[Ranking] = ()
    is_guarded: bool = False
    warnings: Sequence[Finding] = ()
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
class Impact:
    """What a plan's changes would do besides change tags."""

    JSON_KEYS = (
        "observations_deleted=cost.observations_deleted facts_requeued=cost.facts_requeued "
        "llm_calls_at_least=cost.llm_calls_at_least first_tagged tag_sets_before tag_sets_after "
        "dependants recall recall_tests hidden irreversible"
    )

    first_tagged: int = 0
    tag_sets_before: int = 0
    tag_sets_after: int = 0
    rebuild: Rebuild | None = None
    """None for a store that derives nothing from its documents."""
    dependants: list[Dependant] = field(default_factory=list)
    recall: list[RecallShift] = field(default_factory=list)
    recall_tests: TestForecast = field(default_factory=TestForecast)
    hidden: RecallShift | None = None
    """What every recall loses to hidden values, and gets back. None if the guard hides none."""
    irreversible: dict[str, list[str]] = field(default_factory=dict)
    """The documents whose change no revert can undo, by namespace or under "observations"."""

    @property
    def cost(self) -> Rebuild:
        """The work that the changes give the store, which for most stores is none."""
        return self.rebuild or Rebuild()


UNKNOWN_IMPACT = dict.fromkeys(key.partition("=")[0] for key in Impact.JSON_KEYS.split())
"""What JSON has for an impact when the store could not be read."""


def assess(
    registry: Registry,
    snapshot: Snapshot,
    documents: Iterable[Document],
    change_to: Callable[[Key], Change | None],
    filters: Mapping[str, RecallFilter],
) -> Impact:
    """Work out a plan's impact. A change that is not due costs nothing."""
    tally = _Tally(keeps_documents=snapshot.memory is not None)
    for document in documents:
        tally.see(document, change_to(document.key))
    planned = [(each, change_to(each.key)) for each in snapshot.dependants]
    tally.removed.update(tag for _, change in planned if change for tag in change.remove)
    memory = snapshot.memory
    forecast = Forecast(memory, tally.documents, tally.due) if memory else None

    def shift_of(name: str, recall: RecallFilter) -> RecallShift:
        finds = finder(registry, recall, snapshot.is_guarded)
        return recall_shift(name, recall, finds, documents, change_to, forecast)

    impact = Impact(
        first_tagged=tally.first_tagged,
        tag_sets_before=len(tally.sets_before),
        tag_sets_after=len(tally.sets_after),
        rebuild=forecast.rebuild() if forecast else None,
        dependants=[*_dependants(planned, tally), *_scopes(tally.scoped, tally)],
        recall=[shift_of(name, recall) for name, recall in filters.items()],
    )
    if snapshot.is_guarded and registry.hidden:
        impact.hidden = shift_of("hidden", RecallFilter(exclude=sorted(registry.hidden)))
    if forecast:
        impact.recall_tests = forecast_tests(
            registry, snapshot.rankings, snapshot.is_guarded, forecast, tally.documents
        )
    return impact


def sum_impacts(whole: Impact | None, bank: str, part: Impact) -> Impact:
    """Add one bank's impact to `whole`, in place. Tag sets add up, as banks consolidate apart."""

    def named(ids: Iterable[str]) -> list[str]:
        return [f"{bank}: {id}" for id in ids]

    def add_shift(total: RecallShift | None, shift: RecallShift) -> RecallShift:
        total = total or RecallShift(
            shift.name, shift.tags, shift.match, shift.exclude, shift.types
        )
        total.before += shift.before
        for key in ("gained", "lost", "unreached", "lingering"):
            getattr(total, key).extend(named(getattr(shift, key)))
        total.facts = _sum(total.facts, shift.facts)
        total.observations = _sum(total.observations, shift.observations)
        return total

    whole = whole or Impact(rebuild=Rebuild())
    whole.first_tagged += part.first_tagged
    whole.tag_sets_before += part.tag_sets_before
    whole.tag_sets_after += part.tag_sets_after
    whole.rebuild = _sum(whole.rebuild, part.rebuild)
    whole.dependants += [replace(each, name=f"{bank}: {each.name}") for each in part.dependants]
    whole.recall = list(starmap(add_shift, zip_longest(whole.recall, part.recall)))
    if part.hidden:
        whole.hidden = add_shift(whole.hidden, part.hidden)
    whole.recall_tests.tests += part.recall_tests.tests
    whole.recall_tests.passing += part.recall_tests.passing
    whole.recall_tests.fixed += part.recall_tests.fixed
    whole.recall_tests.broken += part.recall_tests.broken
    for name, ids in part.irreversible.items():
        whole.irreversible.setdefault(name, []).extend(named(ids))
    return whole


def _sum(first: Counts | None, second: Counts | None) -> Counts | None:
    if first is None or second is None:
        return first or second
    return type(first)(*map(add, astuple(first), astuple(second)))


class _Tally:
    """Goes through a store's documents once, with their changes."""

    def __init__(self, keeps_documents: bool) -> None:
        self.first_tagged = 0
        self.sets_before: set[int] = set()
        self.sets_after: set[int] = set()
        self.removed: set[str] = set()
        self.renames: dict[str, str] = {}
        self.scoped: list[tuple[Document, Change | None]] = []
        # Kept only beside a bank's facts, which outnumber them.
        self.documents: dict[str, Document] = {}
        self.due: dict[str, Change] = {}
        self._keeps_documents = keeps_documents

    def see(self, document: Document, change: Change | None) -> None:
        before = after = frozenset(document.tags)
        if change and not change.holds_in(document.tags):
            after = frozenset(change.applied_to(before))
            self.first_tagged += not before
            self.removed |= before - after
            self.renames.update(change.renames)
            if self._keeps_documents:
                self.due[document.id] = change
        if self._keeps_documents:
            self.documents[document.id] = document
        if document.explicit_scopes:
            self.scoped.append((document, change))
        self.sets_before.add(hash(before))
        self.sets_after.add(hash(after))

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
