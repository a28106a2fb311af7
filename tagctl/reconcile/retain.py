"""What the guard adds to a retain's tags. Only a person's decision takes one away."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from tagctl.policy.change import Origin
from tagctl.policy.check import BROKEN_CONSTRAINT, TOO_MANY_VALUES, check, new_violations
from tagctl.policy.document import Document
from tagctl.policy.rules import stated_tags
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry
from tagctl.registry.schema import RuleSpec


def respelt(registry: Registry, tag: str) -> str:
    """Return the spelling under which the guard stores a tag, and looks for it in a recall.

    A namespace that is not kept may name owners, where `Alice` and `alice` can be two people.
    There, only an alias or a replacement that the registry spells out counts.
    """
    reading = registry.read(tag)
    if not reading.repairable:
        return tag
    is_listed = tag in registry.spellings(reading.canonical)
    if is_listed or registry.keeps(reading.namespace) or reading.canonical in registry.hidden:
        return reading.canonical
    return tag


def added_to_append(registry: Registry, sent: Sequence[str], stored: Sequence[str]) -> list[str]:
    """Return the stored tags that an append carries on."""
    filled = {registry.read(tag).namespace for tag in sent}
    offered = []
    for tag in kept(registry, stored):
        namespace = registry.read(tag).namespace
        if namespace not in filled or _may_join_others(registry, tag):
            offered.append(tag)
    return _fitting(registry, sent, offered, stored)


def copied_again(
    registry: Registry, stored: Document, tags: Sequence[str], now: datetime
) -> list[str]:
    """Return the stored tags that the front matter gave, where an append with `tags` has none."""
    filled = {registry.read(tag).namespace for tag in tags}
    copied = _given_by(registry, _copying_rules(registry), stored, tags, now)
    return [t for t in copied if t in stored.tags and registry.read(t).namespace not in filled]


def added_to_new(registry: Registry, sent: Document, now: datetime) -> list[str]:
    """Return the tags that the rules give a new document."""
    return _given_by(registry, registry.spec.rules, sent, sent.tags, now)


def added_to_replacement(
    registry: Registry, sent: Document, stored: Document, now: datetime
) -> list[str]:
    """Return the front matter's tags, the stored ones where there is none, then the rules'."""
    rules = registry.spec.rules
    added = _given_by(registry, _copying_rules(registry), sent, sent.tags, now)

    filled = {registry.read(tag).namespace for tag in (*sent.tags, *added)}
    # What hid the old text must not hide the new one.
    withdrawn = _withdrawn(registry, sent, stored).union(registry.hidden)
    offered = []
    for tag in kept(registry, stored.tags):
        if registry.read(tag).namespace not in filled and tag not in withdrawn:
            offered.append(tag)
    added += _fitting(registry, [*sent.tags, *added], offered, stored.tags)

    return added + _given_by(registry, rules, sent, [*sent.tags, *added], now)


def as_decided(
    registry: Registry,
    decided: Decided,
    sent: Sequence[str],
    added: Sequence[str],
    stored: Sequence[str],
) -> list[str]:
    """Return a retain's tags, and those that the guard adds, as people's decisions leave them."""
    spelling = {respelt(registry, tag): tag for tag in decided.kept}
    present = {registry.read(tag).canonical for tag in stored}
    tags = []
    ruled_out = decided.unwanted_in(sent)
    for tag in (each for each in sent if each not in ruled_out):
        if not decided.is_dropped(tag) or registry.read(tag).canonical in present:
            tags.append(tag if tag in decided.kept else respelt(registry, tag))
    for tag in (decided.renamed.get(each, each) for each in added):
        if registry.read(tag).canonical in present or decided.allows_adding(tag, Origin.RULE):
            tags.append(spelling[tag] if spelling.get(tag) in stored else tag)
    unwanted = decided.unwanted_in(tags)
    tags = [tag for tag in dict.fromkeys(tags) if tag not in unwanted]
    return [*tags, *decided.missing_from(tags)]


def kept(registry: Registry, stored: Iterable[str]) -> list[str]:
    """Return those of the stored tags that a retain may carry on, respelt."""
    tags = []
    for reading in map(registry.read, stored):
        if reading.is_current and registry.keeps(reading.namespace):
            tags.append(respelt(registry, reading.tag))
    return list(dict.fromkeys(tags))


def _copying_rules(registry: Registry) -> list[RuleSpec]:
    rules = registry.spec.rules
    return [rule.model_copy(update={"add": [], "set": []}) for rule in rules if rule.copy_tags]


def _may_join_others(registry: Registry, tag: str) -> bool:
    """Whether a stored tag is carried even if the append has its own value in that namespace."""
    namespace = registry.read(tag).namespace
    if namespace is None or tag == namespace.unclassified_tag:
        return False
    return namespace.spec.set_by == "model"


def _fitting(
    registry: Registry, sent: Sequence[str], offered: Sequence[str], stored: Sequence[str]
) -> list[str]:
    """Return the offered tags that break no limit or constraint beside those that were sent."""
    fitting = [tag for tag in offered if tag not in sent]
    while True:
        blamed: set[str] = set()
        for violation in new_violations(registry, sent, [*sent, *fitting]):
            # A constraint that the document broke already is no fault of this retain's.
            is_new = violation.code == BROKEN_CONSTRAINT and violation not in check(
                registry, stored
            )
            if is_new or violation.code == TOO_MANY_VALUES:
                blamed |= violation.tags
        culprits = [tag for tag in fitting if registry.read(tag).canonical in blamed]
        if not culprits:
            return fitting
        fitting.remove(culprits[-1])


def _withdrawn(registry: Registry, sent: Document, stored: Document) -> set[str]:
    """Return the tags that the old front matter had and the new one lacks."""
    # With front matter that cannot be read, nothing says that its author took a tag out.
    if sent.front_matter is None:
        return set()
    before = {each.canonical for each in stated_tags(registry, stored)}
    return before - {each.canonical for each in stated_tags(registry, sent)}


def _given_by(
    registry: Registry,
    rules: Sequence[RuleSpec],
    document: Document,
    tags: Sequence[str],
    now: datetime,
) -> list[str]:
    """Return what these rules add to a document that has these tags, none of which they replace."""
    tagged = replace(document, tags=tuple(tags))
    editor = TagEditor(registry, tagged, Prior(now=now), rules=rules, fixed=tags)
    known = {*tags, *(registry.read(tag).canonical for tag in tags)}
    return [tag for tag in editor.tags if tag not in known]
