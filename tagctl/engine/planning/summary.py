"""A plan grouped by change, with what a reviewer should know before approving it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tagctl.bank.contract.model import LABEL_WARNING
from tagctl.bank.impact import UNKNOWN_IMPACT, Impact
from tagctl.bank.labels import parse_label_groups
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.trust import remember_server
from tagctl.engine.fanout import Summed
from tagctl.engine.planning.planner import UNREAD
from tagctl.engine.planning.proposal import Proposal
from tagctl.findings import Finding
from tagctl.policy.change import Change, change_type, loses_a_tag, value_in
from tagctl.policy.document import Kind
from tagctl.state.folder import StateFolder
from tagctl.state.plans import Plan, save_plan
from tagctl.targets import Target


@dataclass(frozen=True)
class Group:
    """One tag that is added, removed or renamed, or one setting that is set, for one reason."""

    action: str
    tag: str
    to: str | None
    why: str
    kind: Kind
    was: str | None
    """The value of a setting that the change replaces, and that a revert would give back."""
    documents: list[str] = field(default_factory=list)

    @property
    def is_of_documents(self) -> bool:
        """Whether its subjects are documents, and not a bank's filters or settings."""
        return change_type(self.kind).is_to_document


@dataclass
class PlanResult(Summed):
    """A saved plan and its summary, as `plan`, `revert` and `show` give it."""

    JSON_KEYS = (
        "plan digest target models reverts changes removals groups impact=impact_or_nulls "
        "warnings targets failures"
    )

    plan: Plan
    """Usable wherever its file's path is."""
    groups: list[Group]
    removals: int
    """Documents that lose a tag with nothing in its place."""
    impact: Impact | None
    """None when the store could not be read. A warning says why."""
    warnings: list[Finding]

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def path(self) -> Path:
        """The plan's file."""
        return self.plan.path

    @property
    def impact_or_nulls(self) -> Impact | dict[str, None]:
        """The impact as JSON has it."""
        return self.impact or UNKNOWN_IMPACT

    @property
    def digest(self) -> str:
        """The hash of the plan's bytes, by which a gate can approve it."""
        return self.plan.digest

    @property
    def target(self) -> str:
        """The store or glob that the plan is for."""
        return self.plan.header.target

    @property
    def models(self) -> list[str]:
        """The classifiers behind its tags."""
        return self.plan.header.classifiers

    @property
    def reverts(self) -> int | None:
        """The run that it undoes, if it is a revert."""
        return self.plan.header.reverts

    @property
    def changes(self) -> int:
        """How many lines of change it has."""
        return len(self.plan.changes)

    @property
    def incomplete(self) -> bool:
        """Whether some document's text was needed, and could not be read."""
        return any(warning.code == UNREAD for warning in self.warnings)


def save_and_summarise(
    deployment: Deployment, target: Target, proposal: Proposal, path: Path | None
) -> PlanResult:
    """Write the plan, by default into the target's state folder."""
    remember_server(deployment, target)
    if path is None:
        StateFolder(deployment.state_path(target)).make()
        path = deployment.latest_plan_path(target)
    return summarise(deployment, save_plan(path, proposal.header, proposal.changes), proposal)


def summarise(deployment: Deployment, plan: Plan, proposal: Proposal) -> PlanResult:
    """Group a plan's changes, and gather its warnings."""
    registry = deployment.registry
    placeholders = {namespace.unclassified_tag for namespace in registry.classifiable}
    groups: dict[object, Group] = {}
    removals, warnings = 0, []
    if plan.header.registry != registry.digest:
        message = "the registry has changed since this plan was made; `apply` vets it afresh"
        warnings.append(Finding("registry-changed", "warning", message))
    for change in plan.changes.sorted():
        for verb, tag, to, was in change.actions():
            key = (verb, tag, to, change.why.get(tag, "edited"), change.kind, was)
            if key not in groups:
                groups[key] = Group(*key)
            groups[key].documents.append(change.label)
        removals += loses_a_tag(registry, change)
        warnings += _warnings(change, placeholders)
    return PlanResult(
        plan=plan,
        groups=sorted(
            groups.values(), key=lambda g: (not g.is_of_documents, -len(g.documents), g.tag)
        ),
        removals=removals,
        impact=proposal.impact,
        warnings=sorted([*warnings, *proposal.warnings], key=lambda each: each.target or ""),
        targets=proposal.targets,
        failures=proposal.failures,
    )


def _warnings(change: Change, placeholders: set[str | None]) -> Iterator[Finding]:
    if change.add and placeholders.issuperset(change.applied_to(change.was or ())):
        tag = change.add[0]
        yield Finding(
            "only-unclassified", "warning", _hides(tag), change.id, tag, target=change.bank
        )
    if change.key == ("config", "entity_labels"):
        labels = value_in(change.becomes)
        groups = parse_label_groups(labels) if isinstance(labels, list | dict) else []
        if any(group.tags_facts for group in groups):
            yield Finding("irreversible-labels", "warning", LABEL_WARNING, target=change.bank)


@cache
def _hides(tag: str) -> str:
    return (
        f"{tag} would be the only tag, which hides a document from "
        "tag-filtered recall and says nothing of it"
    )
