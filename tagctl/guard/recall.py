"""Rewrite a recall's tag filter: to find each spelling of a tag, and to leave out hidden values."""

from dataclasses import dataclass
from itertools import product
from math import prod

from tagctl.bank.filters import Group, any_of
from tagctl.reconcile.retain import respelt
from tagctl.registry.model import Registry

# An exact match needs a leaf for each combination of spellings.
MOST_COMBINATIONS = 64


@dataclass(frozen=True)
class Filter:
    """What a recall asks of tags. A memory must pass `tags` and every group."""

    tags: list[str]
    match: str
    groups: list[Group]


def in_every_spelling(registry: Registry, asked: Filter) -> Filter:
    """The same filter, with each tag standing for all of its spellings."""
    groups = [_rewritten(registry, group) for group in asked.groups]
    if not asked.tags:
        return Filter(asked.tags, asked.match, groups)
    own = _rewritten(registry, {"tags": asked.tags, "match": asked.match})
    if "tags" in own:
        return Filter(own["tags"], own["match"], groups)
    # No tags under `exact` would ask for untagged memories, and under `any` it asks for nothing.
    return Filter([], "any", [own, *groups])


def without_hidden(registry: Registry, asked: Filter) -> Filter:
    """Return the filter, narrowed to leave out each hidden value that it does not ask for."""
    named = [*asked.tags, *(tag for group in asked.groups for tag in _asked_for(group))]
    unasked = set(registry.hidden).difference(registry.read(tag).canonical for tag in named)
    if not unasked:
        return asked
    spellings = (each for tag in unasked for each in registry.spellings(tag))
    return Filter(asked.tags, asked.match, [*asked.groups, {"not": any_of(spellings)}])


def _asked_for(group: Group, is_negated: bool = False) -> list[str]:
    if "not" in group:
        return _asked_for(group["not"], not is_negated)
    if "tags" in group:
        return [] if is_negated else group["tags"]
    return [
        tag for parts in group.values() for each in parts for tag in _asked_for(each, is_negated)
    ]


def _rewritten(registry: Registry, group: Group) -> Group:
    if "not" in group:
        return {"not": _rewritten(registry, group["not"])}
    if "tags" not in group:
        return {key: [_rewritten(registry, each) for each in parts] for key, parts in group.items()}
    choices = [_spellings(registry, tag) for tag in group["tags"]]
    if group.get("resolve", "exact") != "exact" or all(len(each) == 1 for each in choices):
        return group
    match = group.get("match", "any_strict")
    if match in ("any", "any_strict") or (len(choices) == 1 and match != "exact"):
        tags = dict.fromkeys(tag for spellings in choices for tag in spellings)
        return {"tags": list(tags), "match": match.replace("all", "any")}
    if match in ("all", "all_strict"):
        return {"and": [{"tags": each, "match": match.replace("all", "any")} for each in choices]}
    if match != "exact":
        return group
    combinations: list[tuple[str, ...]] = [tuple(group["tags"])]
    combinations.append(tuple(respelt(registry, tag) for tag in group["tags"]))
    if prod(map(len, choices)) <= MOST_COMBINATIONS:
        combinations += product(*choices)
    return {"or": [{"tags": list(each), "match": match} for each in dict.fromkeys(combinations)]}


def _spellings(registry: Registry, tag: str) -> list[str]:
    """Return the tag, and the others that the guard would store as the same one."""
    meaning = respelt(registry, tag)
    return [each for each in registry.spellings(tag) if respelt(registry, each) == meaning]
