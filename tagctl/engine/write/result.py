"""What `apply` and `tag --apply` report."""

from dataclasses import dataclass, field
from pathlib import Path

from tagctl.engine.fanout import Figures, Summed
from tagctl.engine.write.receipt import Counts, Problem, Receipt, Result
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.state.plans import Header


@dataclass
class ApplyResult(Summed, Counts):
    """What became of a plan's changes."""

    JSON_KEYS = (
        "target plan changes run verified already skipped deferred stale failed mismatch "
        "irreversible caution problems=applied.sorted_problems remaining stopped warnings targets "
        "failures"
    )

    target: str
    plan: Path | None
    """None if the changes were never saved as one."""
    header: Header
    changes: int
    applied: Receipt
    stopped: TagctlError | None = None
    """What ended the run early. The writes in the receipt stand."""
    is_named: bool = True
    """False if only the plan names the server, which was then sent no token."""
    warnings: list[Finding] = field(default_factory=list)

    def count(self, result: Result) -> int:
        """How many changes ended this way."""
        return self.applied.count(result)

    @property
    def run(self) -> int:
        """The run's id, which `revert` takes."""
        return self.applied.run

    @property
    def caution(self) -> str | None:
        """What to know about writing to this store."""
        return self.applied.caution

    @property
    def problems(self) -> list[Problem]:
        """The changes that were not written, each with the cause. Loads them all into memory."""
        return list(self.applied.problems.sorted())

    @property
    def remaining(self) -> int:
        """Changes not reached, because of `limit` or because the run stopped."""
        return self.changes + self.applied.split - self.applied.counts.total()

    def merge(self, bank: str, part: "ApplyResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        if part.stopped:
            self.failures[bank] = part.stopped
        return {"changes": part.changes, **self.applied.merge(bank, part.applied)}
