"""`tagctl show`: a plan grouped by change, with what a reviewer should know before approving."""

from dataclasses import dataclass, field
from pathlib import Path

from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.registry.model import Registry
from tagctl.state.plans import Plan, load_plan


@dataclass(frozen=True)
class Group:
    """One tag that is added or removed for one reason."""

    action: str
    tag: str
    why: str
    documents: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlanSummary:
    path: Path
    digest: str
    target: str
    models: list[str]
    changes: int
    groups: list[Group]
    first_tagged: int
    warnings: list[Finding]


def show(deployment: Deployment, plan: Path | str) -> PlanSummary:
    return summarise(deployment.registry, load_plan(deployment.root / plan))


def summarise(registry: Registry, plan: Plan) -> PlanSummary:
    groups: dict[tuple[str, str, str], Group] = {}
    for change in plan.changes:
        for action, tags in (("add", change.add), ("remove", change.remove)):
            for tag in tags:
                key = (action, tag, change.why.get(tag, "edited"))
                groups.setdefault(key, Group(*key)).documents.append(change.id)
    return PlanSummary(
        path=plan.path,
        digest=plan.digest,
        target=plan.header.target,
        models=sorted(set(plan.header.models.values())),
        changes=len(plan.changes),
        groups=sorted(groups.values(), key=lambda group: (-len(group.documents), group.tag)),
        first_tagged=sum(change.was == () and bool(change.add) for change in plan.changes),
        warnings=_warnings(registry, plan),
    )


def _warnings(registry: Registry, plan: Plan) -> list[Finding]:
    warnings = []
    if plan.header.registry != registry.digest:
        message = "the registry has changed since this plan was made; `apply` vets it afresh"
        warnings.append(Finding("registry-changed", "warning", message))
    placeholders = {namespace.unclassified_tag for namespace in registry.classifiable}
    for change in plan.changes:
        if change.add and placeholders.issuperset(change.applied_to(change.was or ())):
            message = (
                f"{change.add[0]} would be the only tag, which hides a document from "
                "tag-filtered recall and says nothing of it"
            )
            warnings.append(
                Finding("only-unclassified", "warning", message, change.id, change.add[0])
            )
    return warnings
