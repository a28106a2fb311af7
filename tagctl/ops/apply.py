"""`tagctl apply`: gate, lock, write, verify."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tagctl.config import Limits
from tagctl.errors import TagctlError
from tagctl.files import UnreadableFile
from tagctl.gate import request_permit
from tagctl.ops.deployment import Deployment
from tagctl.ops.progress import SILENT, Progress
from tagctl.ops.receipt import Receipt, run_outcome
from tagctl.ops.revert import net_writes, note_what_needs_no_undoing
from tagctl.ops.safety import Pacer, refuse_mass_removal
from tagctl.ops.session import Session, open_session
from tagctl.ops.writing import Applier, carry_out
from tagctl.policy.change import Change, Origin, objection
from tagctl.policy.revert import is_part_of_inverse
from tagctl.state.plans import Plan, load_plan
from tagctl.stores.connect import open_writer


@dataclass(frozen=True)
class Applied:
    target: str
    plan: Path
    changes: int
    receipt: Receipt
    stopped: TagctlError | None
    """What ended the run early. The writes in the receipt stand."""


def apply(
    deployment: Deployment,
    plan: Path | str,
    *,
    limit: int | None = None,
    limits: Limits | None = None,
    progress: Progress = SILENT,
) -> Applied:
    loaded = load_plan(deployment.root / plan)
    header, limits = loaded.header, limits or deployment.config.limits
    target = deployment.target(header.target)
    permit = request_permit(deployment.root, target, loaded.digest)
    # Every line before any write, so that a slip in editing cannot leave half a plan applied.
    for change in loaded.changes:
        _refuse_line(loaded, change, objection(deployment.registry, change, change.was))
    with open_session(deployment, target) as session, closing(open_writer(permit)) as writer:
        _vet_reverts(session, loaded)
        refuse_mass_removal(deployment.registry, loaded.changes, limits)
        pacer = Pacer(session, permit, limits, progress)
        command = "apply" if header.reverts is None else f"revert of {header.reverts}"
        with session.state.journal.run(command, loaded.digest) as run:
            applier = Applier(session, writer, pacer, run, header.models)

            def work() -> None:
                if header.reverts is not None:
                    note_what_needs_no_undoing(session, header.reverts, run.id)
                applier.apply(loaded.changes, progress.advance, limit)

            progress.start("Writing", len(loaded.changes))
            stopped = carry_out(work, applier)
            run.outcome = run_outcome(applier.receipt, False, stopped)
    return Applied(str(target), loaded.path, len(loaded.changes), applier.receipt, stopped)


def _vet_reverts(session: Session, plan: Plan) -> None:
    """A revert is excused from the registry and the removal limit, so the journal must agree."""
    run = plan.header.reverts
    done = {} if run is None else net_writes(session.state.journal, run)
    for change in plan.changes:
        vouched = change.key in done and is_part_of_inverse(change, done[change.key])
        if Origin.REVERT in change.why.values() and not vouched:
            _refuse_line(
                plan, change, "this is marked as a revert, but undoes nothing in the journal."
            )


def _refuse_line(plan: Plan, change: Change, reason: str | None) -> None:
    if reason:
        problem = f"{reason} Nothing was written. Mend or delete the line, or plan again."
        raise UnreadableFile(plan.path, problem, plan.lines[change.key])
