"""`tagctl status`: what tagctl has recorded of a target."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Figures, Selection, Summed, for_each_target, of_bank
from tagctl.engine.recall import guard_warnings
from tagctl.engine.session import open_store, require_known
from tagctl.findings import Finding
from tagctl.gate import is_guarded
from tagctl.state.cursor import Cursor, load_cursor
from tagctl.state.folder import StateFolder
from tagctl.state.journal import Run
from tagctl.state.skips import Skip, load_skips
from tagctl.state.verdicts import Failure
from tagctl.targets import Target

_WORST_FIRST = ("running", "mismatch", "killed", "interrupted", "stopped", "incomplete", "done")


@dataclass
class StatusResult(Summed):
    """What the state folder and the skip list hold for a target."""

    target: str
    state: Path
    """The state folder."""
    running: bool = False
    cursor: Cursor | None = None
    errors: list[Failure] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    unconfirmed: int = 0
    """Writes that were sent and not read back. The next run settles them."""
    guarded: bool | None = None
    """Whether the guard is on. None unless the gate names the bank for it."""
    warnings: list[Finding] = field(default_factory=list)

    def merge(self, bank: str, part: "StatusResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        self.running |= part.running
        self.unconfirmed += part.unconfirmed
        self.errors += [replace(e, document=f"{bank}: {e.document}") for e in part.errors]
        self.skips += [each.model_copy(update={"id": f"{bank}: {each.id}"}) for each in part.skips]
        self.runs += part.runs
        self.warnings += of_bank(bank, part.warnings)
        if part.guarded is not None:
            self.guarded = part.guarded and self.guarded is not False
        return {
            "runs": len(part.runs),
            "written": sum(run.written for run in part.runs),
            "errors": len(part.errors),
            "skips": len(part.skips),
            "unconfirmed": part.unconfirmed,
            "unfinished": int(bool(part.cursor and not part.cursor.finished)),
        }


def status(deployment: Deployment, target: str | None = None) -> StatusResult:
    """Report a target's cursor, failures, skips and runs. It takes no lock.

    Args:
        deployment: The folder with the state.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
            For a glob, `runs` holds the commands that covered several banks, each as one run.
    """
    resolved = deployment.target_or_glob(target)
    selection = Selection.of(deployment, resolved)
    if not selection.is_glob:
        require_known(deployment, resolved)
    total = StatusResult(str(resolved), deployment.state_path(resolved).parent)
    result = for_each_target(selection, lambda one: _status(deployment, one), total)
    if selection.is_glob:
        result.errors.sort(key=lambda error: error.document)
        result.skips.sort(key=lambda skip: skip.id)
        sets: dict[int, list[Run]] = defaultdict(list)
        for run in result.runs:
            if run.set_id:
                sets[run.set_id].append(run)
        result.runs = [_as_one(set_id, sets[set_id]) for set_id in sorted(sets)]
    return result


def _status(deployment: Deployment, target: Target) -> StatusResult:
    folder = StateFolder(deployment.state_path(target))
    skips = load_skips(deployment.skips_path(target))
    running = folder.is_busy()
    with folder.unlocked() as state:
        errors = [
            each for each in state.failures.all() if each.message and each.document not in skips
        ]
        runs, unconfirmed = state.journal.runs(), sum(1 for _ in state.journal.unsettled())
    for run in runs:
        run.outcome = run.outcome or ("running" if running and run is runs[-1] else "killed")
    cursor = load_cursor(folder.cursor_path)
    result = StatusResult(
        str(target), folder.path, running, cursor, errors, [*skips.values()], runs, unconfirmed
    )
    if is_guarded(deployment.root, target):
        with open_store(target) as reader:
            result.warnings = guard_warnings(deployment.root, reader, target)
        result.guarded = not result.warnings
    return result


def _as_one(set_id: int, runs: list[Run]) -> Run:
    ends = [run.finished for run in runs if run.finished]
    return Run(
        id=set_id,
        command=runs[0].command.partition(" of ")[0],
        started=min(run.started for run in runs),
        finished=max(ends) if len(ends) == len(runs) else None,
        outcome=next(each for each in _WORST_FIRST if each in {run.outcome for run in runs}),
        plan_digest=runs[0].plan_digest,
        set_id=set_id,
        written=sum(run.written for run in runs),
    )
