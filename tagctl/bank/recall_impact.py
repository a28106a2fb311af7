"""What a plan does to recall: to each filter, and to each recall test."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from tagctl.bank.filters import finds
from tagctl.bank.forecast import Finds, Forecast, Shift
from tagctl.bank.memory import OBSERVATION, Recalled
from tagctl.bank.recall_tests import RecallTest
from tagctl.config import RecallFilter
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.reconcile.retain import respelt
from tagctl.registry.model import Registry


class Ranking(NamedTuple):
    """What a recall test's query finds now, with its filter and with none."""

    test: RecallTest
    results: Sequence[Recalled]
    candidates: Sequence[Recalled]


@dataclass
class RecallShift:
    """What one recall filter would gain and lose."""

    JSON_KEYS = (
        "name tags match exclude types before gained lost facts observations unreached lingering "
        "notes"
    )

    name: str
    tags: list[str]
    match: str
    exclude: list[str]
    types: Sequence[str]
    before: int = 0
    gained: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """Like `gained`, the ids of documents."""
    facts: Shift | None = None
    observations: Shift | None = None
    """Like `facts`, None for a store that derives nothing."""
    unreached: list[str] = field(default_factory=list)
    """The gained documents whose observation scopes keep their observations out of view."""
    lingering: list[str] = field(default_factory=list)
    """The lost documents whose observation scopes keep their observations in view."""

    @property
    def notes(self) -> list[str]:
        """Where observations do not follow their facts, and why."""
        notes = []
        for ids, fate in ((self.unreached, "stay unseen"), (self.lingering, "are still recalled")):
            if ids:
                notes.append(
                    f"The observations of {len(ids):,} of the documents, such as {ids[0]}, {fate}: "
                    "their observation scopes leave the tag out."
                )
        return notes


@dataclass
class TestForecast:
    """The queries of the recall tests that a plan is expected to fix and to break."""

    tests: int = 0
    passing: int = 0
    """How many pass before the plan."""
    fixed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)


def finder(registry: Registry, recall: RecallFilter | None, is_guarded: bool) -> Finds:
    """Return what says whether a recall finds a memory. A guard hides some, and finds aliases."""
    hidden: frozenset[str] = frozenset()
    spelt: Callable[[str], str] = str
    if is_guarded:
        hidden, spelt = frozenset(registry.hidden), partial(respelt, registry)
    if recall:
        tags, exclude = list(map(spelt, recall.tags)), list(map(spelt, recall.exclude))
        recall = recall.model_copy(update={"tags": tags, "exclude": exclude})
        hidden = hidden.difference(tags)

    @lru_cache(maxsize=65_536)
    def is_found(stored: frozenset[str]) -> bool:
        tags = set(map(spelt, stored))
        return hidden.isdisjoint(tags) and (recall is None or finds(registry, recall, tags))

    return is_found


def recall_shift(
    name: str,
    recall: RecallFilter,
    finds: Finds,
    documents: Iterable[Document],
    change_to: Callable[[Key], Change | None],
    forecast: Forecast | None,
) -> RecallShift:
    """Return what one filter gains and loses by the changes."""
    shift = RecallShift(name, recall.tags, recall.match, recall.exclude, recall.types)
    for document in documents:
        change = change_to(document.key)
        after = change.applied_to(document.tags) if change else document.tags
        by_facts = forecast.document(document.id, recall, finds) if forecast else None
        was, will = by_facts or (finds(frozenset(document.tags)), finds(frozenset(after)))
        shift.before += was
        if was != will:
            (shift.gained if will else shift.lost).append(document.id)
    shift.gained.sort()
    shift.lost.sort()
    if forecast:
        shift.facts = forecast.facts(recall, finds)
        shift.observations = forecast.observations(recall, finds)
    if forecast and recall.reads(OBSERVATION):
        shift.unreached, shift.lingering = map(sorted, forecast.left_by_scopes(finds))
    return shift


def forecast_tests(
    registry: Registry,
    rankings: Sequence[Ranking],
    is_guarded: bool,
    forecast: Forecast,
    ids: Container[str],
) -> TestForecast:
    """Rank each test's candidates as before, and filter them by the tags that they will have."""
    result = TestForecast(len(rankings))
    for test, results, candidates in rankings:
        passes = test.failure(results, ids) is None
        result.passing += passes
        finds = finder(registry, test.recall, is_guarded)
        found = {each.id for each in results}
        before, after = [], []
        for each in dict.fromkeys([*candidates, *results]):
            was_found = each.id in found or finds(frozenset(each.tags))
            tag_sets = forecast.tags_after(each)
            before += [each] if was_found else []
            after += (
                [each] if (was_found if tag_sets is None else any(map(finds, tag_sets))) else []
            )
        if before[: test.top] != after[: test.top] and passes != (test.failure(after, ids) is None):
            (result.broken if passes else result.fixed).append(test.query)
    return result
