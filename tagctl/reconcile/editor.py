"""One document's tags on their way to what they should be."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from tagctl.policy.change import (
    MAY_EMPTY,
    Change,
    DocumentChange,
    Origin,
    change_to,
    namespace_name,
)
from tagctl.policy.check import MISSING_REQUIRED, Violation, new_violations
from tagctl.policy.document import Document, renamed_scopes
from tagctl.policy.rules import tags_from
from tagctl.policy.verdict import Abstained, Labelled
from tagctl.reconcile.deciding import new_names_in
from tagctl.reconcile.dependants import new_names
from tagctl.reconcile.losses import losses
from tagctl.reconcile.prior import Prior
from tagctl.reconcile.requests import Requests
from tagctl.registry.model import Defect, Namespace, Registry
from tagctl.registry.schema import RuleSpec
from tagctl.util.patterns import glob_matches

NO_PRIOR = Prior()
NO_REQUESTS = Requests()


class TagEditor:
    """Edits one document's tags: decisions, restores, requests, repairs, then rules."""

    def __init__(
        self,
        registry: Registry,
        document: Document,
        prior: Prior = NO_PRIOR,
        requests: Requests = NO_REQUESTS,
        rules: Sequence[RuleSpec] | None = None,
        fixed: Collection[str] = (),
    ) -> None:
        """`rules` are those to follow, if not all of the registry's. None replaces `fixed` tags."""
        self._fixed = {registry.read(tag).canonical for tag in (*fixed, *prior.decided.accepted)}
        self._displaced: Counter[str] = Counter()
        self._rules = registry.spec.rules if rules is None else rules
        self._registry = registry
        self._document = document
        self._prior = prior
        self._requests = requests.in_terms_of(document.program)
        self._why: dict[str, str] = {}
        self._renames: dict[str, str] = {}
        self._copied: set[str] = set()
        self.tags = list(dict.fromkeys(document.tags))
        self.unwritable: dict[str, str] = {}
        """The tags left out because the document's program would not read them, and why."""
        self.unset: set[str] = set()
        """The tags that a rule's `set` asked for, and that there was no room for."""
        self.losses = losses(registry, document, prior)
        self._followed = new_names_in(registry, prior.decided, self._requests)
        self._apply_sources()

    def _apply_sources(self) -> None:
        # 1. What people decided comes first, since nothing after it may overrule that.
        if self._prior.decided:
            self._keep_decisions()
        # 2. Tags that a page's author has taken out of its front matter go.
        for tag in self.losses.withdrawn:
            if self._prior.decided.allows_removing(tag, Origin.RULE):
                self._try([], [tag], Origin.RULE)
        # 3. Earlier writes that were erased come back.
        if self.losses.erased:
            self._restore()
        # 4. Renames and removals reach those too.
        if self._requests:
            self._obey()
        # 5. Aliases and deprecations are repaired, so that the rules see current tags.
        self._repair()
        # 6. Rules add what follows from all of that.
        self._follow_rules()

    @property
    def all_tags(self) -> list[str]:
        """The tags as they now stand, with those in the document's text."""
        return [*self.tags, *self._document.body_tags]

    def take_verdicts(self) -> None:
        """Fill the gaps from the classifiers' verdicts, following the rules as tags are added."""
        while self._prior.verdicts and self._fill_namespaces():
            self._follow_rules()

    def swap(self, old: Sequence[str], new: Sequence[str]) -> bool:
        """Put a classifier's values in place of others. Returns whether the registry allows it."""
        if not self._try(new, old, Origin.MODEL):
            return False
        for tag in old:
            name = self._namespace_of(tag)
            peers = [each for each in old if self._namespace_of(each) == name]
            heirs = [each for each in new if self._namespace_of(each) == name]
            if len(peers) == len(heirs) == 1:
                self._note_renames({tag: heirs[0]})
        self._follow_rules()
        return True

    def is_rejected(self, tag: str, namespace: Namespace) -> bool:
        """Whether a classifier may not give this tag."""
        classifier = self._prior.models.get(namespace, "")
        if not self._prior.decided.allows_adding(tag, Origin.MODEL, classifier):
            return True
        return self._unwanted(tag)

    def change(self) -> Change | None:
        """Return the change that the edits come to, if any."""
        document = self._document
        change = change_to(document, self.tags, self._why, self._renames)
        if self._requests and self._prior.decided:
            change = self._with_decisions_following(change)
        if change is None:
            return None
        if copied := self._copied.intersection(change.add):
            change = replace(change, copied=tuple(sorted(copied)))
        change = self._with_evidence(change)
        return self._with_scopes(change) if document.explicit_scopes else change

    def _with_decisions_following(self, change: Change | None) -> Change | None:
        """Have the requests reach decisions too, even those on tags that the document lacks."""
        registry, document = self._registry, self._document
        left = {registry.read(tag).canonical for tag in self.tags}
        renames = {}
        for old, new in self._followed.items():
            # In a merge, ruling out one value says nothing against the other that it has.
            survives = new in document.tags and old not in self._prior.decided.has
            if old not in left and not survives:
                renames[old] = new
        erased = self._prior.decided.missing_from(document.tags)
        removed = [tag for tag in erased if self._why.get(tag) == Origin.REMOVE]
        if not (renames or removed):
            return change
        change = change or DocumentChange(
            document.id, was=document.tags, content_hash=document.content_hash
        )
        why = dict.fromkeys(renames, str(Origin.RENAME)) | dict.fromkeys(
            removed, str(Origin.REMOVE)
        )
        return replace(
            change,
            remove=(*change.remove, *removed),
            renames={**change.renames, **renames},
            why={**change.why, **why},
        )

    def _with_scopes(self, change: Change) -> Change:
        """Return the change with the document's observation scopes following its tags."""
        scopes, renames = self._document.explicit_scopes, dict(change.renames)
        globs = {entry for scope in scopes for entry in scope if "*" in entry}
        for glob, new in new_names(self._registry, self._requests, sorted(globs)).items():
            if any(glob_matches(glob, old) for old in change.renames):
                renames[glob] = new
        renamed = renamed_scopes(scopes, renames)
        return replace(change, renames=renames, scopes=renamed if renamed != scopes else None)

    def _with_evidence(self, change: Change) -> Change:
        confidence: dict[str, float] = {}
        quotes: dict[str, str] = {}
        for tag in change.only(Origin.MODEL).add:
            name, _, value = tag.partition(":")
            if isinstance(verdict := self._prior.verdicts.get(name), Labelled):
                confidence |= (
                    {tag: verdict.confidence[value]} if value in verdict.confidence else {}
                )
                quotes |= {tag: verdict.quotes[value]} if value in verdict.quotes else {}
        return (
            replace(change, confidence=confidence, quotes=quotes)
            if confidence or quotes
            else change
        )

    def _keep_decisions(self) -> None:
        """Give back a person's tags, with any that a reviewer accepted beside them."""
        prior, decided = self._prior, self._prior.decided
        add, remove = decided.missing_from(self.tags), decided.unwanted_in(self.tags)
        # Together first: two tags that need each other can only come at once.
        if not self._try(add, remove, Origin.RESTORE):
            for name in dict.fromkeys(map(self._namespace_of, (*remove, *add))):
                own = [[t for t in tags if self._namespace_of(t) == name] for tags in (add, remove)]
                self._try(own[0], own[1], Origin.RESTORE)
        self._why |= {tag: Origin.PERSON for tag in prior.unwritten if tag in self._why}
        for tag in sorted(decided.accepted):
            if self._namespace_of(tag) in decided.namespaces and tag not in self.tags:
                self._try([tag], [], Origin.MODEL)

    def _restore(self) -> None:
        """A tag that came back is renamed again, and never just dropped."""
        read, history = self._registry.read, self._prior.history
        add = [read(tag).canonical for tag in self.losses.missing]
        heirs = {tag: history.renamed_to(tag) for tag in self.losses.returned}
        renames = {old: read(new).canonical for old, new in heirs.items() if new}
        renames = {old: new for old, new in renames.items() if new not in self.losses.replaced}
        if not self._try([*add, *renames.values()], [*heirs], Origin.RESTORE):
            for old in heirs:
                heir = [renames[old]] if old in renames else []
                self._try(heir, [old], Origin.RESTORE, required=bool(heir))
            for tag in add:
                self._try([tag], [], Origin.RESTORE)
        self._renames |= {old: new for old, new in renames.items() if old not in self.tags}

    def _obey(self) -> None:
        registry, requests = self._registry, self._requests
        names = {
            tag: requests.new_name(registry, tag)
            for tag in self.tags
            if requests.naming(registry, tag)
        }
        removed = [tag for tag, new in names.items() if new is None]
        renames = {old: new for old, new in names.items() if new and not registry.read(new).defect}
        if not self._try([], removed, Origin.REMOVE):
            for tag in removed:
                self._try([], [tag], Origin.REMOVE)
        # Together first: two tags that need each other can only move at once.
        for part in (renames, *({old: new} for old, new in renames.items())):
            if self._try([*part.values()], [*part], Origin.RENAME):
                self._note_renames(part)

    def _repair(self) -> None:
        for reading in [self._registry.read(tag) for tag in self.tags]:
            is_due = reading.repairable and reading.tag not in self._prior.decided.kept
            if is_due and self._is_writable(reading.canonical):
                origin = Origin.ALIAS if reading.defect is Defect.ALIASED else Origin.DEPRECATED
                self._edit([reading.canonical], [reading.tag], origin)
                self._note_renames({reading.tag: reading.canonical})

    def _follow_rules(self) -> None:
        """One rule's tag can set off another, so go round until none changes anything."""
        before = None
        while before != set(self.tags):
            before = set(self.tags)
            for rule in self._rules:
                self._follow(rule)

    def _follow(self, rule: RuleSpec) -> None:
        registry = self._registry
        given = tags_from(registry, rule, self._document, self.all_tags, self._prior.now)
        if not given:
            return
        given = [self._prior.decided.renamed.get(tag, tag) for tag in given]
        present = {*self.all_tags, *(registry.read(t).canonical for t in self._document.body_tags)}
        missing = [tag for tag in given if tag not in present]
        add = [tag for tag in missing if self._may_come_by_rule(tag, rule)]
        # Where its own value may not come, a `set` takes nothing away.
        barred = {self._namespace_of(t) for t in rule.set if t in missing and t not in add}
        names = [name for name in map(self._namespace_of, rule.set) if name not in barred]
        # Together first: two tags that need each other can only come at once.
        if not self._replace(add, names, given):
            for name in names:
                self._replace([t for t in add if self._namespace_of(t) == name], [name], given)
            for tag in add:
                if tag not in rule.set:
                    self._try([tag], [], Origin.RULE)
        self.unset.update(tag for tag in rule.set if tag in add and tag not in self.tags)
        self._note_copies(rule, add)

    def _may_come_by_rule(self, tag: str, rule: RuleSpec) -> bool:
        # A `set` may bring its tag back once. More could go round for ever.
        comebacks = 1 if tag in rule.set else 0
        if self._displaced[tag] > comebacks or self._unwanted(tag):
            return False
        return self._prior.decided.allows_adding(tag, Origin.RULE)

    def _replace(self, add: Sequence[str], names: Collection[str], given: Collection[str]) -> bool:
        """Add a rule's tags, and take off what it did not give in the namespaces that it sets."""
        remove = []
        for reading in map(self._registry.read, self.tags):
            is_rival = reading.namespace and reading.namespace.name in names
            if is_rival and reading.tag not in given and self._may_go_by_rule(reading.tag):
                remove.append(reading.tag)
        if not (add or remove):
            return True
        if not self._try(add, remove, Origin.RULE):
            return False
        self._displaced.update(remove)
        for old in remove:
            heirs = [tag for tag in add if self._namespace_of(tag) == self._namespace_of(old)]
            if len(heirs) == 1:
                self._note_renames({old: heirs[0]})
        return True

    def _may_go_by_rule(self, tag: str) -> bool:
        reading = self._registry.read(tag)
        if reading.is_reserved or reading.canonical in self._fixed:
            return False
        return self._prior.decided.allows_removing(tag, Origin.RULE)

    def _note_copies(self, rule: RuleSpec, added: Iterable[str]) -> None:
        if rule.copy_tags:
            self._copied.update(tag for tag in added if tag in self.tags and tag not in rule.gives)

    def _fill_namespaces(self) -> bool:
        """Fill empty namespaces, but for those whose values break a constraint."""
        proposals = self._proposals()
        while proposals:
            add = [tag for tags in proposals.values() for tag in tags]
            remove = [tag for namespace in proposals for tag in self._tags_in(namespace)]
            violations = self._violations(add, remove)
            if not violations:
                self._edit(add, remove, Origin.MODEL)
                return True
            blamed = [ns for ns, tags in proposals.items() if violations[0].tags & set(tags)]
            # Of two values that exclude each other, the one in a required namespace stays.
            del proposals[min(reversed(blamed or [*proposals]), key=lambda ns: ns.spec.required)]
        return False

    def _proposals(self) -> dict[Namespace, list[str]]:
        proposals = {}
        placeholders = self._prior.placeholders(self._registry.classifiable)
        filled = {self._registry.read(tag).namespace for tag in self.tags}
        closed = set(self._prior.decided.namespaces)
        in_body = (
            self._registry.read(tag).namespace
            for tag in (*self._document.body_tags, *self._document.labels)
        )
        closed.update(namespace.name for namespace in in_body if namespace)
        for namespace in (ns for ns in self._registry.classifiable if ns.name not in closed):
            present = self._tags_in(namespace) if namespace in filled else []
            match self._prior.verdicts.get(namespace.name):
                case Labelled(values) if placeholders.issuperset(present):
                    tags = [namespace.tag(value) for value in values]
                case Abstained() if namespace.unclassified_tag and not present:
                    tags = [namespace.unclassified_tag]
                case _:
                    continue
            accepted = (tag for tag in tags if not self.is_rejected(tag, namespace))
            if wanted := list(filter(self._is_writable, accepted)):
                proposals[namespace] = wanted
        return proposals

    def _unwanted(self, tag: str) -> bool:
        """Whether someone has replaced this tag, or a request is about to rule it out."""
        for old, new in self._followed.items():
            if new == tag and not self._prior.decided.allows_adding(old, Origin.RULE):
                return True
        return tag in self.losses.replaced or self._requests.naming(self._registry, tag) is not None

    def _try(
        self, add: Sequence[str], remove: Sequence[str], origin: Origin, required: bool = False
    ) -> bool:
        """Make an edit unless it adds a violation. Only a plain removal may leave a gap."""
        if any(self._registry.read(tag).is_template for tag in add):
            return False
        if self._prior.decided and self._overrules_a_person(add, remove, origin):
            return False
        may_empty = origin in MAY_EMPTY and not required
        violations = self._violations(add, remove)
        if any(each.code != MISSING_REQUIRED or not may_empty for each in violations):
            return False
        if not all(map(self._is_writable, add)):
            return False
        self._edit(add, remove, origin)
        return True

    def _violations(self, add: Sequence[str], remove: Sequence[str]) -> list[Violation]:
        """What an edit would break, with the text's tags or without: a plan is vetted without."""
        after, in_body = self._after(add, remove), self._document.body_tags
        violations = new_violations(self._registry, self.tags, after)
        if in_body:
            violations += new_violations(self._registry, self.all_tags, [*after, *in_body])
        return violations

    def _is_writable(self, tag: str) -> bool:
        reason = None if tag in self.tags else self._document.program.why_unwritable(tag)
        if reason:
            self.unwritable[tag] = reason
        return reason is None

    def _overrules_a_person(
        self, add: Sequence[str], remove: Sequence[str], origin: Origin
    ) -> bool:
        decided = self._prior.decided
        takes_theirs = any(self._registry.read(tag).canonical in decided.has for tag in remove)
        if takes_theirs and origin in (Origin.RENAME, Origin.REMOVE):
            return False  # The operator's request is the later decision.
        return any(tag in decided.has for tag in remove) or any(map(decided.forbids, add))

    def _namespace_of(self, tag: str) -> str:
        return namespace_name(self._registry, tag)

    def _note_renames(self, renames: Mapping[str, str]) -> None:
        earlier = {old: renames.get(new, new) for old, new in self._renames.items()}
        self._renames = earlier | {old: new for old, new in renames.items() if old != new}

    def _tags_in(self, namespace: Namespace) -> list[str]:
        return [tag for tag in self.tags if self._registry.read(tag).namespace is namespace]

    def _after(self, add: Iterable[str], remove: Collection[str]) -> list[str]:
        return list(dict.fromkeys([*(tag for tag in self.tags if tag not in remove), *add]))

    def _edit(self, add: Sequence[str], remove: Sequence[str], origin: Origin) -> None:
        self._why |= dict.fromkeys([*(tag for tag in add if tag not in self.tags), *remove], origin)
        self.tags = self._after(add, remove)
