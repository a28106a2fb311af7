"""One pass over one target for an audit, with nothing kept for each document but its findings."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tagctl.files import shown
from tagctl.findings import Finding
from tagctl.ops.banks import Figures, Summed
from tagctl.ops.deployment import Deployment
from tagctl.ops.ledger import Ledger
from tagctl.ops.session import require_some
from tagctl.policy.dependants import dependant_findings
from tagctl.policy.document import Document
from tagctl.policy.draft import Draft
from tagctl.policy.explain import findings_for
from tagctl.policy.facts import fact_findings
from tagctl.policy.memory import Fact
from tagctl.policy.plan import open_namespaces
from tagctl.policy.settings import drift, governed
from tagctl.policy.vocabulary import Vocabulary, survey
from tagctl.registry.model import Registry
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader
from tagctl.targets import PathTarget, Target

# Documents with the same tags are counted together, up to this many sets at a time.
_MOST_SETS = 20_000
# They only choose the command to suggest, and cost several times as much as the check.
_MOST_DRAFTS = 10_000


@dataclass(slots=True)
class Coverage:
    required: bool
    documents: int = 0
    """Those with a value that the registry knows, however it is spelt."""


@dataclass
class Audit(Summed):
    target: str
    registry: Registry
    registry_file: str
    coverage: dict[str, Coverage]
    documents: int = 0
    untagged: int = 0
    set_hashes: set[int] = field(default_factory=set)
    has_facts: bool = False
    parts: dict[str, "Audit"] = field(default_factory=dict)
    """By name, when the audit covers several targets. Their findings and tags are the whole's."""
    tags: Counter[str] = field(default_factory=Counter)
    ledger: Ledger = field(default_factory=Ledger)
    skipped: list[Skip] = field(default_factory=list)
    baselined: int = 0
    """Findings left out because the baseline has them."""
    fixed: int = 0
    """Entries of the baseline that no longer occur."""
    wrote_baseline: Path | None = None
    repairable: bool = False
    """Whether a plan would mend some finding with no model."""
    sweepable: bool = False
    drifted: bool = False

    @cached_property
    def findings(self) -> list[Finding]:
        """All in memory, which the reports avoid by reading the ledger."""
        return list(self.ledger)

    @property
    def checked(self) -> int:
        return self.documents - len(self.skipped)

    @property
    def tag_sets(self) -> int:
        return len(self.set_hashes)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return survey(self.registry, self.tags)

    def percent(self, namespace: str) -> float:
        return 100 * self.coverage[namespace].documents / self.checked if self.checked else 100.0

    def absorb(self, name: str, part: "Audit") -> Figures:
        def label(bank: str | None) -> str:
            return name if bank is None else f"{name}/{bank}"

        self.documents += part.documents
        self.untagged += part.untagged
        self.set_hashes |= part.set_hashes
        self.has_facts |= part.has_facts
        self.tags.update(part.tags)
        self.skipped += part.skipped
        self.repairable |= part.repairable
        self.sweepable |= part.sweepable
        self.drifted |= part.drifted
        self.ledger.extend(replace(each, target=label(each.target)) for each in part.ledger)
        for namespace, coverage in part.coverage.items():
            self.coverage[namespace].documents += coverage.documents
        self.failures |= {label(bank): error for bank, error in part.failures.items()}
        self.parts |= {label(bank): each for bank, each in part.parts.items()} or {
            name: replace(part, ledger=self.ledger, tags=Counter(), set_hashes=set())
        }
        return {"documents": part.documents}


def blank(deployment: Deployment, target: str) -> Audit:
    registry = deployment.registry
    coverage = {name: Coverage(spec.required) for name, spec in registry.spec.namespaces.items()}
    return Audit(target, registry, shown(deployment.registry_path), coverage)


def scan(deployment: Deployment, target: Target, facts: bool, allow_empty: bool) -> Audit:
    skips = load_skips(deployment.skips_path(target))
    contract = deployment.contract_for(target)
    result = blank(deployment, str(target))
    scanner = _Scanner(result, target)
    with closing(open_reader(target)) as reader:
        if facts:
            reader.confirm()
        memory = reader.memory() if facts else None
        result.has_facts = memory is not None
        facts_of: dict[str | None, list[Fact]] = {}
        for fact in memory.facts if memory else ():
            facts_of.setdefault(fact.document, []).append(fact)
        tag_sets = {fact.tags for own in facts_of.values() for fact in own}
        for document in require_some(reader.documents(), target, allow_empty):
            if memory:
                tag_sets.add(frozenset(document.tags))
            result.documents += 1
            result.untagged += document.readable and not document.tags
            if document.id in skips:
                result.skipped.append(skips[document.id])
                scanner.count_tags(document.tags, 1)
                continue
            scanner.examine(document)
            if memory and document.id in facts_of:
                own = facts_of[document.id]
                result.ledger.extend(fact_findings(result.registry, memory, document, own))
        scanner.count_sets()
        if memory:
            dependants = reader.dependants()
            result.ledger.extend(dependant_findings(result.registry, memory, dependants, tag_sets))
        drifted = list(drift(contract, reader.subjects(governed(contract))))
    result.ledger.extend(drifted)
    result.drifted = any(each.code.endswith("-drift") for each in drifted)
    return result


class _Scanner:
    def __init__(self, result: Audit, target: Target) -> None:
        self._result = result
        self._registry = result.registry
        self._target = target if isinstance(target, PathTarget) else None
        self._file = self._target and self._target.is_one_file and shown(self._target.path)
        self._sets: Counter[tuple[str, ...]] = Counter()
        self._drafts_left = _MOST_DRAFTS

    def examine(self, document: Document) -> None:
        result, target = self._result, self._target
        self._sets[document.tags] += 1
        if len(self._sets) > _MOST_SETS:
            self.count_sets()
        file = self._file or (shown(target.path / document.id) if target else None)
        findings = findings_for(self._registry, document, file)
        result.ledger.extend(findings)
        if findings and document.reachable and self._drafts_left and not result.sweepable:
            self._look_for_remedy(document)

    def count_sets(self) -> None:
        for tags, count in self._sets.items():
            self.count_tags(tags, count)
            readings = map(self._registry.read, tags)
            known = {r.namespace for r in readings if r.replacement or not r.defect}
            for namespace in filter(None, known):
                self._result.coverage[namespace.name].documents += count
        self._sets.clear()

    def count_tags(self, tags: Iterable[str], count: int) -> None:
        distinct = frozenset(tags)
        self._result.set_hashes.add(hash(distinct))
        for tag in distinct:
            self._result.tags[tag] += count

    def _look_for_remedy(self, document: Document) -> None:
        result, draft = self._result, Draft(self._registry, document)
        self._drafts_left -= 1
        result.repairable |= set(draft.tags) != set(document.tags)
        result.sweepable |= document.has_text and bool(open_namespaces(self._registry, draft.tags))
