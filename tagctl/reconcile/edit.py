"""A person's edit of documents' tags, as `tagctl tag` takes it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tagctl.errors import InputError, did_you_mean
from tagctl.policy.change import (
    Change,
    DocumentChange,
    Origin,
    namespace_name,
    objection,
    objection_of_note,
)
from tagctl.policy.check import TOO_MANY_VALUES, new_violations
from tagctl.policy.document import Document
from tagctl.policy.typed_tags import current_tag
from tagctl.registry.model import Registry
from tagctl.registry.tags import name_of


@dataclass(frozen=True)
class PersonsEdit:
    """Tags to add and remove, namespaces to have nothing else, and namespaces to hand back."""

    add: tuple[str, ...]
    remove: tuple[str, ...]
    sets: tuple[str, ...]
    releases: tuple[str, ...]
    reason: str | None


def parse_edit(
    registry: Registry,
    add: Iterable[str],
    remove: Iterable[str],
    set_to: Iterable[str],
    release: Iterable[str],
    reason: str | None,
) -> PersonsEdit:
    """Check an edit against the registry and itself. Raises InputError."""
    added = [current_tag(registry, tag, "--add") for tag in add]
    values = [current_tag(registry, tag, "--set") for tag in set_to]
    if bare := [tag for tag in values if registry.read(tag).namespace is None]:
        raise InputError(f'--set: "{bare[0]}" has no namespace to replace. Use --add.')
    edit = PersonsEdit(
        add=tuple(dict.fromkeys([*values, *added])),
        remove=tuple(dict.fromkeys(remove)),
        sets=tuple(dict.fromkeys(namespace_name(registry, tag) for tag in values)),
        releases=tuple(dict.fromkeys(_namespace(registry, name) for name in release)),
        reason=(reason or "").strip() or None,
    )
    if not (edit.add or edit.remove or edit.releases):
        raise InputError("give at least one of --add, --remove, --set and --release.")
    for tag in (*edit.add, *edit.remove):
        if registry.read(tag).external:
            raise InputError(f"{tag} is in an external namespace, which tagctl never changes.")
        if (name := namespace_name(registry, tag)) in edit.releases:
            raise InputError(f"--release {name} hands back what {tag} would decide. Keep one.")
    if both := set(edit.add) & set(edit.remove):
        raise InputError(f"{min(both)} is both added and removed. Keep one.")
    return edit


def change_for_edit(
    registry: Registry, document: Document, edit: PersonsEdit, after: str
) -> Change:
    """The edit as a change to one document. Raises InputError if the registry forbids it."""
    tag_for = document.program.tag_for
    edit = replace(edit, add=tuple(map(tag_for, edit.add)), remove=tuple(map(tag_for, edit.remove)))
    unwanted = {registry.read(tag).canonical for tag in edit.remove}
    remove = [
        tag
        for tag in dict.fromkeys(document.tags)
        if tag not in edit.add
        and not registry.read(tag).external
        and (
            registry.read(tag).canonical in (*unwanted, *edit.add)
            or namespace_name(registry, tag) in edit.sets
        )
    ]
    # One that a retain has just erased is ruled out all the same.
    there = {registry.read(tag).canonical for tag in document.tags}
    remove += sorted(unwanted - there - set(edit.add))
    change = DocumentChange(
        id=document.id,
        add=edit.add,
        remove=tuple(remove),
        why=dict.fromkeys([*edit.add, *remove, *edit.releases], str(Origin.PERSON)),
        was=document.tags,  # With no hash, since a decision holds when the text grows.
        sets=edit.sets,
        releases=edit.releases,
        reason=edit.reason,
        after=after,
    )
    if reason := objection(registry, change, document.tags):
        broken = new_violations(registry, document.tags, change.applied_to(document.tags))
        is_full = any(v.code == TOO_MANY_VALUES and v.subject not in edit.sets for v in broken)
        hint = " To replace its value, use --set." if is_full else ""
        raise InputError(f"{document.id}: {reason}{hint}")
    if reason := objection_of_note(registry, change, document):
        raise InputError(f"{document.id}: {reason}")
    return change


def _namespace(registry: Registry, name: str) -> str:
    namespace = registry.find_namespace(name)
    if namespace is None:
        hint = did_you_mean(name_of(name), registry.namespaces)
        raise InputError(f'--release: the registry has no namespace "{name}".{hint}')
    return namespace.name
