"""One change: what it does, whether it is allowed, and whether it still applies."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from itertools import pairwise

from tagctl.errors import did_you_mean
from tagctl.policy.check import MISSING_REQUIRED, new_violations
from tagctl.policy.document import SETTINGS, Document, Key, Kind, Scopes, renamed_scopes
from tagctl.policy.explain import explain
from tagctl.registry.model import Registry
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


@value
class Change:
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
    """In a plan for several."""
    line: int | None = field(default=None, compare=False)

    @property
    def key(self) -> Key:
        return self.kind, self.id

    def applied_to(self, tags: Iterable[str]) -> tuple[str, ...]:
        """Other tags keep their order, and even their duplicates."""
        if self.becomes is not None:
            return self.becomes
        kept = [tag for tag in tags if tag not in self.remove]
        return (*kept, *(tag for tag in self.add if tag not in kept))

    def holds_in(self, tags: Sequence[str]) -> bool:
        if self.becomes is not None:
            return tuple(tags) == self.becomes
        return all(tag in tags for tag in self.add) and not any(tag in tags for tag in self.remove)

    @property
    def is_revert(self) -> bool:
        return Origin.REVERT in self.why.values()

    def only(self, origin: Origin) -> "Change":
        """The tags that it adds and removes for one reason, and nothing else of it."""
        add = tuple(tag for tag in self.add if self.why.get(tag) == origin)
        remove = tuple(tag for tag in self.remove if self.why.get(tag) == origin)
        return Change(self.id, add, remove) if add or remove else _NOTHING


_NOTHING = Change("")


def change_to(
    subject: Document, tags: Sequence[str], why: Mapping[str, str], renames: Mapping[str, str]
) -> Change | None:
    """The change that gives the subject these tags, or None if it has them."""
    add = tuple(sorted(set(tags) - set(subject.tags)))
    remove = tuple(sorted(set(subject.tags) - set(tags)))
    becomes = tuple(tags) if subject.kind == "tag_group" else None
    if not add and not remove and becomes in (None, subject.tags):
        return None
    return Change(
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


def namespace_name(registry: Registry, tag: str) -> str:
    """The namespace that a tag competes in, registered or not."""
    namespace = registry.read(tag).namespace
    return namespace.name if namespace else tag.partition(":")[0]


def objection(registry: Registry, change: Change, tags: Collection[str] | None) -> str | None:
    """Why the registry forbids this change to a subject with these tags, if it does.

    What a revert puts back is the journal's to vouch for, not the registry's.
    """
    if both := set(change.add) & set(change.remove):
        return f"{min(both)} is both added and removed."
    for tag in (*change.add, *change.remove):
        if registry.read(tag).external:
            return f"{tag} is in an external namespace, which tagctl never changes."
    reverted = change.only(Origin.REVERT)
    for tag in (tag for tag in change.add if tag not in reverted.add):
        reading = registry.read(tag)
        if reading.defect:
            hint = did_you_mean(reading.canonical, registry.listed_tags())
            return f'"{tag}" is not a current tag of the registry.{hint}'
        if reading.is_template:
            return f'"{tag}" is a template that nothing filled in.'
        if change.why.get(tag) == Origin.MODEL and reading.namespace not in registry.classifiable:
            return f"{tag} is not a tag that a model may set."
    if tags is None or change.kind != "document":
        return None
    # Emptying a required namespace on request is how a wrong stamp is handed back to a sweep.
    emptied = change.only(Origin.REMOVE).remove + change.only(Origin.RESTORE).remove
    allowed = {(MISSING_REQUIRED, namespace_name(registry, tag)) for tag in emptied}
    for violation in new_violations(registry, reverted.applied_to(tags), change.applied_to(tags)):
        if (violation.code, violation.subject) not in allowed:
            return f"the result would break the registry: {explain(registry, violation)}."
    return None


def staleness(registry: Registry, change: Change, live: Document) -> str | None:
    """How the subject has moved since planning, if in a way that matters to this change."""
    if change.content_hash not in (None, live.content_hash):
        return "its content has changed since the plan was made"
    if change.becomes is not None and change.was != live.tags:
        what = "value has" if change.kind in SETTINGS else "tags have"
        return f"its {what} changed since the plan was made"
    if change.was is not None:
        touched = {namespace_name(registry, tag) for tag in (*change.add, *change.remove)}
        moved = {namespace_name(registry, tag) for tag in set(change.was) ^ set(live.tags)}
        if clash := touched & moved:
            return f"its {min(clash)} tags have changed since the plan was made"
    return objection(registry, change, live.tags)


def scopes_after(change: Change, live: Document) -> Scopes | None:
    """The explicit scopes to write with the tags, or None to leave them as they are."""
    scopes = live.explicit_scopes
    # Renaming what is there now keeps any change that was made to the scopes since planning.
    after = change.scopes if change.is_revert else renamed_scopes(scopes, change.renames)
    return after if scopes and change.scopes and after != scopes else None


def loses_a_tag(registry: Registry, change: Change) -> bool:
    """Whether a document loses a tag with nothing in its place, other than by a revert."""
    if not change.remove:
        return False
    after = change.applied_to(change.was or ())
    # A tag that another was renamed to is spoken for.
    refilled = {
        namespace_name(registry, tag) for tag in change.add if tag not in change.renames.values()
    }
    return change.kind == "document" and any(
        change.why.get(tag) != Origin.REVERT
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
