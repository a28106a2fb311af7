"""`tagctl apply`: gate, lock, write, verify."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tagctl.bank.contract.drift import contract_objection
from tagctl.config import Limits
from tagctl.engine.commons import READ_THREADS, Allowance, Commons
from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, Summed, across, new_set_id
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Session, open_session
from tagctl.engine.trust import open_plan, remember_server
from tagctl.engine.write.applier import Applier, carry_out
from tagctl.engine.write.pacing import Pacer, refuse_mass_removal
from tagctl.engine.write.receipt import Receipt, run_outcome
from tagctl.engine.write.undo import net_write_to, note_what_needs_no_undoing
from tagctl.errors import TagctlError
from tagctl.gate import Permit, request_permit, require_open
from tagctl.policy.change import Change, loses_a_tag, objection
from tagctl.policy.document import SETTINGS
from tagctl.policy.revert import is_part_of_inverse
from tagctl.state.plans import Header, Plan
from tagctl.stores.connect import open_writer
from tagctl.targets import BankTarget, Target, is_glob
from tagctl.util.files import UnreadableFile


@dataclass
class ApplyResult(Summed):
    target: str
    plan: Path
    header: Header
    changes: int
    receipt: Receipt
    stopped: TagctlError | None = None
    """What ended the run early. The writes in the receipt stand."""
    is_named: bool = True
    """False if only the plan names the server, which was then sent no token."""

    @property
    def remaining(self) -> int:
        """Changes not reached, because of `limit` or because the run stopped."""
        return self.changes - self.receipt.counts.total()


def apply(
    deployment: Deployment,
    plan: Path | str,
    *,
    limit: int | None = None,
    limits: Limits | None = None,
    progress: Progress = SILENT,
) -> ApplyResult:
    """In place of a file, `plan` may be a target: then it is that target's latest plan."""
    loaded, target = open_plan(deployment, plan)
    limits = limits or deployment.config.limits
    is_named = not isinstance(target, BankTarget) or target.token_variable is not None
    if not is_glob(target):
        permit = request_permit(deployment.root, target, loaded.digest)
        _vet(deployment, loaded, target, limits)
        applied = _write(deployment, loaded, permit, limits, Commons(Allowance(limit)), progress)
        return replace(applied, is_named=is_named)
    require_open(deployment.root, loaded.digest)
    _vet(deployment, loaded, target, limits)
    set_id = new_set_id()
    commons = Commons(Allowance(limit), set_id=set_id)
    whole = ApplyResult(
        str(target), loaded.path, loaded.header, len(loaded.changes), Receipt(set_id)
    )
    whole.is_named = is_named

    def work(bank: BankTarget) -> ApplyResult:
        permit = request_permit(deployment.root, bank, loaded.digest)
        return _write(deployment, loaded.part(bank), permit, limits, commons, SILENT)

    def merge(bank: str, part: ApplyResult) -> Figures:
        if part.stopped:
            whole.failures[bank] = part.stopped
        return {"changes": part.changes, **whole.receipt.merge(bank, part.receipt)}

    banks = deployment.banks_of_plan(loaded, target)
    at_once = READ_THREADS if limit is None else 1
    across(banks, work, merge, whole, commons=commons, at_once=at_once, progress=progress)
    return whole


def _vet(deployment: Deployment, plan: Plan, target: Target, limits: Limits) -> None:
    """Every line before any write, so that a slip in editing cannot leave half a plan applied."""
    registry, removals = deployment.registry, 0
    only_bank = target.bank if isinstance(target, BankTarget) else None
    for change in plan.changes:
        if change.kind in SETTINGS and not change.is_revert:
            reason = contract_objection(deployment.contract, change.bank or only_bank, change)
        else:
            reason = objection(registry, change, change.was)
        if change.is_revert and not plan.header.is_revert:
            reason = reason or _UNDOES_NOTHING
        _refuse_line(plan, change, reason)
        removals += loses_a_tag(registry, change)
    refuse_mass_removal(removals, limits)


def _write(
    deployment: Deployment,
    plan: Plan,
    permit: Permit,
    limits: Limits,
    commons: Commons,
    progress: Progress,
) -> ApplyResult:
    reverts = plan.header.reverts
    with (
        open_session(deployment, permit.target, commons=commons) as session,
        closing(open_writer(permit)) as writer,
    ):
        # Before the run, which would otherwise pass for the operator's use of the server.
        remember_server(deployment, permit.target)
        if reverts is not None or commons.set_id:
            _vet_reverts(session, plan)
        pacer = Pacer(session, permit, limits, progress)
        command = "apply" if reverts is None else f"revert of {reverts}"
        with session.run(command, plan.digest) as run:
            applier = Applier(session, writer, pacer, run, plan.header.models, commons.limit)

            def work() -> None:
                if reverts is not None:
                    note_what_needs_no_undoing(session, reverts, run.id)
                applier.apply(plan.changes, progress.advance)

            progress.start("Writing", len(plan.changes))
            stopped = carry_out(work, applier.read_back.check_still_there)
            run.outcome = run_outcome(applier.receipt, False, stopped)
    return ApplyResult(
        str(permit.target), plan.path, plan.header, len(plan.changes), applier.receipt, stopped
    )


_UNDOES_NOTHING = "this is marked as a revert, but undoes nothing in the journal."


def _vet_reverts(session: Session, plan: Plan) -> None:
    """A revert is excused from the registry and the removal limit, so the journal must agree."""
    for change in (each for each in plan.changes if each.is_revert):
        net = net_write_to(session.state.journal, plan.header.reverts, change.key)
        if net is None or not is_part_of_inverse(change, net):
            _refuse_line(
                plan, change, _UNDOES_NOTHING, " to this bank" if session.commons.set_id else ""
            )


def _refuse_line(plan: Plan, change: Change, reason: str | None, where: str = "") -> None:
    if reason:
        problem = f"{reason} Nothing was written{where}. Mend or delete the line, or plan again."
        raise UnreadableFile(plan.path, problem, change.line)
