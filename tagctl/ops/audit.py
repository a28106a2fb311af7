"""`tagctl audit`: what is wrong with a corpus's tags. It reads one listing and writes nothing."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.files import shown
from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.outputs import output_path
from tagctl.ops.session import require_some
from tagctl.policy.document import Document
from tagctl.policy.draft import Draft
from tagctl.policy.explain import findings_for
from tagctl.policy.facts import fact_findings
from tagctl.policy.memory import Fact
from tagctl.policy.plan import open_namespaces
from tagctl.policy.vocabulary import Vocabulary, survey
from tagctl.registry.model import Registry
from tagctl.state.baseline import Identity, identity, is_baseline, load_baseline, save_baseline
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader
from tagctl.targets import PathTarget, Target


@dataclass(slots=True)
class Coverage:
    required: bool
    documents: int = 0
    """Those with a value that the registry knows, however it is spelt."""


@dataclass
class Audit:
    target: str
    registry: Registry
    registry_file: str
    coverage: dict[str, Coverage]
    documents: int = 0
    untagged: int = 0
    set_hashes: set[int] = field(default_factory=set)
    has_facts: bool = False
    parts: dict[str, "Audit"] = field(default_factory=dict)
    """By name, when the audit covers several targets."""
    failures: dict[str, TagctlError] = field(default_factory=dict)
    tags: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    baselined: int = 0
    """Findings left out because the baseline has them."""
    fixed: int = 0
    """Entries of the baseline that no longer occur."""
    wrote_baseline: Path | None = None
    repairable: int = 0
    """Documents with findings that a plan would change with no model."""
    sweepable: int = 0
    """Documents with findings that a sweep would ask about."""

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


def audit(
    deployment: Deployment,
    target: str | None = None,
    *,
    all_targets: bool = False,
    baseline: Path | str | None = None,
    write_baseline: Path | str | None = None,
    min_coverage: Mapping[str, float] | None = None,
    facts: bool = False,
    allow_empty: bool = False,
) -> Audit:
    """`all_targets` covers every target in tagctl.toml, and each must meet `min_coverage`."""
    floors = _floors(deployment.registry, min_coverage or {})
    if baseline is not None and write_baseline is not None:
        raise InputError("--write-baseline accepts every finding, so it cannot go with --baseline.")
    if all_targets and (target or not deployment.config.targets):
        raise InputError("--all takes no target: it audits those that tagctl.toml names, if any.")
    known = set() if baseline is None else load_baseline(deployment.root / baseline)
    out = write_baseline and output_path(deployment, write_baseline, "baseline", is_baseline)
    if all_targets:
        result = _scan_all(deployment, facts, allow_empty)
    else:
        result = _scan(deployment, target, facts, allow_empty)
        if facts and not result.has_facts:
            raise InputError(
                f"--facts: {result.target} keeps no facts, so there are none to check."
            )
    # A baseline that lacked a target would fail on all of that target's old findings.
    if out and not result.failures:
        save_baseline(out, result.findings)
        result.wrote_baseline, known = out, load_baseline(out)
    if known:
        _subtract(known, result)
    for label, part in result.parts.items() if all_targets else [(None, result)]:
        for name in (name for name, floor in floors.items() if part.percent(name) < floor):
            have = f"{part.coverage[name].documents:,} of {part.checked:,} documents"
            message = f"{name} is on {have}, below the minimum of {floors[name]:g}%"
            result.findings.append(
                Finding("low-coverage", "error", message, namespace=name, target=label)
            )
    return result


def _blank(deployment: Deployment, target: str) -> Audit:
    registry = deployment.registry
    coverage = {name: Coverage(spec.required) for name, spec in registry.spec.namespaces.items()}
    return Audit(target, registry, shown(deployment.registry_path), coverage)


def _scan_all(deployment: Deployment, facts: bool, allow_empty: bool) -> Audit:
    """One target that cannot be read does not stop the rest."""
    whole = _blank(deployment, "every target in tagctl.toml")
    for name in deployment.config.targets:
        try:
            part = whole.parts[name] = _scan(deployment, name, facts, allow_empty)
        except TagctlError as error:
            whole.failures[name] = error
            continue
        whole.documents += part.documents
        whole.untagged += part.untagged
        whole.set_hashes |= part.set_hashes
        whole.tags += part.tags
        whole.skipped += part.skipped
        whole.findings += [replace(finding, target=name) for finding in part.findings]
        for namespace, coverage in part.coverage.items():
            whole.coverage[namespace].documents += coverage.documents
    return whole


def _floors(registry: Registry, given: Mapping[str, float]) -> dict[str, float]:
    floors = {}
    for name, percent in given.items():
        namespace = registry.find_namespace(name)
        if namespace is None:
            hint = did_you_mean(name, registry.namespaces)
            raise InputError(f'--min-coverage: the registry has no namespace "{name}".{hint}')
        if not 0 <= percent <= 100:
            raise InputError(f"--min-coverage: {name} needs a percentage from 0 to 100.")
        floors[namespace.name] = percent
    return floors


def _scan(deployment: Deployment, target: str | None, facts: bool, allow_empty: bool) -> Audit:
    resolved = deployment.target(target)
    skips = load_skips(deployment.skips_path(resolved))
    result = _blank(deployment, str(resolved))
    with closing(open_reader(resolved)) as reader:
        memory = reader.memory() if facts else None
        result.has_facts = memory is not None
        facts_of: dict[str | None, list[Fact]] = {}
        for fact in memory.facts if memory else ():
            facts_of.setdefault(fact.document, []).append(fact)
        for document in require_some(reader.documents(), resolved, allow_empty):
            tags = frozenset(document.tags)
            result.documents += 1
            result.untagged += document.readable and not tags
            result.tags.update(tags)
            result.set_hashes.add(hash(tags))
            if document.id in skips:
                result.skipped.append(skips[document.id])
                continue
            _examine(document, resolved, result)
            if memory and document.id in facts_of:
                result.findings += fact_findings(
                    result.registry, memory, document, facts_of[document.id]
                )
    result.findings.sort(key=lambda finding: finding.document or "")
    return result


def _examine(document: Document, target: Target, result: Audit) -> None:
    registry = result.registry
    readings = map(registry.read, document.tags)
    known = {r.namespace.name for r in readings if r.namespace and (r.replacement or not r.defect)}
    for name in known:
        result.coverage[name].documents += 1
    findings = list(findings_for(registry, document))
    if findings and isinstance(target, PathTarget):
        file = shown(target.file_of(document.id))
        findings = [replace(finding, file=file, line=document.line) for finding in findings]
    result.findings += findings
    if findings and document.reachable:
        draft = Draft(registry, document)
        result.repairable += draft.change() is not None
        result.sweepable += document.has_text and bool(open_namespaces(registry, draft.tags))


def _subtract(known: set[Identity], result: Audit) -> None:
    new = [finding for finding in result.findings if identity(finding) not in known]
    result.baselined = len(result.findings) - len(new)
    result.fixed = len(known - set(map(identity, result.findings)))
    result.findings = new
