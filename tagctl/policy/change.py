"""A change to one subject in a store: what it does, and whether it is allowed and still applies.

Each kind of subject has a type of change, and `change_type` has the table of them.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Self

from tagctl.errors import did_you_mean
from tagctl.policy.check import MISSING_REQUIRED, new_violations
from tagctl.policy.document import NO_PAGE, Document, Key, Kind, Scopes, absent, renamed_scopes
from tagctl.policy.explain import explain
from tagctl.registry.model import Registry
from tagctl.registry.tags import name_of
from tagctl.util.value_class import value


class Origin(StrEnum):
    """Why a tag is added or removed."""

    ALIAS = "alias"
    DEPRECATED = "deprecated"
    RULE = "rule"
    MODEL = "model"
    RENAME = "rename"
    REMOVE = "remove"
    RESTORE = "restore"
    REVERT = "revert"
    CONTRACT = "contract"
    PERSON = "person"
    INGEST = "ingest"


_TAGCTL_ORIGINS = frozenset(Origin) - {Origin.PERSON}

MAY_EMPTY = (Origin.REMOVE, Origin.RESTORE, Origin.PERSON, Origin.RULE)
"""The origins of a removal that may leave a required namespace with no value."""
UNSET = ("null",)
"""What stands in a decision for the value of a setting that has none."""


class Action(NamedTuple):
    """One thing that a change does, as a plan's summary lists it."""

    verb: str
    tag: str
    to: str | None = None
    was: str | None = None


@value
class Change(ABC):
    """What every type of change has. Subclasses add behaviour and no fields."""

    is_to_document: ClassVar[bool] = False
    """Only a document can be skipped, be ingested again, or break a limit of the registry."""
    is_to_page: ClassVar[bool] = False
    """A page's text is stored or deleted along with its tags."""
    is_to_setting: ClassVar[bool] = False
    """A setting has a value and no tags, and the bank contract vouches for it."""

    id: str
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    why: Mapping[str, str] = field(default_factory=dict)
    # The document when the change was planned. A line that a person wrote may lack both.
    was: tuple[str, ...] | None = None
    content_hash: str | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    """Each removed tag that lives on under another name."""
    scopes: Scopes | None = None
    """The document's explicit observation scopes afterwards, if they change."""
    kind: Kind = "document"
    name: str | None = None
    becomes: tuple[str, ...] | None = None
    """The exact result, for a setting, or for a tag group, where position is meaning."""
    confidence: Mapping[str, float] = field(default_factory=dict)
    quotes: Mapping[str, str] = field(default_factory=dict)
    bank: str | None = None
    """Its bank, in a plan for several banks."""
    sets: tuple[str, ...] = ()
    """Namespaces in which a person wants the tags of `add`, and no others."""
    releases: tuple[str, ...] = ()
    """Namespaces that go back to rules and classifiers."""
    reason: str | None = None
    """The reason given with `--reason`."""
    after: str | None = None
    """For an edit by `tag` or `ingest`, the date of the last decision before it, or ""."""
    redone: tuple[str, ...] = ()
    """The tags on which `--redo` goes against a revert or a removal."""
    copied: tuple[str, ...] = ()
    """The added tags that come from the text's front matter, and will follow it."""
    page: str | None = None
    """For a change of the text too: the content hash that the document will have."""
    line: int | None = field(default=None, compare=False)

    @classmethod
    def between(cls, before: Sequence[str], after: Sequence[str], **fields: Any) -> Self:
        """The change that takes a subject from the tags `before` to those `after`."""
        add = tuple(dict.fromkeys(tag for tag in after if tag not in before))
        remove = tuple(dict.fromkeys(tag for tag in before if tag not in after))
        return cls(add=add, remove=remove, was=tuple(before), **fields)

    @abstractmethod
    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        """The subject's tags after the change."""

    @abstractmethod
    def holds_in(self, tags: Sequence[str]) -> bool:
        """Whether a subject with these tags has had the change."""

    @abstractmethod
    def drift(self, registry: Registry, tags: tuple[str, ...]) -> str | None:
        """How the subject's tags have moved since planning, if in a way that matters."""

    @staticmethod
    @abstractmethod
    def reads_back(written: tuple[str, ...], seen: Document, after: Document) -> bool:
        """Whether a subject that was `seen`, and was given these tags, now shows just them."""

    @property
    def key(self) -> Key:
        """What tells its subject from every other in the store."""
        return self.kind, self.id

    @property
    def is_revert(self) -> bool:
        """Whether any of it undoes an earlier run."""
        return Origin.REVERT in self.why.values()

    @property
    def label(self) -> str:
        """Its subject, as a summary lists it."""
        name = self.name or self.id
        return name if self.bank is None else f"{self.bank}: {name}"

    @property
    def is_personal(self) -> bool:
        """Whether any of it is a person's own edit."""
        is_typed = any(map(self.is_by_a_person, (*self.add, *self.remove)))
        return is_typed or bool(self.sets or self.releases)

    @property
    def hash_after(self) -> str | None:
        """The content hash of the text that its tags are for."""
        return self.content_hash

    @property
    def stand_in(self) -> Document | None:
        """What to take for its subject if the store has none. Only a page can do without."""
        return None

    def is_done(self, live: Document) -> bool:
        """Whether the subject, as it is now, has had the change."""
        return self.holds_in(live.tags)

    def is_by_a_person(self, tag: str) -> bool:
        """Whether a person adds or removes this tag. One that was typed into a plan has no why."""
        return self.is_to_document and self.why.get(tag) not in _TAGCTL_ORIGINS

    def only(self, origin: Origin) -> "DocumentChange":
        """The tags that it adds and removes for one reason, and nothing else of it."""
        add = tuple(tag for tag in self.add if self.why.get(tag) == origin)
        remove = tuple(tag for tag in self.remove if self.why.get(tag) == origin)
        return DocumentChange(self.id, add, remove) if add or remove else _NOTHING

    def actions(self) -> Iterator[Action]:
        """What it does, with a tag that lives on under another name as one rename."""
        after = self.applied_to(self.was or ()) if self.renames else ()
        renames = {
            old: new for old, new in self.renames.items() if old in self.remove and new in after
        }
        for old, new in renames.items():
            is_a_choice = self.why.get(old) == Origin.MODEL
            yield Action("replace" if is_a_choice else "rename", old, new)
        for tag in self.add:
            if self.why.get(tag) == Origin.PERSON and tag in (self.was or ()):
                yield Action("keep", tag)
            elif tag not in renames.values():
                yield Action("add", tag)
        yield from (Action("remove", tag) for tag in self.remove if tag not in renames)
        yield from (Action("release", name) for name in self.releases)
        for old, new in self.renames.items():
            if old not in self.remove and self.why.get(old) == Origin.RENAME:
                yield Action("follow", old, new)


class TagSetChange(Change):
    """Adds and removes tags of a set, and keeps whatever others the subject has by then."""

    __slots__ = ()

    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        # Other tags keep their order, and even their duplicates.
        kept = [tag for tag in tags if tag not in self.remove]
        return (*kept, *(tag for tag in self.add if tag not in kept))

    def holds_in(self, tags: Sequence[str]) -> bool:
        return all(tag in tags for tag in self.add) and not any(tag in tags for tag in self.remove)

    def drift(self, registry: Registry, tags: tuple[str, ...]) -> str | None:
        if self.was is None:
            return None
        touched = {namespace_name(registry, tag) for tag in (*self.add, *self.remove)}
        # An erasure is no reason to drop a person's edit, which is meant to outlast one.
        is_a_persons = self.content_hash is None and Origin.PERSON in self.why.values()
        different = set(tags) - set(self.was) if is_a_persons else set(self.was) ^ set(tags)
        moved = {namespace_name(registry, tag) for tag in different}
        if clash := touched & moved:
            return f"its {min(clash)} tags have changed since the plan was made"
        return None

    @staticmethod
    def reads_back(written: tuple[str, ...], seen: Document, after: Document) -> bool:
        return set(after.tags) == set(written)


class DocumentChange(TagSetChange):
    """To a document's tags."""

    __slots__ = ()
    is_to_document = True


class PageChange(DocumentChange):
    """Stores a document's text together with its tags, or with `page` as NO_PAGE deletes it."""

    __slots__ = ()

    is_to_page = True

    @property
    def hash_after(self) -> str | None:
        return self.page

    @property
    def stand_in(self) -> Document:
        return absent(self.id)

    def is_done(self, live: Document) -> bool:
        return live.content_hash == self.page and self.holds_in(live.tags)

    def actions(self) -> Iterator[Action]:
        yield Action("delete" if self.page == NO_PAGE else "store", "page")
        yield from super().actions()


class FilterChange(TagSetChange):
    """To the tags by which a directive or a mental model chooses documents."""

    __slots__ = ()


class ExactChange(Change):
    """Replaces all that the subject has with `becomes`, if it is still as it `was`."""

    __slots__ = ()

    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        return self.becomes or ()

    def holds_in(self, tags: Sequence[str]) -> bool:
        return tuple(tags) == self.becomes

    @staticmethod
    def reads_back(written: tuple[str, ...], seen: Document, after: Document) -> bool:
        return (after.tags, after.content_hash) == (written, seen.content_hash)


class TagGroupChange(ExactChange):
    """A change to the tags in tag groups or a config key, where a position has a meaning."""

    __slots__ = ()

    @classmethod
    def between(cls, before: Sequence[str], after: Sequence[str], **fields: Any) -> Self:
        return super().between(before, after, becomes=tuple(after), **fields)

    def drift(self, registry: Registry, tags: tuple[str, ...]) -> str | None:
        return None if tags == self.was else "its tags have changed since the plan was made"


class SettingChange(ExactChange):
    """To a config key or a directive of the bank contract. Its one "tag" is its value as JSON."""

    __slots__ = ()
    is_to_setting = True

    @classmethod
    def between(cls, before: Sequence[str], after: Sequence[str], **fields: Any) -> Self:
        return cls(was=tuple(before), becomes=tuple(after), **fields)

    def drift(self, registry: Registry, tags: tuple[str, ...]) -> str | None:
        return None if tags == self.was else "its value has changed since the plan was made"

    @property
    def label(self) -> str:
        return self.bank or self.id

    def actions(self) -> Iterator[Action]:
        was = self.was[0] if self.was else None
        if self.becomes:
            yield Action("set", self.id, self.becomes[0], was)
        else:
            yield Action("unset", self.id, None, was)


_NOTHING = DocumentChange("")
_TYPES: dict[Kind, type[Change]] = {
    "document": DocumentChange,
    "directive": FilterChange,
    "mental_model": FilterChange,
    "tag_group": TagGroupChange,
    "config_tags": TagGroupChange,
    "config": SettingChange,
    "contract_directive": SettingChange,
}


def change_type(kind: Kind) -> type[Change]:
    """The type of change for a kind of subject."""
    return _TYPES[kind]


def change_to(
    subject: Document, tags: Sequence[str], why: Mapping[str, str], renames: Mapping[str, str]
) -> Change | None:
    """The change that gives the subject these tags, or None if it has them."""
    shape = change_type(subject.kind)
    add = tuple(sorted(set(tags) - set(subject.tags)))
    remove = tuple(sorted(set(subject.tags) - set(tags)))
    becomes = tuple(tags) if issubclass(shape, ExactChange) else None
    if not add and not remove and becomes in (None, subject.tags):
        return None
    return shape(
        id=subject.id,
        add=add,
        remove=remove,
        why={tag: str(why[tag]) for tag in (*add, *remove) if tag in why},
        was=subject.tags,
        content_hash=subject.content_hash,
        renames={old: new for old, new in renames.items() if old in subject.tags and new in tags},
        kind=subject.kind,
        name=subject.name,
        becomes=becomes,
    )


def set_to(setting: Document, tags: tuple[str, ...], origin: Origin) -> SettingChange:
    """The change that gives a setting this value, which `as_tags` has encoded."""
    why = {setting.id: str(origin)}
    return SettingChange.between(setting.tags, tags, id=setting.id, why=why, kind=setting.kind)


def as_tags(setting: Any) -> tuple[str, ...]:
    """Encode a setting's value as its "tags". Each value has one spelling, in which 2.0 is 2."""
    if setting is None:
        return ()
    plain = json.loads(json.dumps(setting), parse_float=_number)
    return (json.dumps(plain, ensure_ascii=False, sort_keys=True),)


def value_in(tags: tuple[str, ...] | None) -> Any:
    """Decode a setting's value from its "tags"."""
    return json.loads(tags[0]) if tags else None


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def namespace_name(registry: Registry, tag: str) -> str:
    """The namespace that a tag competes in, registered or not."""
    namespace = registry.read(tag).namespace
    return namespace.name if namespace else name_of(tag)


def objection(registry: Registry, change: Change, tags: Collection[str] | None) -> str | None:
    """Why the registry forbids this change to a subject with these tags, if it does.

    What a revert puts back is the journal's to vouch for, not the registry's.
    """
    if both := set(change.add) & set(change.remove):
        return f"{min(both)} is both added and removed."
    for tag in (*change.add, *change.remove):
        if registry.read(tag).external and not change.is_to_page:
            return f"{tag} is in an external namespace, which tagctl never changes."
    reverted = change.only(Origin.REVERT)
    for tag in change.add:
        if tag not in reverted.add and (reason := _objection_to_adding(registry, change, tag)):
            return reason
    if unknown := set(change.sets) - registry.namespaces.keys():
        return f'the registry has no namespace "{min(unknown)}".'
    if tags is None or not change.is_to_document:
        return None
    # Emptying a required namespace on request is how a wrong stamp is handed back to a sweep.
    emptied = [tag for tag in change.remove if change.why.get(tag) in MAY_EMPTY]
    allowed = {(MISSING_REQUIRED, namespace_name(registry, tag)) for tag in emptied}
    for violation in new_violations(registry, reverted.applied_to(tags), change.applied_to(tags)):
        if (violation.code, violation.subject) not in allowed:
            return f"the result would break the registry: {explain(registry, violation)}."
    return None


def _objection_to_adding(registry: Registry, change: Change, tag: str) -> str | None:
    if "*" in tag and not change.is_to_document:
        return None
    reading = registry.read(tag)
    if reading.defect:
        hint = did_you_mean(reading.canonical, registry.listed_tags())
        return f'"{tag}" is not a current tag of the registry.{hint}'
    if reading.is_template:
        return f'"{tag}" is a template that nothing filled in.'
    is_for_a_model = reading.namespace in registry.classifiable and not reading.is_reserved
    if change.why.get(tag) == Origin.MODEL and not is_for_a_model:
        return f"{tag} is not a tag that a model may set."
    return None


def staleness(registry: Registry, change: Change, live: Document) -> str | None:
    """How the subject has moved since planning, if in a way that matters to this change."""
    if change.content_hash not in (None, live.content_hash):
        return "its content has changed since the plan was made"
    moved = change.drift(registry, live.tags) or objection(registry, change, live.tags)
    return moved or objection_of_note(registry, change, live)


def objection_of_note(registry: Registry, change: Change, note: Document) -> str | None:
    """Why a note's program, or the tags in its text, rule out a change that the registry allows."""
    if change.is_revert:
        return None
    for tag in change.add:
        if tag not in note.tags and (reason := note.program.why_unwritable(tag)):
            return f"{reason}."
    if note.body_tags:
        after = (*change.applied_to(note.tags), *note.body_tags)
        for violation in new_violations(registry, note.all_tags, after):
            if violation.code != MISSING_REQUIRED:
                broken = explain(registry, violation)
                return f"with the #tags in its text, which tagctl does not edit, {broken}."
    return None


def places(registry: Registry, change: Change) -> dict[str, str]:
    """Each removed tag that an added one stands for: its new name, or its namespace's new value."""
    taken = {old: new for old, new in change.renames.items() if new in change.add}
    for old in (tag for tag in change.remove if tag not in taken):
        for new in (tag for tag in change.add if tag not in taken.values()):
            is_renamed = registry.read(old).canonical == new
            if is_renamed or namespace_name(registry, old) == namespace_name(registry, new):
                taken[old] = new
                break
    return taken


def scopes_after(change: Change, live: Document) -> Scopes | None:
    """The explicit scopes to write with the tags, or None to leave them as they are."""
    scopes = live.explicit_scopes
    # Renaming what is there now keeps any change that was made to the scopes since planning.
    after = change.scopes if change.is_revert else renamed_scopes(scopes, change.renames)
    return after if scopes and change.scopes and after != scopes else None


def loses_a_tag(registry: Registry, change: Change) -> bool:
    """Whether a document loses a tag with nothing in its place, other than by a revert."""
    if not (change.remove and change.is_to_document):
        return False
    after = change.applied_to(change.was or ())
    # A tag that another was renamed to is spoken for.
    refilled = {
        namespace_name(registry, tag) for tag in change.add if tag not in change.renames.values()
    }
    return any(
        change.why.get(tag) not in (Origin.REVERT, Origin.INGEST)
        and change.renames.get(tag, registry.read(tag).replacement) not in after
        and (change.why.get(tag) == Origin.REMOVE or namespace_name(registry, tag) not in refilled)
        for tag in change.remove
    )


def single_renames(change: Change, live: Document) -> list[tuple[str, ...]]:
    """The tags after each of several writes, in which every rename stands alone.

    A server that cannot be told new observation scopes carries a rename into them only when a
    write takes one tag out and puts one in.
    """
    steps = [live.tags]
    for old, new in change.renames.items():
        if old in steps[-1] and old in change.remove and new not in change.remove:
            steps.append(tuple(tag for tag in steps[-1] if tag != new))
            steps.append(tuple(new if tag == old else tag for tag in steps[-1]))
    steps.append(change.applied_to(steps[-1]))
    return [after for before, after in pairwise(steps) if set(before) != set(after)]
