"""`tagctl check`: would these tags pass on one document? Offline."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.typed_tags import check_typed


@dataclass(frozen=True)
class CheckResult:
    """What is wrong with some tags, and the tags as they should be spelt."""

    findings: list[Finding]
    tags: list[str]


def check(deployment: Deployment, tags: Sequence[str]) -> CheckResult:
    """Check one document's tags against the registry. No store is read.

    Args:
        deployment: The folder with the registry.
        tags: The tags, in any spelling.
    """
    if not tags:
        raise InputError("give at least one tag to check.")
    registry = deployment.registry
    repaired = dict.fromkeys(registry.read(tag).canonical for tag in tags)
    return CheckResult(check_typed(registry, tags), list(repaired))
