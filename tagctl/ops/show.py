"""`tagctl show`: a plan grouped by change, with what a reviewer should know before approving."""

from contextlib import closing
from pathlib import Path

from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, across
from tagctl.engine.plan_summary import PlanResult, summarise
from tagctl.engine.proposal import Filters, Proposal, impact_of, take_snapshot
from tagctl.engine.session import Listing
from tagctl.engine.trust import open_plan
from tagctl.errors import TagctlError
from tagctl.state.plans import Plan
from tagctl.stores.connect import open_reader
from tagctl.targets import BankTarget, Target, is_glob


def show(deployment: Deployment, plan: Path | str, *, recall: Filters | None = None) -> PlanResult:
    """The impact is worked out afresh, since both the plan and the store may have changed."""
    loaded, target = open_plan(deployment, plan)
    filters = deployment.recall_filters(recall)
    if not is_glob(target):
        return summarise(deployment, loaded, _assessed(target, loaded, filters))
    whole = Proposal(loaded.header, loaded.changes)

    def merge(bank: str, part: Proposal) -> Figures:
        whole.merge_impact(bank, part.impact, part.warnings)
        return {"documents": part.documents, "changes": len(part.changes)}

    def work(bank: BankTarget) -> Proposal:
        return _assessed(bank, loaded.part(bank), filters)

    across(deployment.banks_of_plan(loaded, target), work, merge, whole)
    return summarise(deployment, loaded, whole)


def _assessed(target: Target, plan: Plan, filters: Filters) -> Proposal:
    changes = plan.changes
    with closing(open_reader(target)) as reader:
        try:
            listing = Listing(reader.documents())
            snapshot = take_snapshot(reader, bool(changes))
        except TagctlError as error:
            listing, snapshot = Listing(()), error
    return Proposal(
        plan.header, changes, len(listing), *impact_of(snapshot, listing, changes, filters)
    )
