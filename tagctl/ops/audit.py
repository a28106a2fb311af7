"""`tagctl audit`: what is wrong with a corpus's tags. It reads one listing and writes nothing."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import require_some
from tagctl.policy.document import Document
from tagctl.policy.explain import findings_for
from tagctl.policy.plan import Draft, open_namespaces
from tagctl.registry.model import Registry
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader


@dataclass(slots=True)
class Coverage:
    required: bool
    documents: int = 0
    """Those with a value that the registry knows, however it is spelt."""


@dataclass
class Audit:
    target: str
    coverage: dict[str, Coverage]
    documents: int = 0
    untagged: int = 0
    tags: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    repairable: int = 0
    """Documents with findings that a plan would change with no model."""
    sweepable: int = 0
    """Documents with findings that a sweep would ask about."""

    @property
    def checked(self) -> int:
        return self.documents - len(self.skipped)

    def percent(self, namespace: str) -> float:
        return 100 * self.coverage[namespace].documents / self.checked if self.checked else 100.0


def audit(deployment: Deployment, target: str | None = None, *, allow_empty: bool = False) -> Audit:
    registry, resolved = deployment.registry, deployment.target(target)
    skips = load_skips(deployment.skips_path(resolved))
    coverage = {name: Coverage(spec.required) for name, spec in registry.spec.namespaces.items()}
    result = Audit(str(resolved), coverage)
    with closing(open_reader(resolved)) as reader:
        for document in require_some(reader.documents(), resolved, allow_empty):
            result.documents += 1
            result.untagged += not document.tags
            result.tags.update(set(document.tags))
            if document.id in skips:
                result.skipped.append(skips[document.id])
            else:
                _examine(registry, document, result)
    result.findings.sort(key=lambda finding: finding.document or "")
    return result


def _examine(registry: Registry, document: Document, result: Audit) -> None:
    readings = map(registry.read, document.tags)
    for name in {
        r.namespace.name for r in readings if r.namespace and (r.replacement or not r.defect)
    }:
        result.coverage[name].documents += 1
    findings = list(findings_for(registry, document))
    result.findings += findings
    if findings and document.reachable:
        draft = Draft(registry, document)
        result.repairable += draft.change() is not None
        result.sweepable += document.has_text and bool(open_namespaces(registry, draft.tags))
