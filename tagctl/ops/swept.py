"""What a sweep reports."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tagctl.classify.meter import Usage
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.ops.banks import Summed, of_bank
from tagctl.ops.receipt import Receipt
from tagctl.ops.show import PlanSummary
from tagctl.policy.impact import Impact

_COUNTS = ("documents", "skipped", "classified", "undecided", "remaining", "private")


class Outcome(StrEnum):
    """What became of one listed document in a sweep. Each has exactly one."""

    FILLED = "filled"
    UNDECIDED = "undecided"
    FAILED = "failed"
    REMAINING = "remaining"
    NO_TEXT = "no_text"
    UNREACHABLE = "unreachable"
    GONE = "gone"
    SKIPPED = "skipped"
    PRIVATE = "private"
    NOTHING_TO_ASK = "nothing_to_ask"


@dataclass(frozen=True, slots=True)
class Unanswered:
    document: str
    message: str
    target: str | None = None


@dataclass
class Swept(Summed):
    target: str
    model: str
    documents: int = 0
    skipped: int = 0
    classified: int = 0
    undecided: int = 0
    remaining: int = 0
    """Documents not reached, because of `limit` or because the run stopped."""
    private: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """They add up to `documents`. The counts above can overlap."""
    usage: Usage | None = None
    calls_saved: int | None = None
    errors: list[Unanswered] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanSummary | None = None
    receipt: Receipt | None = None
    impact: Impact | None = None
    """Of the writes, when there is no plan to carry it."""
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""

    def absorb(self, bank: str, part: "Swept") -> dict[str, int]:
        figures = self.add_counts(part, _COUNTS)
        self.outcomes += part.outcomes
        if part.calls_saved is not None:
            self.calls_saved = (self.calls_saved or 0) + part.calls_saved
        if part.stopped:
            self.failures[bank] = part.stopped
        self.errors += [replace(error, target=bank) for error in part.errors]
        self.warnings += of_bank(bank, part.warnings)
        self.notes += [note for note in part.notes if note not in self.notes]
        writes = self.receipt.absorb(bank, part.receipt) if self.receipt and part.receipt else {}
        # A sweep skips a document before any write, so its own count is the one to keep.
        return writes | figures | {"errors": len(part.errors)}
