"""`tagctl plan`: repairs, rules and cached verdicts as a plan file. No model is asked."""

from collections.abc import Sequence
from pathlib import Path

from tagctl.ops.deployment import Deployment
from tagctl.ops.outputs import output_path
from tagctl.ops.session import Session, open_session
from tagctl.ops.show import PlanSummary, summarise
from tagctl.policy.change import Change, Origin
from tagctl.state.plans import Header, is_plan, save_plan


def plan(
    deployment: Deployment,
    target: str | None = None,
    *,
    out: Path | str | None = None,
    allow_empty: bool = False,
) -> PlanSummary:
    path = plan_path(deployment, out)
    with open_session(deployment, deployment.target(target)) as session:
        changes = map(session.change_for, session.documents(allow_empty))
        return publish(session, [change for change in changes if change], path)


def plan_path(deployment: Deployment, out: Path | str | None) -> Path | None:
    return None if out is None else output_path(deployment, out, "plan", is_plan)


def publish(session: Session, changes: Sequence[Change], path: Path | None) -> PlanSummary:
    """Write the plan, by default into the target's state folder."""
    modelled = {
        session.registry.read(tag).namespace
        for change in changes
        for tag in change.add
        if change.why[tag] == Origin.MODEL
    }
    models = {ns.name: model for ns, model in session.models.items() if ns in modelled}
    header = Header(target=str(session.target), registry=session.registry.digest, models=models)
    return summarise(session.registry, save_plan(path or session.folder.plan_path, header, changes))
