"""What a person says by a change: by an answer, an edit, a request, a redo or a revert."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tagctl.errors import InputError, did_you_mean
from tagctl.policy.change import Change, Origin
from tagctl.policy.check import BROKEN_CONSTRAINT, new_violations
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import TAG_LISTS
from tagctl.reconcile.requests import Requests
from tagctl.reconcile.revert import NetWrite
from tagctl.registry.model import Namespace, Registry

Said = dict[str, Any]
"""Some of a decision's fields."""


def said_by(
    registry: Registry, change: Change, before: Decided, classifiers: Mapping[str, str]
) -> Said:
    """Return what a person says by a change. `change.was` is the subject's tags now.

    `classifiers` has the one that chose each tag which tagctl has written on it.
    """
    if not change.is_to_document:
        return {"redone": change.redone}
    after = change.applied_to(change.was or ())
    meanings = {registry.read(tag).canonical for tag in after}
    # Taking off a second spelling of a tag says nothing against the tag.
    gone = [tag for tag in change.remove if registry.read(tag).canonical not in meanings]
    add = list(filter(change.is_by_a_person, change.add))
    remove = list(filter(change.is_by_a_person, gone))
    if change.after is None:  # A plan also carries out what was decided before it.
        add = [tag for tag in add if change.why.get(tag) != Origin.PERSON or tag not in before.has]
        remove = [tag for tag in remove if not before.forbids(tag)]
    dropped = [tag for tag in gone if change.why.get(tag) == Origin.REMOVE]
    renames = {}
    for old, new in change.renames.items():
        if change.why.get(old) == Origin.RENAME:
            renames[old] = new
    own_reasons = [change.why.get(tag) for tag in (*add, *remove)]
    return {
        "add": (*add, *needed_by(registry, add, after)),
        "remove": remove,
        "sets": change.sets,
        "releases": change.releases,
        "dropped": dropped,
        "redone": change.redone,
        "classifiers": {tag: classifiers[tag] for tag in dropped if tag in classifiers},
        "renames": renames,
        "reason": change.reason or next((r for r in own_reasons if r != Origin.PERSON), None),
    }


def said_by_revert(
    net: NetWrite, after: Collection[str], others: Decided, classifiers: Mapping[str, str]
) -> Said:
    """Return what a person says by reverting a run's write, which leaves the subject `after`.

    `others` is what people have decided apart from that run, which stands.
    """
    if net.pages:
        return {}
    withheld = sorted(net.added.difference(after, others.has))
    kept = [tag for tag in sorted(net.removed) if tag in after and not others.forbids(tag)]
    chosen = {tag: classifiers[tag] for tag in withheld if tag in classifiers}
    return {"withheld": withheld, "kept": kept, "classifiers": chosen}


def new_names_in(registry: Registry, decided: Decided, requests: Requests) -> dict[str, str]:
    """Return the new name that the requests give to each tag in a subject's decisions."""
    names = {}
    for old in sorted(_tags_named_in(registry, decided)) if requests and decided else ():
        new = requests.new_name(registry, old)
        if new and not registry.read(new).defect:
            names[old] = new
    return names


def _tags_named_in(registry: Registry, decided: Decided) -> set[str]:
    named = (tag for each in decided.decisions for key in TAG_LISTS for tag in getattr(each, key))
    return {registry.read(tag).canonical for tag in named}


def needed_by(registry: Registry, given: Collection[str], tags: Collection[str]) -> list[str]:
    """Return the other tags without which a constraint would keep those given off the document."""
    kept = list(tags) if given else []
    for tag in [each for each in kept if each not in given]:
        without = [each for each in kept if each != tag]
        broken = (v for v in new_violations(registry, kept, without) if v.code == BROKEN_CONSTRAINT)
        if not any(violation.tags & set(given) for violation in broken):
            kept = without
    return [tag for tag in kept if tag not in given]


def tags_given(registry: Registry, namespace: Namespace, values: Sequence[str]) -> tuple[str, ...]:
    """Return the tags that a person's answer stands for. With no value, none fits."""
    if not values:
        return tuple(filter(None, [namespace.unclassified_tag]))
    tags = []
    for value in values:
        reading = registry.read(namespace.tag(value.removeprefix(namespace.tag(""))))
        if not reading.is_current:
            hint = did_you_mean(value.lower(), namespace.spec.values)
            raise InputError(f'"{value}" is not a value of {namespace.name}.{hint}')
        if reading.canonical not in tags:
            tags.append(reading.canonical)
    if namespace.spec.max and len(tags) > namespace.spec.max:
        raise InputError(f"{namespace.name} takes at most {namespace.spec.max}.")
    return tuple(tags)
