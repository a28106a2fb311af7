"""`tagctl lint`: check the registry, offline."""

from dataclasses import dataclass

from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.registry.load import inspect_file


@dataclass(frozen=True)
class Linted:
    registry: str
    namespaces: int
    findings: list[Finding]


def lint(deployment: Deployment) -> Linted:
    """A registry that does not load is findings here, and an error everywhere else."""
    _ = deployment.config  # A broken tagctl.toml should fail in CI, not in tonight's sweep.
    inspection = inspect_file(deployment.registry_path)
    namespaces = len(inspection.salvaged.namespaces) if inspection.salvaged else 0
    return Linted(inspection.source.file, namespaces, inspection.findings)
