"""What a sweep reports."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from tagctl.bank.impact import UNKNOWN_IMPACT, Impact
from tagctl.classify.interface import Usage
from tagctl.engine.fanout import Figures, Summed, of_bank
from tagctl.engine.planning.proposal import Proposal
from tagctl.engine.planning.summary import Group, PlanResult
from tagctl.engine.recall import GUARD_OFF
from tagctl.engine.sweep.exam import Grade
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.errors import TagctlError
from tagctl.findings import Finding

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
    DEFERRED = "deferred"
    NOT_SELECTED = "not_selected"
    CONFIRMED = "confirmed"
    DISPUTED = "disputed"


@dataclass(frozen=True, slots=True)
class Unanswered:
    """A document for which no verdict came, and why."""

    OMITS_NONE = True

    document: str
    message: str
    target: str | None = None


@dataclass
class SweepResult(Summed):
    """What a sweep classified, and the plan that it made or the writes that it did."""

    JSON_KEYS = (
        "plan=plan_path digest models reverts changes removals groups impact=impact_or_nulls "
        "target model server documents skipped classified undecided remaining outcomes errors "
        "warnings tests notes private usage=spent calls_saved applied tagged failing_tests stopped "
        "targets failures"
    )

    target: str
    model: str
    documents: int = 0
    skipped: int = 0
    classified: int = 0
    undecided: int = 0
    remaining: int = 0
    """Documents not reached, because of `limit` or because the run stopped."""
    private: int = 0
    outcomes: Counter[Outcome] = field(default_factory=lambda: Counter(dict.fromkeys(Outcome, 0)))
    """They add up to `documents`. The counts above can overlap."""
    usage: Usage | None = None
    calls_saved: int | None = None
    tests: list[Grade] = field(default_factory=list)
    """What this run's test of a chat model found, in each namespace."""
    errors: list[Unanswered] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    plan: PlanResult | None = None
    applied: Receipt | None = None
    """The counts of `apply`, if the sweep wrote."""
    failing_tests: list[Finding] | None = None
    """The recall tests that fail after its writes. None if it ran none."""
    is_guarded: bool = True
    """Whether the gate names the bank for the guard, or each that had a write deferred."""
    impact: Impact | None = None
    """Of the plan, or of the writes. None when the store could not be read."""
    stopped: TagctlError | None = None
    """What ended the run early. What it had done is saved."""

    proposal: Proposal | None = None
    """The changes, before they are saved as a plan."""
    had_questions: bool = False
    """Whether or not the classifier could answer them."""
    gaps: Counter[str] = field(default_factory=Counter)
    """If it had none: for each of a model's namespaces, how many documents lack it all the same."""

    @property
    def server(self) -> str | None:
        """The base URL that texts were sent to. None for the learner, which sends nothing."""
        return self.usage.server if self.usage else None

    @property
    def changes(self) -> int:
        """How many changes are in the plan, or were written."""
        return len(self.proposal.changes) if self.proposal else 0

    @cached_property
    def tagged(self) -> dict[str, int]:
        """How many documents it gave each tag, the commonest first. Empty for a plan."""
        if not (self.applied and self.proposal):
            return {}
        written = self.proposal.changes.of_kind("document")
        return dict(Counter(tag for change in written for tag in change.add).most_common())

    @property
    def went_well(self) -> bool:
        """Whether it applied, and met nothing that a person must mend."""
        receipt = self.applied
        if receipt is None or self.errors or self.stopped or self.failures:
            return False
        if any(each.code == GUARD_OFF for each in self.warnings):
            return False
        fine = (Result.VERIFIED, Result.ALREADY, Result.DEFERRED)
        return receipt.counts.total() == sum(map(receipt.count, fine))

    @property
    def impact_or_nulls(self) -> Impact | dict[str, None]:
        """The impact as JSON has it."""
        return self.impact or UNKNOWN_IMPACT

    @property
    def spent(self) -> Usage:
        """The usage, which for the learner is none at all."""
        return self.usage or Usage()

    @property
    def plan_path(self) -> Path | None:
        """The plan's file."""
        return self.plan.path if self.plan else None

    @property
    def digest(self) -> str | None:
        """The plan's digest. Like the properties below, it is None if no plan was made."""
        return self.plan.digest if self.plan else None

    @property
    def models(self) -> list[str] | None:
        """The classifiers behind the plan's tags."""
        return self.plan.models if self.plan else None

    @property
    def reverts(self) -> int | None:
        """The run that the plan undoes, which for a sweep's is none."""
        return self.plan.reverts if self.plan else None

    @property
    def removals(self) -> int | None:
        """The documents that the plan leaves with a tag fewer."""
        return self.plan.removals if self.plan else None

    @property
    def groups(self) -> list[Group] | None:
        """The plan's changes, grouped."""
        return self.plan.groups if self.plan else None

    def merge(self, bank: str, part: "SweepResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        figures = self.add_counts(part, _COUNTS)
        planned = (
            self.proposal.merge(bank, part.proposal) if self.proposal and part.proposal else {}
        )
        self.outcomes.update(part.outcomes)
        self.had_questions |= part.had_questions
        self.gaps += part.gaps
        if part.calls_saved is not None:
            self.calls_saved = (self.calls_saved or 0) + part.calls_saved
        if part.stopped:
            self.failures[bank] = part.stopped
        if part.failing_tests is not None:
            self.failing_tests = [*(self.failing_tests or ()), *of_bank(bank, part.failing_tests)]
        if part.applied and part.applied.deferred:
            self.is_guarded &= part.is_guarded
        self.tests += [replace(grade, target=bank) for grade in part.tests]
        self.errors += [replace(error, target=bank) for error in part.errors]
        self.warnings += of_bank(bank, part.warnings)
        self.notes += [note for note in part.notes if note not in self.notes]
        writes = self.applied.merge(bank, part.applied) if self.applied and part.applied else {}
        # A sweep skips a document before any write, so its own count is the one to keep.
        return {**planned, **writes, **figures, "errors": len(part.errors)}
