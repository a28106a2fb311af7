"""What became of tagctl's writes to a document: erased, outdated, or replaced."""

from dataclasses import dataclass, field

from tagctl.policy.change import Origin, namespace_name
from tagctl.policy.document import Document
from tagctl.policy.rules import only_copying_gives, stated_tags
from tagctl.policy.verdict import Abstained
from tagctl.reconcile.history import History
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry


@dataclass
class Losses:
    """Those of tagctl's writes to a document that no longer hold, other than for a decision."""

    missing: list[str] = field(default_factory=list)
    """Added by tagctl and gone. These can be restored as they were."""
    returned: list[str] = field(default_factory=list)
    """Removed by tagctl and back."""
    outdated: list[str] = field(default_factory=list)
    """Gone, and chosen for a text that has changed, so they must be classified again."""
    replaced: list[str] = field(default_factory=list)
    """Gone, with someone else's value in their place, or deleted by a note's owner. That stays."""
    withdrawn: list[str] = field(default_factory=list)
    """Copied from front matter that no longer has them. The document may still."""

    @property
    def erased(self) -> bool:
        """Whether any was lost, and not replaced on purpose."""
        return bool(self.missing or self.returned or self.outdated)


def losses(registry: Registry, document: Document, prior: Prior) -> Losses:
    """Compare a document with its history."""
    found, history, decided = Losses(), prior.history, prior.decided
    if not (history.added or history.removed):
        return found
    meanings = {registry.read(tag).canonical for tag in document.tags if tag not in history.removed}
    for tag, write in history.removed.items():
        is_back = tag in document.tags and not registry.read(tag).external
        # In a note, only an old copy of the file can bring a tag back without its owner.
        is_owners = prior.has_owner and (
            write.hash_after == document.content_hash or tag not in write.renames
        )
        if is_back and not is_owners and decided.allows_removing(tag, Origin.RESTORE):
            found.returned.append(tag)
    heirs = set(map(history.renamed_to, found.returned))
    for tag in history.added:
        reading, name = registry.read(tag), namespace_name(registry, tag)
        if reading.external or not reading.is_current or reading.canonical in decided.has:
            continue
        is_there = tag in document.tags or reading.canonical in meanings
        if _is_withdrawn(registry, document, prior, tag, is_there):
            found.withdrawn.append(tag)
        if is_there or tag in found.withdrawn:
            continue
        rivals = _rivals(registry, document, tag)
        if not decided.allows_adding(tag, Origin.RESTORE):
            continue
        if any(_is_newcomer(each, tag, history) for each in rivals) or (
            prior.has_owner and history.added[tag].hash_after == document.content_hash
        ):
            found.replaced.append(tag)
        elif tag in heirs or not _needs_classifying_again(registry, document, prior, tag):
            found.missing.append(tag)
        elif not rivals and prior.verdicts.get(name) != Abstained():
            found.outdated.append(tag)
    return found


def _is_newcomer(rival: str, tag: str, history: History) -> bool:
    was = history.added[tag].was if tag in history.added else None
    return rival not in (was or ()) and rival not in history.added and rival not in history.removed


def _rivals(registry: Registry, document: Document, tag: str) -> list[str]:
    name = namespace_name(registry, tag)
    return [each for each in document.tags if namespace_name(registry, each) == name]


def _is_withdrawn(
    registry: Registry, document: Document, prior: Prior, tag: str, is_there: bool
) -> bool:
    source = prior.history.sources.get(tag)
    if source is None or document.front_matter is None:
        return False
    if source.content_hash == document.content_hash:
        return False
    # Older journals do not say what was copied. A guess may hold a restore back, but not remove.
    tags = {*document.tags, *prior.history.added}
    seems_copied = source.origin == Origin.RULE and only_copying_gives(
        registry, tag, document, tags, prior.now
    )
    if not (source.is_copied or (seems_copied and not is_there)):
        return False
    stated = {each.canonical for each in stated_tags(registry, document)}
    return registry.read(tag).canonical not in stated


def _needs_classifying_again(
    registry: Registry, document: Document, prior: Prior, tag: str
) -> bool:
    namespace, source = registry.read(tag).namespace, prior.history.sources.get(tag)
    if not (namespace and namespace.offered) or namespace.name in prior.decided.namespaces:
        return False
    if source and source.is_copied and document.front_matter:
        return False
    return prior.history.added[tag].hash_after != document.content_hash
