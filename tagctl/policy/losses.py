"""What became of tagctl's writes to a document: erased, outdated, or changed on purpose."""

from dataclasses import dataclass, field

from tagctl.policy.change import Origin, namespace_name
from tagctl.policy.document import Document
from tagctl.policy.history import History
from tagctl.policy.prior import Prior
from tagctl.policy.rules import only_copying_gives, stated_tags
from tagctl.policy.verdict import Abstained
from tagctl.policy.word import FOUND, Statement, Word, needed_by
from tagctl.registry.model import Registry, ResolvedTag


@dataclass
class Losses:
    """Those of tagctl's writes to a document that no longer hold, other than a person's word."""

    missing: list[str] = field(default_factory=list)
    """Added by tagctl and gone. These can be restored as they were."""
    returned: list[str] = field(default_factory=list)
    """Removed by tagctl and back."""
    outdated: list[str] = field(default_factory=list)
    """Gone, and chosen for a text that has changed, so they must be classified again."""
    replaced: list[str] = field(default_factory=list)
    """Gone, with someone else's value in their place. That is a decision, not a loss."""
    withdrawn: list[str] = field(default_factory=list)
    """Copied from front matter that no longer has them. The document may still."""

    @property
    def erased(self) -> bool:
        """Whether any was lost, and not replaced on purpose."""
        return bool(self.missing or self.returned or self.outdated)


def losses(registry: Registry, document: Document, prior: Prior) -> Losses:
    """Compare a document with its history."""
    found, history, word = Losses(), prior.history, prior.word
    if not (history.added or history.removed):
        return found
    meanings = {registry.read(tag).canonical for tag in document.tags if tag not in history.removed}
    found.returned = [
        tag
        for tag in history.removed
        if tag in document.tags and not registry.read(tag).external and tag not in word.has
    ]
    heirs = set(map(history.renamed_to, found.returned))
    for tag in history.added:
        reading, name = registry.read(tag), namespace_name(registry, tag)
        if reading.external or not reading.is_current or reading.canonical in word.has:
            continue
        is_there = tag in document.tags or reading.canonical in meanings
        if _is_withdrawn(registry, document, prior, tag, is_there):
            found.withdrawn.append(tag)
        if is_there or tag in found.withdrawn:
            continue
        rivals = _rivals(registry, document, tag)
        if any(_is_newcomer(each, tag, history) for each in rivals):
            found.replaced.append(tag)
        elif word.forbids(tag):
            continue
        elif tag in heirs or not _needs_classifying_again(registry, document, prior, tag):
            found.missing.append(tag)
        elif not rivals and prior.verdicts.get(name) != Abstained():
            found.outdated.append(tag)
    return found


def found_in_place(
    registry: Registry, document: Document, prior: Prior, date: str
) -> Statement | None:
    """The statement that someone made by putting another value in place of an expected one."""
    history, word = prior.history, prior.word
    present = dict.fromkeys(registry.read(tag).canonical for tag in document.tags)
    add: set[str] = set()
    remove: set[str] = set()
    for tag in dict.fromkeys([*history.added, *word.has]):
        reading = registry.read(tag)
        if reading.canonical in present or not _would_be_a_person(registry, document, prior, tag):
            continue
        for rival in map(registry.read, _rivals(registry, document, tag)):
            is_valid = rival.is_current and not (rival.external or rival.is_template)
            if (
                is_valid
                and rival.canonical not in word.has
                and _is_a_new_choice(rival, tag, history, word)
            ):
                add.add(rival.canonical)
                remove.add(reading.canonical)
    if not add:
        return None
    return Statement(
        id=document.id,
        add=(*sorted(add), *needed_by(registry, add, [*present])),
        remove=tuple(sorted(remove)),
        by=FOUND,
        date=date,
        hash=document.content_hash,
    )


def _would_be_a_person(registry: Registry, document: Document, prior: Prior, tag: str) -> bool:
    """Whether another value in this tag's place is to be taken for a person's choice."""
    history, word, reading = prior.history, prior.word, registry.read(tag)
    if reading.namespace is None or not reading.is_current or word.forbids(tag):
        return False
    texts = {history.added[tag].hash_after} if tag in history.added else set()
    if said := word.has.get(tag):
        texts.add(said.hash)
        # With no write to show what else was there, a second value proves nothing.
        stood_alone = reading.namespace.spec.max == 1 or reading.namespace.name in word.exact
        if tag not in history.added and not stood_alone and said.by != FOUND:
            return False
    # A value that comes with a new text is its writer's, which is no match for a person's.
    is_a_persons = reading.namespace.name in word.namespaces or history.is_copied(tag)
    return document.content_hash in texts or not is_a_persons


def _is_a_new_choice(rival: ResolvedTag, tag: str, history: History, word: Word) -> bool:
    if rival.canonical in word.lacks:
        return word.lacks[rival.canonical].by == FOUND  # They have changed their mind.
    return _is_newcomer(rival.tag, tag, history)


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
    if not (namespace and namespace.offered) or namespace.name in prior.word.namespaces:
        return False
    if source and (source.origin is None or (source.is_copied and document.front_matter)):
        return False
    return prior.history.added[tag].hash_after != document.content_hash
