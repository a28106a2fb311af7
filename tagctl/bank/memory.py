"""What Hindsight derives from documents, and what an agent recalls: facts and observations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tagctl.bank.labels import is_in
from tagctl.policy.document import Scopes

OBSERVATION = "observation"


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """Something that the server extracted from a document. Facts that are alike share one."""

    document: str | None
    type: str
    tags: frozenset[str]
    consolidated: bool
    labels: frozenset[str]
    """Those of its tags that the server's model chose for it."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What the server consolidated from the facts that it cites."""

    tags: frozenset[str]
    cites: tuple[int, ...]


@dataclass(frozen=True)
class Memory:
    """A bank's facts and observations, with the settings that decide what a write does to them."""

    facts: Mapping[int, Fact]
    """By the hash of the id, which takes a third of the room."""
    observations: Sequence[Observation]
    label_keys: frozenset[str] = frozenset()
    """Namespaces in which labels tag facts. A write can add there, and never remove."""
    follows_scopes: bool = False
    """Whether the server spares the observations of a fact whose scopes stay the same."""
    default_scopes: Scopes | str | None = None
    facts_per_call: int | None = 8
    """None when the bank makes no observations."""

    def is_label(self, tag: str) -> bool:
        """Whether the bank's labels put tags of this namespace on facts."""
        return is_in(self.label_keys, tag)

    def cited_by(self, observation: Observation) -> set[Fact]:
        """Return the facts behind an observation."""
        return {self.facts[id] for id in observation.cites if id in self.facts}

    @cached_property
    def counts(self) -> Counter[Fact]:
        """How many facts each one stands for."""
        return Counter(self.facts.values())

    @cached_property
    def by_document(self) -> dict[str | None, list[Fact]]:
        """Each document's facts."""
        found: dict[str | None, list[Fact]] = {}
        for fact in self.counts:
            found.setdefault(fact.document, []).append(fact)
        return found

    def labels_of(self, document_id: str) -> tuple[str, ...]:
        """Return the tags that a document's facts have in the labelled namespaces."""
        facts = self.by_document.get(document_id, ())
        return tuple(sorted({tag for fact in facts for tag in fact.tags if self.is_label(tag)}))


@dataclass(frozen=True)
class Recalled:
    """A fact or an observation, as a recall or a listing gives it."""

    id: str
    text: str
    type: str
    tags: tuple[str, ...]
    documents: tuple[str, ...]
    """The one that a fact is from, or those behind an observation."""
