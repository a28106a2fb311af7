"""What people have decided about one document, and whether a change goes against it.

The planner, the applier and the guard all ask here. The latest decision on a tag wins.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from tagctl.policy.change import UNSET, Change, Origin, namespace_name
from tagctl.policy.verdict import family
from tagctl.reconcile.decision import TAG_LISTS, Decision, standing
from tagctl.registry.model import Defect, Registry
from tagctl.registry.schema import RegistrySpec

_REPAIRS = (Origin.ALIAS, Origin.DEPRECATED, Origin.RESTORE, Origin.RULE)


class Choice(NamedTuple):
    """A classifier's choice of a tag, which tagctl wrote."""

    classifier: str
    date: str


class Decided:
    """What a subject's decisions come to under today's registry.

    Args:
        registry: What tags mean.
        lines: The subject's lines in the log, in any order of dates.
        text: The hash of its text now.
        chosen: The tags that tagctl has written on it for a classifier.
    """

    def __init__(
        self,
        registry: Registry,
        lines: Iterable[Decision] = (),
        text: str | None = None,
        chosen: Mapping[str, Choice] | None = None,
    ) -> None:
        self.decisions = _under_new_names(registry, standing(lines))
        """Those that still count, oldest first."""
        self.has: dict[str, Decision] = {}
        """The tags that it must have, each with the decision that says so."""
        self.lacks: dict[str, Decision] = {}
        """The tags that it must not have."""
        self.exact: set[str] = set()
        """The namespaces in which it may have nothing but the tags of `has`."""
        self.namespaces: set[str] = set()
        """The namespaces about which no classifier is asked."""
        self.accepted: set[str] = set()
        self.withheld: dict[str, Decision] = {}
        """The tags that tagctl does not give back, unless `--redo` says so."""
        self.kept: set[str] = set()
        self.renamed: dict[str, str] = {}
        """The new name of each tag that was renamed on it, which rules then give instead."""
        self._merged: set[str] = set()
        self._registry = registry
        self._text = text
        self._chosen = chosen or {}
        for decision in self.decisions:
            self._take(decision)
        self.namespaces |= {*self.exact, *map(self._namespace_of, self.has)}
        for tag, decision in self.lacks.items():
            if registry.read(tag).is_current and tag in self._meanings(decision.remove):
                self.namespaces.add(self._namespace_of(tag))

    def __bool__(self) -> bool:
        return bool(self.decisions)

    def objection(self, change: Change, classifiers: Mapping[str, str]) -> str | None:
        """Return how a change goes against a decision, if it does.

        `classifiers` names the one behind each namespace's new tags.
        """
        if change.is_to_setting and not change.is_revert:
            is_reverted = any(map(self.is_withheld, change.becomes or UNSET))
            return "a person has reverted this value" if is_reverted else None
        for tag in change.add:
            origin = change.why.get(tag)
            if not self.allows_adding(tag, origin, classifiers.get(self._namespace_of(tag), "")):
                return f"a person has ruled out {tag}"
            if change.is_by_a_person(tag) and self._meaning(tag) not in self.has:
                return f"a person has since decided otherwise about {tag}"
        for tag in change.remove:
            if not self.allows_removing(tag, change.why.get(tag)):
                return f"a person has given it {tag}"
        return None

    def allows_adding(self, tag: str, origin: str | None, classifier: str = "") -> bool:
        """Whether a tag may be added for this reason.

        A withheld tag gets a fresh hearing from another classifier, and a dropped one for a new
        text too.
        """
        if self.forbids(tag):
            return False
        meaning = self._meaning(tag)
        if meaning not in self.withheld:
            return True
        if origin != Origin.MODEL:
            return origin not in (Origin.RULE, Origin.RESTORE)
        decision = self.withheld[meaning]
        chooser = decision.classifiers.get(meaning)
        if chooser is None and meaning in self._chosen:
            chooser = self._chosen[meaning].classifier
        if decision.hash != self._text and self.is_dropped(tag):
            return True
        if chooser is None:
            return self.is_dropped(tag)  # That is how a wrong stamp is handed back to a sweep.
        return family(chooser) not in ("", family(classifier))

    def allows_removing(self, tag: str, origin: str | None) -> bool:
        """Whether a tag may be removed for this reason."""
        return tag not in self.has and not (tag in self.kept and origin in _REPAIRS)

    def forbids(self, tag: str) -> bool:
        """Whether the document must not have this tag, in any spelling."""
        meaning = self._meaning(tag)
        if meaning in self.has or self._registry.read(tag).external:
            return False
        return meaning in self.lacks or self._namespace_of(tag) in self.exact

    def is_withheld(self, tag: str) -> bool:
        """Whether a revert or `plan --remove` took this tag off."""
        return self._meaning(tag) in self.withheld

    def is_dropped(self, tag: str) -> bool:
        """Whether `plan --remove` took this tag off."""
        decision = self.withheld.get(self._meaning(tag))
        return decision is not None and self._meaning(tag) in self._meanings(decision.dropped)

    def missing_from(self, tags: Iterable[str]) -> list[str]:
        """Return the tags that the document must have, and that are not among these."""
        present = self._meanings(tags)
        return [tag for tag in self.has if tag not in present]

    def unwanted_in(self, tags: Collection[str]) -> list[str]:
        """Return those of these tags that are ruled out, or that leave a person's no room."""
        unwanted = []
        for tag in tags:
            if tag in self._merged:
                continue  # What was ruled out is another value, which has since joined this one.
            # A classifier may have chosen a dropped tag afresh, in this clone or another.
            is_for_a_model = self._registry.read(tag).namespace in self._registry.classifiable
            if self.forbids(tag) or (self.is_dropped(tag) and not is_for_a_model):
                unwanted.append(tag)
        for name in dict.fromkeys(map(self._namespace_of, self.has)):
            if most := self._max_of(name):
                others = [tag for tag in self._within(name, tags) if tag not in unwanted]
                others = [tag for tag in others if self._meaning(tag) not in self.has]
                unwanted += others[most - len(self._within(name, self.has)) :]
        return unwanted

    def says_the_same_as(self, other: "Decided") -> bool:
        """Whether the two ask for the same, whoever said so and when."""
        return self._outcome() == other._outcome()

    def give_way(self, name: str) -> None:
        """Leave a namespace as the document has it: nothing is put back, and nothing taken off."""
        given = {tag: self.has[tag] for tag in self._within(name, self.has)}
        for tag in self._within(name, self.withheld):
            del self.withheld[tag]
        self._release(name)
        self.withheld |= given

    def _take(self, decision: Decision) -> None:
        self._take_namespaces(decision)
        self._take_objections(decision)
        self._take_values(decision)
        for old, new in decision.renames.items():
            self.renamed = {k: new if v == old else v for k, v in self.renamed.items() if k != new}
            self.renamed[self._meaning(old)] = new

    def _take_namespaces(self, decision: Decision) -> None:
        for name in decision.releases:
            if ":" in name:
                self._withdraw(self._meaning(name))
            else:
                self._release(self._current_name(name))
        for name in map(self._current_name, decision.sets):
            self.exact.add(name)
            for tag in self._within(name, self.has):
                del self.has[tag]

    def _take_objections(self, decision: Decision) -> None:
        ruled_out = [*decision.remove, *decision.rejected]
        for reading in map(self._registry.read, ruled_out):
            tag = reading.canonical
            is_merged = reading.defect is Defect.DEPRECATED and tag not in ruled_out
            if is_merged and tag in self.has and tag in self.has[tag].add:
                continue
            self._forget(tag)
            self.lacks[tag] = decision
            if is_merged:
                self._merged.add(tag)
        for tag in self._meanings([*decision.withheld, *decision.dropped]):
            self._withhold(tag, decision)
        for tag in decision.kept:
            self.lacks.pop(self._meaning(tag), None)
            self.withheld.pop(self._meaning(tag), None)
            self.kept.add(tag)
        for tag in decision.redone:
            self.withheld.pop(self._meaning(tag), None)
            self.kept.discard(tag)

    def _take_values(self, decision: Decision) -> None:
        for tag in self._meanings(decision.accepted if decision.hash == self._text else ()):
            self.lacks.pop(tag, None)
            self.withheld.pop(tag, None)
            self.accepted.add(tag)
        readings = list(map(self._registry.read, decision.add))
        for reading in readings:
            self._forget(reading.canonical)
            if reading.is_current and not (reading.external or reading.is_template):
                self._give(reading.canonical, decision)
        for reading in readings:
            if not reading.is_current:
                self._reopen(self._namespace_of(reading.tag), decision)

    def _give(self, tag: str, decision: Decision) -> None:
        self.has[tag] = decision
        name = self._namespace_of(tag)
        if most := self._max_of(name):
            for oldest in self._within(name, self.has)[:-most]:
                del self.has[oldest]

    def _withhold(self, tag: str, decision: Decision) -> None:
        self._withdraw(tag)
        self.accepted.discard(tag)
        self.kept.discard(tag)
        if tag not in self._chosen or self._chosen[tag].date <= decision.date:
            self.withheld[tag] = decision

    def _withdraw(self, tag: str) -> None:
        if giver := self.has.pop(tag, None):
            self._reopen(self._namespace_of(tag), giver)

    def _reopen(self, name: str, giver: Decision) -> None:
        """Open a namespace again, if the tag that was withdrawn or retired was its only one."""
        if not self._within(name, self.has):
            self.exact.discard(name)
            for replaced in self._within(name, self.lacks):
                if self.lacks[replaced] is giver:
                    del self.lacks[replaced]

    def _release(self, name: str) -> None:
        self.exact.discard(name)
        for tag in self._within(name, [*self.has, *self.lacks, *self.withheld]):
            self._forget(tag)

    def _forget(self, tag: str) -> None:
        self.accepted.discard(tag)
        self._merged.discard(tag)
        for said in (self.has, self.lacks, self.withheld):
            said.pop(tag, None)

    def _outcome(self) -> tuple[object, ...]:
        tags = (self.has, self.lacks, self.exact, self.accepted, self.withheld, self.kept)
        return tuple(map(set, tags))

    def _meaning(self, tag: str) -> str:
        return self._registry.read(tag).canonical

    def _meanings(self, tags: Iterable[str]) -> list[str]:
        return list(map(self._meaning, tags))

    def _within(self, name: str, tags: Iterable[str]) -> list[str]:
        return [tag for tag in tags if self._namespace_of(tag) == name]

    def _namespace_of(self, tag: str) -> str:
        return namespace_name(self._registry, tag)

    def _current_name(self, name: str) -> str:
        namespace = self._registry.find_namespace(name)
        return (namespace.spec.replaced_by or namespace.name) if namespace else name

    def _max_of(self, name: str) -> int | None:
        namespace = self._registry.namespaces.get(name)
        return namespace.spec.max if namespace else None


def _under_new_names(registry: Registry, decisions: Sequence[Decision]) -> list[Decision]:
    """Return the decisions, each with its tags as later renames have left them."""
    found: list[Decision] = []
    for decision in decisions:
        if decision.renames:
            names = {registry.read(old).canonical: new for old, new in decision.renames.items()}
            found = [_renamed(registry, each, names) for each in found]
        found.append(decision)
    return found


def _renamed(registry: Registry, decision: Decision, names: Mapping[str, str]) -> Decision:
    def new(tag: str) -> str:
        return names.get(registry.read(tag).canonical, tag)

    update: dict[str, object] = {key: tuple(map(new, getattr(decision, key))) for key in TAG_LISTS}
    update["classifiers"] = {new(tag): name for tag, name in decision.classifiers.items()}
    moves = {
        namespace_name(registry, tag): namespace_name(registry, new(tag)) for tag in decision.add
    }
    update["sets"] = tuple(moves.get(name, name) for name in decision.sets)
    return decision.model_copy(update=update)


UNDECIDED = Decided(Registry(RegistrySpec.model_validate({"namespaces": {}})))
