"""What a recall's filter finds. Impact, audit and `recall` all go by this one model."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from tagctl.config import RecallFilter
from tagctl.policy.change import namespace_name
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches

Group = dict[str, Any]
"""A tag group as Hindsight takes it: a leaf with `tags`, or one of `and`, `or` and `not`."""


def matches(group: Group, tags: Collection[str]) -> bool:
    """Whether a memory with these tags passes a tag group."""
    if "and" in group:
        return all(matches(part, tags) for part in group["and"])
    if "or" in group:
        return any(matches(part, tags) for part in group["or"])
    if "not" in group:
        return not matches(group["not"], tags)
    wanted, mode = set(group["tags"]), group.get("match") or "any_strict"
    if mode == "exact":
        return wanted == set(tags)
    if not tags:
        return not mode.endswith("_strict")
    return not wanted.isdisjoint(tags) if mode.startswith("any") else wanted.issubset(tags)


def finds(registry: Registry, recall: RecallFilter, tags: Collection[str]) -> bool:
    """Whether a memory with these tags passes a filter."""
    return all(matches(group, tags) for group in groups_for(registry, recall, tags))


def groups_for(registry: Registry, recall: RecallFilter, in_use: Collection[str]) -> list[Group]:
    """Return a filter as tag groups, all of which a memory must pass.

    Hindsight has no globs and no `or_none`, so those are spelt out from the tags `in_use`.
    """
    groups: list[Group] = []
    if recall.match == "or_none":
        groups += _value_or_none(registry, recall.tags, in_use)
    elif recall.tags:
        groups.append({"tags": recall.tags, "match": recall.match})
    excluded = [tag for tag in recall.exclude if "*" not in tag]
    for glob in (each for each in recall.exclude if "*" in each):
        excluded += [tag for tag in in_use if glob_matches(glob, tag)]
    if excluded:
        groups.append({"not": any_of(excluded)})
    return groups


def needs_tags_in_use(recall: RecallFilter) -> bool:
    """Whether `groups_for` needs a bank's tags to spell a filter out."""
    return recall.match == "or_none" or any("*" in tag for tag in recall.exclude)


def any_of(tags: Iterable[str]) -> Group:
    """Return the group that a memory passes if it has one of these tags."""
    return {"tags": sorted(set(tags)), "match": "any_strict"}


@lru_cache(maxsize=8)
def hidden_tags(registry: Registry) -> frozenset[str]:
    """Return every spelling of the values that the guard leaves out of recalls."""
    return frozenset(each for tag in registry.hidden for each in registry.spellings(tag))


def _value_or_none(
    registry: Registry, wanted: Collection[str], in_use: Collection[str]
) -> Iterable[Group]:
    meanings = {registry.read(tag).canonical for tag in wanted}
    for name in dict.fromkeys(namespace_name(registry, tag) for tag in wanted):
        namespace = registry.namespaces.get(name)
        undecided = namespace.unclassified_tag if namespace else None
        own = [tag for tag in (*wanted, *in_use) if namespace_name(registry, tag) == name]
        mine = [tag for tag in own if registry.read(tag).canonical in meanings]
        others = [tag for tag in own if tag not in mine and tag != undecided]
        if ":" not in mine[0]:  # A bare tag has no namespace to be undecided in.
            yield any_of(mine)
        elif others:
            yield {"or": [any_of(mine), {"not": any_of(others)}]}
