"""What earlier work says of a document: verdicts, reviews, and tagctl's own past writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from tagctl.policy.change import Change, Origin, namespace_name
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled, Verdict
from tagctl.registry.model import Namespace, Registry
from tagctl.util.value_class import value

_AUTOMATIC = (Origin.ALIAS, Origin.DEPRECATED, Origin.RULE, Origin.MODEL, Origin.RESTORE)


@dataclass
class History:
    """What tagctl's past writes to one subject come to."""

    added: dict[str, Change] = field(default_factory=dict)
    removed: dict[str, Change] = field(default_factory=dict)
    """Like `added`: each tag whose last write still stands, with that write."""
    taken_off: dict[str, Change] = field(default_factory=dict)
    """Tags that a person had removed, by a revert or on request, with that write."""
    put_back: set[str] = field(default_factory=set)
    """Tags that a revert returned."""
    erasures: int = 0
    """How often a write found an earlier one undone."""

    def renamed_to(self, tag: str) -> str | None:
        """What a removed tag lives on as, through every rename since. None if nothing."""
        for _ in range(len(self.removed)):
            heir = self.removed[tag].renames.get(tag)
            if heir is None or heir not in self.removed:
                return heir
            tag = heir
        return None


def replay(writes: Iterable[Change]) -> History:
    """Build a subject's history from its writes, oldest first."""
    history = History()
    # What a removal displaced, in case it is reverted.
    earlier: dict[str, Change] = {}
    for write in writes:
        before = write.was or ()
        missing = [tag for tag in history.added if tag not in before]
        history.erasures += bool(missing or history.removed.keys() & before)
        # A new value in a namespace takes over from one that had gone missing there.
        refilled = {tag.partition(":")[0] for tag in write.add}
        for tag in (tag for tag in missing if tag.partition(":")[0] in refilled):
            del history.added[tag]
        for tag in write.remove:
            if displaced := history.added.pop(tag, None):
                earlier[tag] = displaced
            history.put_back.discard(tag)
            history.removed.pop(tag, None)
            if write.why.get(tag) not in _AUTOMATIC:
                history.taken_off[tag] = write
            if write.why.get(tag) != Origin.REVERT:
                history.removed[tag] = write
        for tag in write.add:
            history.taken_off.pop(tag, None)
            history.removed.pop(tag, None)
            if write.why.get(tag) != Origin.REVERT:
                history.added[tag] = write
                continue
            history.put_back.add(tag)
            if tag in earlier:
                history.added[tag] = earlier.pop(tag)
    return history


@dataclass
class Losses:
    """Those of tagctl's writes to a document that no longer hold."""

    missing: list[str] = field(default_factory=list)
    """Added by tagctl and gone. These can be restored as they were."""
    returned: list[str] = field(default_factory=list)
    """Removed by tagctl and back."""
    outdated: list[str] = field(default_factory=list)
    """Gone, and chosen for a text that has changed, so they must be classified again."""
    replaced: list[str] = field(default_factory=list)
    """Gone, with someone else's value in their place. That is a decision, not a loss."""

    @property
    def erased(self) -> bool:
        """Whether any was lost, and not replaced on purpose."""
        return bool(self.missing or self.returned or self.outdated)


def losses(
    registry: Registry, document: Document, history: History, verdicts: Mapping[str, Verdict]
) -> Losses:
    """Compare a document with its history."""
    found = Losses()
    if not (history.added or history.removed):
        return found
    meanings = {registry.read(tag).canonical for tag in document.tags if tag not in history.removed}
    returned = [t for t in history.removed if t in document.tags and not registry.read(t).external]
    heirs = set(map(history.renamed_to, returned))
    for tag, write in history.added.items():
        reading = registry.read(tag)
        obsolete = reading.external or (reading.defect and not reading.replacement)
        if tag in document.tags or reading.canonical in meanings or obsolete:
            continue
        rivals = [
            each
            for each in document.tags
            if namespace_name(registry, each) == namespace_name(registry, tag)
        ]
        if any(_is_newcomer(each, write, history) for each in rivals):
            found.replaced.append(tag)
        elif tag in heirs or not _depends_on_old_text(reading.namespace, write, document):
            found.missing.append(tag)
        elif not rivals and verdicts.get(namespace_name(registry, tag)) != Abstained():
            found.outdated.append(tag)
    found.returned = returned
    return found


def _is_newcomer(tag: str, write: Change, history: History) -> bool:
    return tag not in (write.was or ()) and tag not in history.added and tag not in history.removed


def _depends_on_old_text(namespace: Namespace | None, write: Change, document: Document) -> bool:
    return bool(namespace and namespace.offered) and write.content_hash != document.content_hash


@value
class Prior:
    """What earlier work says of one document."""

    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """By namespace, for the document's present text."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The tags that tagctl wrote for a classifier, each with that classifier's name."""
    history: History = field(default_factory=History)
    models: Mapping[Namespace, str] = field(default_factory=dict)
    """Who gave the verdicts."""
    accepted: frozenset[str] = frozenset()
    rejected: frozenset[str] = frozenset()
    """Like `accepted`, by a reviewer."""
    now: datetime | None = None
    """What ages are counted up to. Without it, no document is older than anything."""

    def placeholders(self, namespaces: Iterable[Namespace]) -> set[str]:
        """The `unclassified` tags that tagctl wrote. They count as empty, unlike a person's."""
        return self.written.keys() & {namespace.unclassified_tag for namespace in namespaces}

    def without_objections(self) -> "Prior":
        """The same, as if nobody had reverted or removed anything."""
        return replace(self, history=replace(self.history, taken_off={}, put_back=set()))

    def reviewed(
        self, registry: Registry, accepted: Iterable[str], rejected: Iterable[str]
    ) -> "Prior":
        """The same with a reviewer's word. A chosen value joins any classifier's verdict."""
        valid = [tag for tag in accepted if not registry.read(tag).defect]
        verdicts = dict(self.verdicts)
        for namespace in registry.classifiable:
            chosen = [
                tag.partition(":")[2] for tag in valid if registry.read(tag).namespace is namespace
            ]
            said = verdicts.get(namespace.name)
            if chosen:
                values = dict.fromkeys(
                    [*chosen, *(said.values if isinstance(said, Labelled) else ())]
                )
                verdicts[namespace.name] = Labelled(tuple(values)[: namespace.spec.max])
        return replace(
            self, verdicts=verdicts, accepted=frozenset(valid), rejected=frozenset(rejected)
        )
