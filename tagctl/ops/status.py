"""`tagctl status`: what tagctl has recorded of a target."""

from dataclasses import dataclass
from pathlib import Path

from tagctl.ops.deployment import Deployment
from tagctl.ops.session import require_known
from tagctl.state.cursor import Cursor, load_cursor
from tagctl.state.folder import StateFolder
from tagctl.state.journal import Run
from tagctl.state.skips import Skip, load_skips
from tagctl.state.verdicts import Failure


@dataclass(frozen=True)
class Status:
    target: str
    folder: Path
    running: bool
    cursor: Cursor | None
    errors: list[Failure]
    skips: list[Skip]
    runs: list[Run]
    unconfirmed: int
    """Writes that were sent and not read back. The next run settles them."""


def status(deployment: Deployment, target: str | None = None) -> Status:
    resolved = deployment.target(target)
    require_known(deployment, resolved)
    folder = StateFolder(deployment.state_path(resolved))
    skips = load_skips(deployment.skips_path(resolved))
    running = folder.is_busy()
    with folder.unlocked() as state:
        errors = [failure for failure in state.failures.all() if failure.document not in skips]
        runs, unconfirmed = state.journal.runs(), len(state.journal.unsettled())
    for run in runs:
        run.outcome = run.outcome or ("running" if running and run is runs[-1] else "killed")
    cursor = load_cursor(folder.cursor_path)
    return Status(
        str(resolved), folder.path, running, cursor, errors, [*skips.values()], runs, unconfirmed
    )
