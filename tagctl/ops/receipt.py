"""What became of each change in a run that writes."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from tagctl.errors import TagctlError
from tagctl.policy.document import Key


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


@dataclass
class Receipt:
    run: int
    caution: str | None = None
    outcomes: dict[Key, tuple[Result, str | None]] = field(default_factory=dict)
    """The last word on each subject: the closing check can take back a `verified`."""
    counts: Counter[Result] = field(default_factory=Counter)

    def note(self, key: Key, result: Result, message: str | None = None) -> None:
        if key in self.outcomes:
            self.counts[self.outcomes[key][0]] -= 1
        self.outcomes[key] = (result, message)
        self.counts[result] += 1

    def with_result(self, *results: Result) -> list[Key]:
        return [key for key, (result, _) in self.outcomes.items() if result in results]

    @property
    def problems(self) -> list[Problem]:
        outcomes = self.outcomes.items()
        return [Problem(id, kind, result, text) for (kind, id), (result, text) in outcomes if text]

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
