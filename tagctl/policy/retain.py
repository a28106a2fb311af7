"""The tags that a retain should store, given what was sent and what the document has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from tagctl.policy.check import Violation, new_violations
from tagctl.policy.document import Document
from tagctl.policy.editor import TagEditor
from tagctl.policy.prior import Prior
from tagctl.policy.rules import stated_tags
from tagctl.registry.model import Registry
from tagctl.registry.schema import RuleSpec


@dataclass(frozen=True)
class Merged:
    """The tags to store, and those that had to give way."""

    tags: list[str]
    refused: list[str]
    """Sent, and in conflict with a stored tag."""
    lost: list[str]
    """Stored in a kept namespace, and replaced, withdrawn or not allowed beside what was sent."""


def for_new(registry: Registry, sent: Document, now: datetime) -> Merged:
    """What was sent, repaired, and the rules' tags: just what a plan would leave it with."""
    return Merged(_edited(registry, sent, sent.tags, registry.spec.rules, now), [], [])


def for_append(registry: Registry, sent: Sequence[str], stored: Sequence[str]) -> Merged:
    """The stored tags of kept namespaces, and those sent that can stand beside them."""
    return join(registry, kept(registry, stored), sent, stored)


def for_replacement(registry: Registry, sent: Document, stored: Document, now: datetime) -> Merged:
    """What was sent, the front matter's tags, the stored ones where there is none, then rules."""
    rules = registry.spec.rules
    copying = [rule.model_copy(update={"add": []}) for rule in rules if rule.copy_tags]
    tags = _edited(registry, sent, sent.tags, copying, now)
    filled = {registry.read(tag).namespace for tag in tags}
    withdrawn = {each.canonical for each in stated_tags(registry, stored)}
    # With front matter that cannot be read, nothing says that its author took a tag out.
    if sent.front_matter is None:
        withdrawn.clear()
    withdrawn -= {each.canonical for each in stated_tags(registry, sent)}
    offered = [
        tag
        for tag in kept(registry, stored.tags)
        if registry.read(tag).namespace not in filled and tag not in withdrawn
    ]
    carried = list(offered)
    while carried and (broken := _unheard_of(registry, [*tags, *carried], tags, stored.tags)):
        carried.remove(_culprit(broken, carried))
    tags = _edited(registry, sent, [*tags, *carried], rules, now)
    return Merged(tags, [], [tag for tag in kept(registry, stored.tags) if tag not in tags])


def join(
    registry: Registry, first: Sequence[str], sent: Sequence[str], stored: Sequence[str]
) -> Merged:
    """Add what was sent, repaired, to tags that win any conflict with it.

    The result has no violation that neither `sent` nor `stored` had.
    """
    offered, winners = repaired(registry, sent), list(first)
    while True:
        added = _beside(registry, winners, offered)
        tags = list(dict.fromkeys([*winners, *added]))
        broken = _unheard_of(registry, tags, sent, stored)
        if not (broken and winners):
            refused = [tag for tag in offered if tag not in tags]
            return Merged(tags, refused, [tag for tag in first if tag not in tags])
        winners.remove(_culprit(broken, winners))


def _beside(registry: Registry, winners: Sequence[str], sent: Sequence[str]) -> list[str]:
    """Those sent that break no limit or constraint together with one of the winners."""
    added = [tag for tag in sent if tag not in winners]
    standing = {registry.read(tag).canonical for tag in winners}
    while True:
        violations = new_violations(registry, winners, [*winners, *added])
        clashing = {tag for each in violations if each.tags & standing for tag in each.tags}
        # An owner's tag is never taken off for the sake of one of ours.
        losers = [
            reading.tag
            for reading in map(registry.read, added)
            if reading.canonical in clashing
            and (not reading.external or _is_kept(registry, reading.tag))
        ]
        if not losers:
            return added
        added.remove(losers[-1])


def _unheard_of(
    registry: Registry, tags: Sequence[str], sent: Sequence[str], stored: Sequence[str]
) -> list[Violation]:
    """The violations in these tags that neither the sent nor the stored ones had."""
    beyond_stored = new_violations(registry, stored, tags)
    return [each for each in new_violations(registry, sent, tags) if each in beyond_stored]


def _culprit(broken: Iterable[Violation], candidates: Sequence[str]) -> str:
    """The last of these tags that has a part in a violation, or else just the last."""
    blamed = {tag for violation in broken for tag in violation.tags}
    return next((tag for tag in reversed(candidates) if tag in blamed), candidates[-1])


def kept(registry: Registry, stored: Sequence[str]) -> list[str]:
    """Those of the stored tags that a retain carries on, repaired."""
    return repaired(registry, [tag for tag in stored if _is_kept(registry, tag)])


def _is_kept(registry: Registry, tag: str) -> bool:
    reading = registry.read(tag)
    return reading.is_current and reading.namespace is not None and reading.namespace.is_kept


def repaired(registry: Registry, tags: Collection[str]) -> list[str]:
    """The tags with their aliases, spellings and deprecations repaired."""
    return TagEditor(registry, Document("", tuple(tags), ""), rules=()).tags


def _edited(
    registry: Registry,
    document: Document,
    tags: Iterable[str],
    rules: Sequence[RuleSpec],
    now: datetime,
) -> list[str]:
    tagged = replace(document, tags=tuple(tags))
    return TagEditor(registry, tagged, Prior(now=now), rules=rules).tags
