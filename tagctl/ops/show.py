"""`tagctl show`: a plan grouped by change, with what a reviewer should know before approving."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from tagctl.config import RecallFilter
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.policy.change import Change, loses_a_tag
from tagctl.policy.document import Document
from tagctl.policy.impact import Impact, Snapshot, assess
from tagctl.registry.model import Registry
from tagctl.state.plans import Plan, load_plan
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Reader


@dataclass(frozen=True)
class Group:
    """One tag that is added, removed or renamed for one reason."""

    action: str
    tag: str
    to: str | None
    why: str
    kind: str
    documents: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlanSummary:
    plan: Plan
    groups: list[Group]
    removals: int
    """Documents that lose a tag with nothing in its place."""
    impact: Impact | None
    """None when the store could not be read. A warning says why."""
    warnings: list[Finding]

    @property
    def path(self) -> Path:
        return self.plan.path

    @property
    def changes(self) -> int:
        return len(self.plan.changes)


def show(
    deployment: Deployment, plan: Path | str, *, recall: Mapping[str, RecallFilter] | None = None
) -> PlanSummary:
    """The impact is worked out afresh, since both the plan and the store may have changed."""
    registry, loaded = deployment.registry, load_plan(deployment.root / plan)
    target = deployment.target_of_plan(loaded.header.target)
    with closing(open_reader(target)) as reader:
        snapshot = take_snapshot(reader, None, bool(loaded.changes))
    return summarise(registry, loaded, snapshot, deployment.config.recall | dict(recall or {}))


def take_snapshot(
    reader: Reader, documents: Mapping[str, Document] | None, has_changes: bool
) -> Snapshot | TagctlError:
    """A failure is returned, not raised: a plan is still worth reading without its impact."""
    try:
        if documents is None:
            documents = {document.id: document for document in reader.documents()}
        if not has_changes:
            return Snapshot(documents)
        return Snapshot(documents, reader.dependants(), reader.memory(), reader.caution)
    except TagctlError as error:
        return error


def summarise(
    registry: Registry,
    plan: Plan,
    snapshot: Snapshot | TagctlError,
    filters: Mapping[str, RecallFilter],
) -> PlanSummary:
    groups: dict[tuple[str, str, str | None, str, str], Group] = {}
    for change in plan.changes:
        for action, tag, to in _actions(change):
            key = (action, tag, to, change.why.get(tag, "edited"), change.kind)
            groups.setdefault(key, Group(*key)).documents.append(change.name or change.id)
    impact, warnings = impact_of(snapshot, plan.changes, filters)
    return PlanSummary(
        plan=plan,
        groups=sorted(
            groups.values(), key=lambda g: (g.kind != "document", -len(g.documents), g.tag)
        ),
        removals=sum(loses_a_tag(registry, change) for change in plan.changes),
        impact=impact,
        warnings=[*_warnings(registry, plan), *warnings],
    )


def impact_of(
    snapshot: Snapshot | TagctlError, changes: list[Change], filters: Mapping[str, RecallFilter]
) -> tuple[Impact | None, list[Finding]]:
    if isinstance(snapshot, TagctlError):
        return None, [Finding("impact-unknown", "warning", f"the impact is unknown: {snapshot}")]
    impact = assess(snapshot, changes, filters)
    warnings = [Finding("caution", "warning", snapshot.caution)] if snapshot.caution else []
    for name, documents in impact.irreversible.items():
        message = (
            f"the bank's entity_labels tag facts in {name}, where a write can add a tag to facts "
            "but nothing takes one off, a revert included"
        )
        warnings += [
            Finding("irreversible", "warning", message, id, namespace=name) for id in documents
        ]
    return impact, warnings


def _actions(change: Change) -> Iterator[tuple[str, str, str | None]]:
    after = change.applied_to(change.was or ())
    renames = {
        old: new for old, new in change.renames.items() if old in change.remove and new in after
    }
    yield from (("rename", old, new) for old, new in renames.items())
    yield from (("add", tag, None) for tag in change.add if tag not in renames.values())
    yield from (("remove", tag, None) for tag in change.remove if tag not in renames)


def _warnings(registry: Registry, plan: Plan) -> Iterator[Finding]:
    if plan.header.registry != registry.digest:
        message = "the registry has changed since this plan was made; `apply` vets it afresh"
        yield Finding("registry-changed", "warning", message)
    placeholders = {namespace.unclassified_tag for namespace in registry.classifiable}
    for change in plan.changes:
        if change.add and placeholders.issuperset(change.applied_to(change.was or ())):
            message = (
                f"{change.add[0]} would be the only tag, which hides a document from "
                "tag-filtered recall and says nothing of it"
            )
            yield Finding("only-unclassified", "warning", message, change.id, change.add[0])
