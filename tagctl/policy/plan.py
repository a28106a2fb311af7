"""Decide what to ask of a model, and what should change on a document."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tagctl.policy.change import Change, Origin
from tagctl.policy.check import MISSING_REQUIRED, check, new_violations
from tagctl.policy.document import Document
from tagctl.policy.rules import rule_matches
from tagctl.policy.verdict import Abstained, Labelled, Verdict
from tagctl.registry.model import Defect, Namespace, Registry


@dataclass(frozen=True)
class Known:
    """What earlier work says of one document."""

    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """By namespace, for the document's present text."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The tags that tagctl wrote for a classifier, each with that classifier's name."""


def plan_document(registry: Registry, document: Document, known: Known) -> Change | None:
    """Repairs, then rules, then verdicts. Planning the result again changes nothing."""
    draft = Draft(registry, document)
    while draft.take_verdicts(known):
        draft.follow_rules()
    return draft.change()


def open_namespaces(
    registry: Registry, tags: Collection[str], chosen: Sequence[Namespace] = ()
) -> list[Namespace]:
    """The namespaces that a sweep asks about for these tags: none if it passes them by."""
    filled = {registry.read(tag).namespace for tag in tags}
    empty = [namespace for namespace in chosen or registry.classifiable if namespace not in filled]
    if chosen:
        return empty
    if not any(namespace.spec.required for namespace in registry.classifiable):
        return empty if len(empty) == len(registry.classifiable) else []
    missing = {v.subject for v in check(registry, tags) if v.code == MISSING_REQUIRED}
    return empty if any(namespace.name in missing for namespace in empty) else []


def questions_for(
    registry: Registry, document: Document, known: Known, chosen: Sequence[Namespace] = ()
) -> list[Namespace]:
    """The open namespaces that have no verdict yet."""
    unasked = [ns for ns in registry.classifiable if ns.name not in known.verdicts]
    tags = set(Draft(registry, document).tags) - _placeholders(unasked, known)
    return [ns for ns in open_namespaces(registry, tags, chosen) if ns in unasked]


def is_undecided(
    registry: Registry, document: Document, known: Known, chosen: Sequence[Namespace] = ()
) -> bool:
    """Whether a gap that a sweep looks for would still be there once the plan is applied."""
    change = plan_document(registry, document, known)
    tags = change.applied_to(document.tags) if change else document.tags
    return any(
        namespace.spec.required or known.verdicts.get(namespace.name) != Abstained()
        for namespace in open_namespaces(registry, tags, chosen)
    )


def _placeholders(namespaces: Iterable[Namespace], known: Known) -> set[str]:
    """An `unclassified` of tagctl's own counts as empty. One that a person set does not."""
    return known.written.keys() & {namespace.unclassified_tag for namespace in namespaces}


class Draft:
    """A document's tags on their way to what they should be. Repairs and rules come at once."""

    def __init__(self, registry: Registry, document: Document) -> None:
        self._registry = registry
        self._document = document
        self._why: dict[str, str] = {}
        self.tags = list(dict.fromkeys(document.tags))
        self._repair()
        self.follow_rules()

    def change(self) -> Change | None:
        document = self._document
        add = tuple(sorted(set(self.tags) - set(document.tags)))
        remove = tuple(sorted(set(document.tags) - set(self.tags)))
        if not add and not remove:
            return None
        why = {tag: str(self._why[tag]) for tag in (*add, *remove)}
        return Change(document.id, add, remove, why, document.tags, document.content_hash)

    def follow_rules(self) -> None:
        """One rule's tag can set off another, so go round until none adds anything."""
        count = -1
        while count != len(self.tags):
            count = len(self.tags)
            for rule in self._registry.spec.rules:
                if rule_matches(rule, self._document, self.tags) and not self._try_rule(rule.add):
                    for tag in rule.add:
                        self._try_rule([tag])

    def take_verdicts(self, known: Known) -> bool:
        """Fill empty namespaces, but for those whose values break a constraint."""
        proposals = self._proposals(known)
        while proposals:
            add = [tag for tags in proposals.values() for tag in tags]
            remove = [tag for namespace in proposals for tag in self._tags_in(namespace)]
            violations = new_violations(self._registry, self.tags, self._after(add, remove))
            if not violations:
                self._edit(add, remove, Origin.MODEL)
                return True
            blamed = [ns for ns, tags in proposals.items() if violations[0].tags & set(tags)]
            # Of two values that exclude each other, the one in a required namespace stays.
            del proposals[min(reversed(blamed or [*proposals]), key=lambda ns: ns.spec.required)]
        return False

    def _proposals(self, known: Known) -> dict[Namespace, list[str]]:
        proposals = {}
        placeholders = _placeholders(self._registry.classifiable, known)
        for namespace in self._registry.classifiable:
            present = self._tags_in(namespace)
            match known.verdicts.get(namespace.name):
                case Labelled(values) if placeholders.issuperset(present):
                    proposals[namespace] = [namespace.tag(value) for value in values]
                case Abstained() if namespace.unclassified_tag and not present:
                    proposals[namespace] = [namespace.unclassified_tag]
        return proposals

    def _repair(self) -> None:
        for reading in [self._registry.read(tag) for tag in self.tags]:
            if reading.repairable:
                origin = Origin.ALIAS if reading.defect is Defect.ALIASED else Origin.DEPRECATED
                self._edit([reading.meaning], [reading.tag], origin)

    def _try_rule(self, tags: Sequence[str]) -> bool:
        add = [tag for tag in tags if tag not in self.tags]
        if add and new_violations(self._registry, self.tags, self._after(add, [])):
            return False
        self._edit(add, [], Origin.RULE)
        return True

    def _tags_in(self, namespace: Namespace) -> list[str]:
        return [tag for tag in self.tags if self._registry.read(tag).namespace is namespace]

    def _after(self, add: Iterable[str], remove: Collection[str]) -> list[str]:
        return list(dict.fromkeys([*(tag for tag in self.tags if tag not in remove), *add]))

    def _edit(self, add: Sequence[str], remove: Sequence[str], origin: Origin) -> None:
        self.tags = self._after(add, remove)
        self._why |= dict.fromkeys([*add, *remove], origin)
