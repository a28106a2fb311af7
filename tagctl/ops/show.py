"""`tagctl show`: a plan grouped by change, with what a reviewer should know before approving."""

from pathlib import Path

from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Selection, for_each_target
from tagctl.engine.plan_summary import PlanResult, summarise
from tagctl.engine.proposal import Filters, Proposal, empty_proposal, impact_of, take_snapshot
from tagctl.engine.session import Listing, open_store
from tagctl.engine.trust import open_plan
from tagctl.errors import TagctlError
from tagctl.state.plans import Plan
from tagctl.targets import Target


def show(deployment: Deployment, plan: Path | str, *, recall: Filters | None = None) -> PlanResult:
    """Summarise a saved plan. Its impact is worked out afresh, since the store may have changed.

    Args:
        deployment: The folder with the registry and the state.
        plan: A plan's file, or a target for its latest plan.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
    """
    loaded, target = open_plan(deployment, plan)
    filters = deployment.recall_filters(recall)
    proposal = for_each_target(
        Selection(target, deployment.banks_of_plan(loaded, target)),
        lambda one: _assessed(one, loaded.part(one), filters),
        empty_proposal(deployment, target),
    )
    return summarise(deployment, loaded, proposal)


def _assessed(target: Target, plan: Plan, filters: Filters) -> Proposal:
    changes = plan.changes
    with open_store(target) as reader:
        try:
            listing = Listing(reader.documents())
            snapshot = take_snapshot(reader, bool(changes))
        except TagctlError as error:
            listing, snapshot = Listing(()), error
    return Proposal(
        plan.header, changes, len(listing), *impact_of(snapshot, listing, changes, filters)
    )
