"""`tagctl apply`: gate, lock, write, verify."""

from pathlib import Path

from tagctl.bank.contract.drift import contract_objection
from tagctl.config import Limits
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.trust import open_plan
from tagctl.engine.fanout import READ_THREADS, Selection, for_each_target
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Session, open_session
from tagctl.engine.write.decisions import Source
from tagctl.engine.write.pages import replaced_page
from tagctl.engine.write.receipt import Receipt
from tagctl.engine.write.result import ApplyResult
from tagctl.engine.write.run import WriteLimits, open_write_run
from tagctl.engine.write.undo import net_write_to
from tagctl.gate import request_permit, require_open
from tagctl.policy.change import Change, loses_a_tag, objection
from tagctl.policy.document import NO_PAGE
from tagctl.reconcile.revert import is_part_of_inverse
from tagctl.state.plans import Plan
from tagctl.stores.interface import Page
from tagctl.targets import BankTarget, Target, is_glob
from tagctl.util.files import UnreadableFile

_UNDOES_NOTHING = "this is marked as a revert, but undoes nothing in the journal."


def apply(
    deployment: Deployment,
    plan: Path | str,
    *,
    limit: int | None = None,
    limits: Limits | None = None,
    progress: Progress = SILENT,
) -> ApplyResult:
    """Write a plan's changes to its store, and read each one back. The gate must be open.

    Args:
        deployment: The folder with the registry, the gate and the state.
        plan: A plan's file, or a target for its latest plan.
        limit: Write at most this many changes.
        limits: The bounds on writing. By default, tagctl.toml's.
        progress: Told how the run is getting on.
    """
    loaded, target = open_plan(deployment, plan)
    if is_glob(target):
        require_open(deployment.root, loaded.digest)
    else:
        request_permit(deployment.root, target, loaded.digest)
    selection = Selection(target, deployment.banks_of_plan(loaded, target))
    bounds = WriteLimits(selection, limits or deployment.config.limits, limit)
    _vet(deployment, loaded, target, bounds)

    def apply_to(one: Target) -> ApplyResult:
        return _write(
            deployment, loaded.part(one), one, bounds, SILENT if selection.is_glob else progress
        )

    receipt = Receipt(selection.set_id or 0)
    total = ApplyResult(str(target), loaded.path, loaded.header, len(loaded.changes), receipt)
    at_once = READ_THREADS if limit is None else 1
    result = for_each_target(selection, apply_to, total, at_once=at_once, progress=progress)
    result.is_named = not isinstance(target, BankTarget) or target.credentials is not None
    return result


def _vet(deployment: Deployment, plan: Plan, target: Target, bounds: WriteLimits) -> None:
    """Check every line before any write, so that a slip cannot leave half a plan applied."""
    registry, removals = deployment.registry, 0
    only_bank = target.bank if isinstance(target, BankTarget) else None
    for change in plan.changes:
        if change.is_to_setting and not change.is_revert:
            reason = contract_objection(deployment.contract, change.bank or only_bank, change)
        else:
            reason = objection(registry, change, change.was)
        if change.is_to_page and not change.is_revert:
            reason = "only a revert may store a page. Use `tagctl ingest`."
        if change.is_revert and not plan.header.is_revert:
            reason = reason or _UNDOES_NOTHING
        if reason:
            raise _bad_line(plan, change, reason)
        removals += loses_a_tag(registry, change)
    bounds.reserve_removals(removals)


def _write(
    deployment: Deployment, plan: Plan, target: Target, bounds: WriteLimits, progress: Progress
) -> ApplyResult:
    """Apply one store's plan."""
    permit = request_permit(deployment.root, target, plan.digest)
    reverts = plan.header.reverts
    with open_session(deployment, target) as session:
        if reverts is not None or bounds.selection.is_glob:
            _vet_reverts(session, plan, " to this bank" if bounds.selection.is_glob else "")
        with open_write_run(
            session,
            permit,
            bounds,
            command="apply" if reverts is None else f"revert of {reverts}",
            source=Source(plan.header.models, plan.date, reverts),
            progress=progress,
            plan_digest=plan.digest,
            pages=_pages_to_put_back(session, plan),
        ) as writes:
            progress.start("Writing", len(plan.changes))
            writes.write(plan.changes, progress.advance)
    changes = len(plan.changes)
    return ApplyResult(str(target), plan.path, plan.header, changes, writes.receipt, writes.stopped)


def _vet_reverts(session: Session, plan: Plan, where: str) -> None:
    """Check each revert against the journal, since it is excused from the registry's limits."""
    for change in plan.changes:
        only_releases = not (change.add or change.remove or change.is_to_setting)
        if not change.is_revert or (only_releases and not change.is_to_page):
            continue
        net = net_write_to(session.state.journal, plan.header.reverts, change.key)
        if net is None or not is_part_of_inverse(change, net):
            raise _bad_line(plan, change, _UNDOES_NOTHING, where)


def _pages_to_put_back(session: Session, plan: Plan) -> dict[str, Page]:
    if (run := plan.header.reverts) is None:
        return {}
    return {
        change.id: replaced_page(session, run, change.id, change.page or NO_PAGE)
        for change in plan.changes
        if change.is_to_page
    }


def _bad_line(plan: Plan, change: Change, reason: str, where: str = "") -> UnreadableFile:
    problem = f"{reason} Nothing was written{where}. Mend or delete the line, or plan again."
    return UnreadableFile(plan.path, problem, change.line)
