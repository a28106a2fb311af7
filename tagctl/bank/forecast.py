"""What a bank's facts and observations will be once some changes are written."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tagctl.bank.memory import OBSERVATION, Fact, Memory, Observation, Recalled
from tagctl.bank.scopes import TagSets, resolved, spec_after
from tagctl.config import RecallFilter
from tagctl.policy.change import Change
from tagctl.policy.document import Document

Finds = Callable[[frozenset[str]], bool]
"""Says whether a filter finds a memory with these tags."""


@dataclass(frozen=True)
class Rebuild:
    """The work that a change of tags gives the server."""

    observations_deleted: int = 0
    facts_requeued: int = 0
    llm_calls_at_least: int = 0


@dataclass
class Shift:
    """How many memories of one kind a filter finds now, and how many it gains and loses."""

    before: int = 0
    gained: int = 0
    lost: int = 0

    def count(self, before: int, after: int) -> None:
        """Take in some memories, of which the filter finds so many before and after."""
        self.before += before
        self.gained += max(0, after - before)
        self.lost += max(0, before - after)


@dataclass(frozen=True, slots=True)
class Fate:
    """A fact's tags after the changes, and its scopes before and after."""

    tags: frozenset[str]
    scopes_before: TagSets
    scopes: TagSets


class Forecast:
    """Works out each fact's fate, and from that the cost and what a filter will find."""

    def __init__(
        self, memory: Memory, documents: Mapping[str, Document], changes: Mapping[str, Change]
    ) -> None:
        self._memory = memory
        self._documents = documents
        self._changes = changes
        # The bank's default is stamped on facts as they are extracted, and no route shows it.
        # An observation under a fact's own tags shows that this one did not get it.
        undefaulted: set[Fact] = set()
        for each in memory.observations if memory.default_scopes else ():
            undefaulted.update(fact for fact in memory.cited_by(each) if fact.tags == each.tags)
        self._fates = {}
        for fact in memory.counts:
            document = documents.get(fact.document or "")
            self._fates[fact] = self._fate(fact, document, fact not in undefaulted)

    def rebuild(self) -> Rebuild:
        """Return the work. A deleted observation requeues every fact that it cites."""
        memory, moved = self._memory, self._moved
        deleted = [each for each in memory.observations if moved & memory.cited_by(each)]
        requeued = {id for each in deleted for id in each.cites if id in memory.facts}
        # An older server leaves a document's consolidated facts be when no observation cites them.
        hit = {memory.facts[id].document for id in requeued if memory.facts[id] in moved}
        whole = {
            f for f in moved if memory.follows_scopes or f.document in hit or not f.consolidated
        }
        sizes: Counter[TagSets] = Counter()
        for id, fact in memory.facts.items():
            if fact in whole or id in requeued:
                sizes[self._fates[fact].scopes] += 1
        # Facts with different scopes never share a call.
        per_call = memory.facts_per_call
        calls = sum(math.ceil(size / per_call) for size in sizes.values()) if per_call else 0
        return Rebuild(len(deleted), sizes.total(), calls)

    def facts(self, recall: RecallFilter, finds: Finds) -> Shift:
        """Count the facts that a filter finds before and after."""
        shift = Shift()
        for fact, count in self._memory.counts.items():
            if recall.reads(fact.type):
                shift.count(count * finds(fact.tags), count * finds(self._fates[fact].tags))
        return shift

    def observations(self, recall: RecallFilter, finds: Finds) -> Shift:
        """Count the observations that a filter finds, before and once they are rebuilt."""
        shift = Shift()
        for each in self._memory.observations if recall.reads(OBSERVATION) else ():
            shift.count(finds(each.tags), sum(map(finds, self._heirs(each))))
        return shift

    def document(self, id: str, recall: RecallFilter, finds: Finds) -> tuple[bool, bool] | None:
        """Return whether a filter finds a document before and after, if its tags do not say."""
        facts = self._memory.by_document.get(id, [])
        fates = [self._fates[fact] for fact in facts]
        if facts and recall.types == [OBSERVATION]:
            before = any(finds(tags) for fate in fates for tags in fate.scopes_before)
            return before, any(finds(tags) for fate in fates for tags in fate.scopes)
        if self._memory.label_keys and facts:
            return any(finds(fact.tags) for fact in facts), any(finds(f.tags) for f in fates)
        return None

    def left_by_scopes(self, finds: Finds) -> tuple[set[str], set[str]]:
        """Return the documents whose facts come into view, or leave it, without observations."""
        unreached, lingering = set(), set()
        for fact in self._observed_and_changed:
            fate = self._fates[fact]
            is_in_view = any(map(finds, fate.scopes))
            if finds(fate.tags) and not finds(fact.tags) and not is_in_view:
                unreached.add(fact.document or "")
            if finds(fact.tags) and not finds(fate.tags) and is_in_view:
                lingering.add(fact.document or "")
        return unreached, lingering

    def tags_after(self, recalled: Recalled) -> Collection[frozenset[str]] | None:
        """Return the tag sets under which a memory will be found, or None if it stays as it is."""
        if self._changes.keys().isdisjoint(recalled.documents):
            return None
        tags = frozenset(recalled.tags)
        if recalled.type != OBSERVATION:
            return {self._retagged(recalled.documents[0], tags)}
        facts = [f for id in recalled.documents for f in self._memory.by_document.get(id, ())]
        fates = [self._fates[fact] for fact in facts if tags in self._fates[fact].scopes_before]
        return {heir for fate in fates for heir in _heirs_by(fate, tags)} if fates else None

    def _fate(self, fact: Fact, document: Document | None, takes_default: bool) -> Fate:
        memory = self._memory
        default = memory.default_scopes if takes_default else None
        spec = (document.scopes if document else None) or default
        before = resolved(spec, fact.tags, memory.follows_scopes)
        change = self._changes.get(fact.document or "")
        if document is None or change is None:
            return Fate(fact.tags, before, before)
        tags = self._retagged(document.id, fact.tags)
        after = resolved(spec_after(spec, change, document), tags, memory.follows_scopes)
        return Fate(tags, before, after)

    def _retagged(self, id: str, tags: frozenset[str]) -> frozenset[str]:
        """Return the tags of a changed document's fact: the document's, and its own labels."""
        own = self._changes[id].applied_to(self._documents[id].tags)
        return frozenset((*own, *filter(self._memory.is_label, tags)))

    def _heirs(self, observation: Observation) -> set[frozenset[str]]:
        """Return the tags of the observations that will stand in this one's place."""
        fates = [self._fates[fact] for fact in self._memory.cited_by(observation)]
        heirs = {heir for fate in fates for heir in _heirs_by(fate, observation.tags)}
        return heirs if fates else {observation.tags}

    @cached_property
    def _moved(self) -> set[Fact]:
        """The facts whose observations the server deletes."""
        return {
            fact
            for fact, fate in self._fates.items()
            if fact.document in self._changes
            and (fate.scopes != fate.scopes_before or not self._memory.follows_scopes)
        }

    @cached_property
    def _observed_and_changed(self) -> set[Fact]:
        memory = self._memory
        cited = (fact for each in memory.observations for fact in memory.cited_by(each))
        return {fact for fact in cited if fact.document in self._changes}


def _heirs_by(fate: Fate, tags: frozenset[str]) -> Iterator[frozenset[str]]:
    """Yield the scopes in which one fact carries on an observation that has these tags."""
    if tags in fate.scopes or fate.scopes == fate.scopes_before:
        yield tags
    if new := fate.scopes - fate.scopes_before:
        # A new scope is counted once: with an old one that goes, or else with the first.
        first = min(fate.scopes_before - fate.scopes or fate.scopes_before, key=sorted)
        if tags == first or tags not in fate.scopes_before:
            yield from new
