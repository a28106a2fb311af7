"""What became of each change in a run that writes."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tagctl.errors import DocumentError, Incomplete, TagctlError
from tagctl.policy.document import Key
from tagctl.util.spool import Spool


class Result(StrEnum):
    VERIFIED = "verified"
    ALREADY = "already"
    SKIPPED = "skipped"
    DEFERRED = "deferred"
    STALE = "stale"
    FAILED = "failed"
    MISMATCH = "mismatch"


@dataclass(frozen=True, slots=True)
class Problem:
    document: str
    kind: str
    result: Result
    message: str
    target: str | None = None


@dataclass(slots=True)
class _Reached:
    kind: str
    id: str


def _nothing_reached() -> Spool[_Reached]:
    return Spool(_Reached, lambda each: f"{each.kind} {each.id}")


def _no_problems() -> Spool[Problem]:
    return Spool(Problem, lambda problem: problem.target or "")


@dataclass
class Receipt:
    run: int
    caution: str | None = None
    counts: Counter[Result] = field(default_factory=Counter)
    problems: Spool[Problem] = field(default_factory=_no_problems)
    streak: int = 0
    """How many writes have failed since the last that read back."""
    last_failure: str | None = None
    reached: Spool[_Reached] = field(default_factory=_nothing_reached)

    def note(self, key: Key, result: Result, message: str | None = None) -> None:
        self.counts[result] += 1
        self.reached.add(_Reached(*key))
        if message:
            self.problems.add(Problem(key[1], key[0], result, message))
        if result in (Result.FAILED, Result.MISMATCH):
            self.streak, self.last_failure = self.streak + 1, message
        elif result is Result.VERIFIED:
            self.streak = 0

    def has_reached(self, key: Key) -> bool:
        return self.reached.find(" ".join(key)) is not None

    def fail(self, key: Key, error: Incomplete) -> None:
        """A refusal of one document says nothing of the store, so it is no part of a streak."""
        streak = self.streak
        self.note(key, Result.FAILED, str(error))
        if isinstance(error, DocumentError):
            self.streak = streak

    def warn(self, caution: str) -> None:
        self.caution = f"{self.caution} {caution}" if self.caution else caution

    def take_back(self, key: Key, result: Result, message: str) -> None:
        """The closing check has the last word on a change that was verified."""
        self.counts[Result.VERIFIED] -= 1
        self.note(key, result, message)

    def merge(self, bank: str, part: "Receipt") -> dict[str, int]:
        """Returns the part's counts by name."""
        self.counts += part.counts
        self.caution = self.caution or part.caution
        self.problems.extend(replace(problem, target=bank) for problem in part.problems)
        return part.named_counts

    @property
    def named_counts(self) -> dict[str, int]:
        return {str(result): self.counts[result] for result in Result}

    @property
    def incomplete(self) -> bool:
        return any(self.counts[each] for each in (Result.DEFERRED, Result.STALE, Result.FAILED))

    @property
    def mismatched(self) -> bool:
        return bool(self.counts[Result.MISMATCH])


def run_outcome(receipt: Receipt | None, incomplete: bool, stopped: TagctlError | None) -> str:
    if receipt and receipt.mismatched:
        return "mismatch"
    if stopped:
        return "stopped"
    return "incomplete" if incomplete or (receipt and receipt.incomplete) else "done"
