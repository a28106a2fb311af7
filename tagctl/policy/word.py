"""A person's word on a document's tags, which no model, rule or restore overrules.

A `Statement` is one thing that a person said. A `Word` is what a document's statements come to.
"""

from collections.abc import Collection, Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tagctl.policy.change import Change, Origin, namespace_name
from tagctl.policy.check import BROKEN_CONSTRAINT, new_violations
from tagctl.registry.model import Registry
from tagctl.registry.schema import RegistrySpec

BY_HAND = "hand"
"""The `by` of a line that someone typed into a decisions file."""
BY_LABEL = "label"
FOUND = "store"
"""The `by` of a value that tagctl found in place of one that it wrote."""


class Statement(BaseModel):
    """One thing that a person said of one document's tags: a line of a decisions file."""

    # Keys that a team adds, such as a ticket, survive a rewrite.
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    """Namespaces that are to have the tags of `add`, and no others."""
    releases: tuple[str, ...] = ()
    """Namespaces, or single tags, on which all that was said before is withdrawn."""
    by: str = BY_HAND
    """Where it was said: `tag`, `ingest`, `label`, `review`, `plan`, `store` or `hand`."""
    reason: str | None = None
    date: str = ""
    """To the microsecond, since the journal knows a statement by it."""
    hash: str | None = None
    """Of the text at the time."""
    version: Literal[2] = 2

    @property
    def awaits_a_run(self) -> bool:
        """Whether it was saved by itself, for a later plan to write."""
        return self.by in ("review", BY_LABEL, BY_HAND)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.add or self.remove or self.sets or self.releases):
            raise ValueError('the line needs "add", "remove", "sets" or "releases"')
        return self


class Word:
    """What a document's statements come to under today's registry. A later one wins."""

    def __init__(self, registry: Registry, statements: Iterable[Statement] = ()) -> None:
        self.has: dict[str, Statement] = {}
        """The tags that the document must have, each with the statement that says so."""
        self.lacks: dict[str, Statement] = {}
        """The tags that it must not have."""
        self.exact: set[str] = set()
        """The namespaces in which it may have nothing but the tags of `has`."""
        self._registry = registry
        for statement in statements:
            self._take(statement)

    def __bool__(self) -> bool:
        return bool(self.has or self.lacks or self.exact)

    @property
    def namespaces(self) -> set[str]:
        """Those about which no classifier is asked. Taking off a misspelt tag closes none."""
        refused = (tag for tag in self.lacks if self._registry.read(tag).is_current)
        return {*self.exact, *map(self._namespace_of, (*self.has, *refused))}

    def says_the_same_as(self, other: "Word") -> bool:
        """Whether the two ask for the same tags, whoever said so and when."""
        mine = (self.has.keys(), self.lacks.keys(), self.exact)
        return mine == (other.has.keys(), other.lacks.keys(), other.exact)

    def forbids(self, tag: str) -> bool:
        """Whether the document must not have this tag, in any spelling."""
        reading = self._registry.read(tag)
        if reading.canonical in self.has or reading.external:
            return False
        return reading.canonical in self.lacks or self._namespace_of(tag) in self.exact

    def missing_from(self, tags: Iterable[str]) -> list[str]:
        """The person's tags that are not among these."""
        present = {self._registry.read(tag).canonical for tag in tags}
        return [tag for tag in self.has if tag not in present]

    def unwanted_in(self, tags: Collection[str]) -> list[str]:
        """Those of these tags that are forbidden, or that leave the person's no room."""
        unwanted = [tag for tag in tags if self.forbids(tag)]
        for name in dict.fromkeys(map(self._namespace_of, self.has)):
            if most := self._max_of(name):
                room = most - len(self._within(name, self.has))
                others = [
                    tag
                    for tag in self._within(name, tags)
                    if tag not in unwanted and self._registry.read(tag).canonical not in self.has
                ]
                unwanted += others[room:]
        return unwanted

    def objection_to(self, change: Change) -> str | None:
        """How a change would overrule the person, if it would."""
        for tag in change.add:
            if self.forbids(tag):
                return f"a person has ruled out {tag}"
        for tag in change.remove:
            if tag in self.has:
                return f"a person has given it {tag}"
        return None

    def _take(self, statement: Statement) -> None:
        read = self._registry.read
        ended = {tag: statement for tag in statement.add if not read(tag).is_current}
        for name in statement.releases:
            if ":" not in name:
                self._release(self._current_name(name))
            elif earlier := self.has.pop(read(name).canonical, None):
                ended[name] = earlier
        for name in map(self._current_name, statement.sets):
            self.exact.add(name)
            for tag in self._within(name, self.has):
                del self.has[tag]
        for reading in map(read, statement.remove):
            self.has.pop(reading.canonical, None)
            self.lacks[reading.canonical] = statement
        for reading in map(read, statement.add):
            self.lacks.pop(reading.canonical, None)
            if reading.is_current and not (reading.external or reading.is_template):
                self._give(reading.canonical, statement)
        for tag, giver in ended.items():
            self._reopen(self._namespace_of(tag), giver)

    def _reopen(self, name: str, giver: Statement) -> None:
        """Open a namespace again, if the tag that was withdrawn or retired was its only one."""
        if self._within(name, self.has):
            return
        self.exact.discard(name)
        for replaced in self._within(name, self.lacks):
            if self.lacks[replaced] is giver:
                del self.lacks[replaced]

    def _give(self, tag: str, statement: Statement) -> None:
        self.has.pop(tag, None)
        self.has[tag] = statement
        name = self._namespace_of(tag)
        if most := self._max_of(name):
            for oldest in self._within(name, self.has)[:-most]:
                del self.has[oldest]

    def _release(self, name: str) -> None:
        self.exact.discard(name)
        for said in (self.has, self.lacks):
            for tag in self._within(name, said):
                del said[tag]

    def _within(self, name: str, tags: Iterable[str]) -> list[str]:
        return [tag for tag in tags if self._namespace_of(tag) == name]

    def _namespace_of(self, tag: str) -> str:
        return namespace_name(self._registry, tag)

    def _current_name(self, name: str) -> str:
        namespace = self._registry.find_namespace(name)
        return (namespace.spec.replaced_by or namespace.name) if namespace else name

    def _max_of(self, name: str) -> int | None:
        namespace = self._registry.namespaces.get(name)
        return namespace.spec.max if namespace else None


NO_WORD = Word(Registry(RegistrySpec.model_validate({"namespaces": {}})))


def statement_in(
    registry: Registry, change: Change, word: Word, by: str, date: str
) -> Statement | None:
    """What a person says by a change, if anything. `change.was` is the document's tags now."""
    if change.is_revert or not change.is_to_document:
        return None
    after = change.applied_to(change.was or ())
    meanings = {registry.read(tag).canonical for tag in after}
    add = [tag for tag in change.add if change.is_by_a_person(tag)]
    # Taking off a second spelling of a tag says nothing against the tag.
    remove = [
        tag
        for tag in change.remove
        if change.is_by_a_person(tag) and registry.read(tag).canonical not in meanings
    ]
    # `plan --rename` and `--remove` are a person's too, and the later word.
    requested = (*change.only(Origin.RENAME).remove, *change.only(Origin.REMOVE).remove)
    withdrawn = [tag for tag in requested if registry.read(tag).canonical in word.has]
    add += [change.renames[tag] for tag in withdrawn if tag in change.renames]
    if not (add or remove or withdrawn or change.sets or change.releases):
        return None
    own_words = (change.why.get(tag) for tag in (*add, *remove) if change.is_by_a_person(tag))
    return Statement(
        id=change.id,
        add=(*add, *needed_by(registry, add, after)),
        remove=tuple(remove),
        sets=change.sets,
        releases=(*change.releases, *withdrawn),
        by=by,
        reason=change.reason or next((why for why in own_words if why != Origin.PERSON), None),
        date=date,
        hash=change.hash_after,
    )


def needed_by(registry: Registry, given: Collection[str], tags: Collection[str]) -> list[str]:
    """The other tags without which a constraint would keep those given from being restored."""
    others = [tag for tag in tags if tag not in given]
    kept = list(tags)
    for tag in others:
        without = [each for each in kept if each != tag]
        broken = (v for v in new_violations(registry, kept, without) if v.code == BROKEN_CONSTRAINT)
        if not any(violation.tags & set(given) for violation in broken):
            kept = without
    return [tag for tag in kept if tag not in given]
