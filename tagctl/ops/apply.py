"""`tagctl apply`: gate, lock, write, verify."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tagctl.errors import TagctlError
from tagctl.files import UnreadableFile
from tagctl.gate import request_permit
from tagctl.ops.deployment import Deployment
from tagctl.ops.progress import SILENT, Progress
from tagctl.ops.session import open_session
from tagctl.ops.writing import Applier, Receipt, carry_out, run_outcome
from tagctl.policy.change import objection
from tagctl.registry.model import Registry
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


def apply(deployment: Deployment, plan: Path | str, *, progress: Progress = SILENT) -> Applied:
    loaded = load_plan(deployment.root / plan)
    target = deployment.target(loaded.header.target)
    permit = request_permit(deployment.root, target, loaded.digest)
    _vet(deployment.registry, loaded)
    with (
        open_session(deployment, target) as session,
        closing(open_writer(permit)) as writer,
        session.state.journal.run("apply", loaded.digest) as run,
    ):
        applier = Applier(session, writer, run.id, loaded.header.models)
        progress.start("Writing", len(loaded.changes))
        stopped = carry_out(lambda: applier.apply(loaded.changes, progress.advance), applier)
        run.outcome = run_outcome(applier.receipt, False, stopped)
    return Applied(str(target), loaded.path, len(loaded.changes), applier.receipt, stopped)


def _vet(registry: Registry, plan: Plan) -> None:
    """Every line before any write, so that a slip in editing cannot leave half a plan applied."""
    for change in plan.changes:
        if reason := objection(registry, change, change.was):
            problem = f"{reason} Nothing was written. Mend or delete the line, or plan again."
            raise UnreadableFile(plan.path, problem, plan.lines[change.id])
