"""What became of each change in a run that writes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from tagctl.errors import DocumentError, Incomplete, TagctlError
from tagctl.policy.document import Key
from tagctl.util.spool import Spool

NO_RUN = 0
"""The run of a sweep that had nothing to do, and so is not in the journal."""


class Result(StrEnum):
    """How one change ended."""

    VERIFIED = "verified"
    ALREADY = "already"
    SKIPPED = "skipped"
    DEFERRED = "deferred"
    STALE = "stale"
    FAILED = "failed"
    MISMATCH = "mismatch"
    IRREVERSIBLE = "irreversible"


@dataclass(frozen=True, slots=True)
class Problem:
    """A change that was not written as planned, and why."""

    OMITS_NONE = True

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


def _count_of(result: Result) -> Any:
    return property(lambda self: self.count(result), doc=f"How many changes ended as {result}.")


class Counts(ABC):
    """Gives a result an attribute for each way that a change can end."""

    verified = _count_of(Result.VERIFIED)
    already = _count_of(Result.ALREADY)
    skipped = _count_of(Result.SKIPPED)
    deferred = _count_of(Result.DEFERRED)
    stale = _count_of(Result.STALE)
    failed = _count_of(Result.FAILED)
    mismatch = _count_of(Result.MISMATCH)
    irreversible = _count_of(Result.IRREVERSIBLE)

    @abstractmethod
    def count(self, result: Result) -> int:
        """How many changes ended this way."""


@dataclass
class Receipt(Counts):
    """The counts and problems of one run that writes, or the sum of several banks'."""

    JSON_KEYS = (
        "run verified already skipped deferred stale failed mismatch irreversible caution "
        "problems=sorted_problems"
    )

    run: int
    caution: str | None = None
    counts: Counter[Result] = field(default_factory=Counter)
    problems: Spool[Problem] = field(default_factory=_no_problems)
    streak: int = 0
    """How many writes have failed since the last that read back."""
    last_failure: str | None = None
    split: int = 0
    """How many changes are counted twice, since only a part of them was irreversible."""
    reached: Spool[_Reached] = field(default_factory=_nothing_reached)
    decision_files: list[Path] = field(default_factory=list)
    """The decisions logs to which the run added."""
    defers_stale: bool = False
    """Whether the next run works each change out afresh, so that there is no plan to mend."""

    def count(self, result: Result) -> int:
        """How many changes ended this way."""
        return self.counts[result]

    def note(self, key: Key, result: Result, message: str | None = None) -> None:
        """Count how a change ended. With a message, it is listed as a problem."""
        if result is Result.STALE and self.defers_stale:
            result = Result.DEFERRED
        self.counts[result] += 1
        self.reached.add(_Reached(*key))
        if message:
            self.problems.add(Problem(key[1], key[0], result, message))
        if result in (Result.FAILED, Result.MISMATCH):
            self.streak, self.last_failure = self.streak + 1, message
        elif result is Result.VERIFIED:
            self.streak = 0

    def has_reached(self, key: Key) -> bool:
        """Whether the run got as far as this subject's change."""
        return self.reached.find(" ".join(key)) is not None

    def fail(self, key: Key, error: Incomplete) -> None:
        """Count a failure. One document's refusal says nothing of the store, so is no streak."""
        streak = self.streak
        self.note(key, Result.FAILED, str(error))
        if isinstance(error, DocumentError):
            self.streak = streak

    def warn(self, caution: str) -> None:
        """Add to what the operator should know of the run."""
        self.caution = f"{self.caution} {caution}" if self.caution else caution

    def merge(self, bank: str, part: "Receipt") -> dict[str, int]:
        """Add one bank's receipt to this sum, and return its counts by name."""
        self.counts += part.counts
        self.split += part.split
        self.caution = self.caution or part.caution
        self.decision_files += part.decision_files
        self.problems.extend(replace(problem, target=bank) for problem in part.problems)
        return {str(result): part.counts[result] for result in Result}

    @property
    def sorted_problems(self) -> Iterator[Problem]:
        """The problems, one at a time and bank by bank."""
        return self.problems.sorted()

    @property
    def incomplete(self) -> bool:
        """Whether some change is left for a later run or plan."""
        left = (Result.DEFERRED, Result.STALE, Result.FAILED)
        return any(self.counts[each] for each in left)

    @property
    def mismatched(self) -> bool:
        """Whether some write read back wrong."""
        return bool(self.counts[Result.MISMATCH])


def run_outcome(receipt: Receipt | None, incomplete: bool, stopped: TagctlError | None) -> str:
    """The word for how a run ended, as the journal keeps it."""
    if receipt and receipt.mismatched:
        return "mismatch"
    if stopped:
        return "stopped"
    if incomplete or (receipt and (receipt.incomplete or receipt.irreversible)):
        return "incomplete"
    return "done"
