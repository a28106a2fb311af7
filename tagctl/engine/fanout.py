"""Run one command over its targets: one, a glob's banks, or several names.

Among several, a target that fails is recorded, and does not stop the rest.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeVar

from tagctl.deployment.deployment import Deployment
from tagctl.engine.progress import SILENT, Progress
from tagctl.errors import InputError, TagctlError, from_os
from tagctl.findings import Finding
from tagctl.targets import BankTarget, Target, is_glob
from tagctl.util.threads import in_background

# Hindsight's reads gain little beyond this.
READ_THREADS = 4
# Long enough for a run to record that it was interrupted, and short enough for Ctrl-C.
GRACE_SECONDS = 3

Figures = Mapping[str, int]
"""One target's counts, by name."""


@dataclass(kw_only=True)
class Summed:
    """A result that may be the sum of several targets'. For one target, both fields stay empty."""

    targets: dict[str, Figures] = field(default_factory=dict)
    failures: dict[str, TagctlError] = field(default_factory=dict)

    def add_counts(self, part: Self, names: Iterable[str]) -> dict[str, int]:
        """Add the named counters of `part` to this result, and return them."""
        counts = {name: getattr(part, name) for name in names}
        for name, count in counts.items():
            setattr(self, name, getattr(self, name) + count)
        return counts

    def merge(self, name: str, part: Self, /) -> Figures:
        """Add one target's result to this sum, and return the figures to list for it."""
        raise NotImplementedError


Total = TypeVar("Total", bound=Summed)
Member = TypeVar("Member")


class Allowance:
    """So many of something for the whole command. With None there is no bound."""

    def __init__(self, total: int | None = None) -> None:
        self._left = total
        self._lock = threading.Lock()

    @property
    def spent(self) -> bool:
        """Whether none is left."""
        return self._left == 0

    def take(self, wanted: int, *, or_nothing: bool = False) -> int:
        """Take as many of `wanted` as are left, and return how many that is."""
        with self._lock:
            if self._left is None:
                return wanted
            if or_nothing and wanted > self._left:
                return 0
            granted = min(wanted, self._left)
            self._left -= granted
            return granted


class Interruption(threading.Event):
    """Ctrl-C, which reaches only the main thread, passed on to the others."""

    def check(self) -> None:
        """Raise KeyboardInterrupt on this thread if the command was interrupted."""
        if self.is_set():
            raise KeyboardInterrupt


class Selection:
    """The stores that one command covers: a single target, or some of a glob's banks."""

    def __init__(self, target: Target, banks: Sequence[BankTarget] = ()) -> None:
        self.target = target
        self.banks = banks
        self.is_glob = is_glob(target)
        self.set_id = time.time_ns() // 1_000_000 if self.is_glob else None
        """Marks each bank's run as a part of this command."""
        self.interruption = Interruption()

    @classmethod
    def of(cls, deployment: Deployment, target: Target) -> Self:
        """Select the target, or for a glob every bank that the server lists and it matches."""
        return cls(target, deployment.banks(target) if is_glob(target) else ())

    def require_documents(self, total: Summed, allow_empty: bool) -> None:
        """Raise if every bank of a glob is empty. A new bank often is, so one alone may be."""
        if not self.is_glob or allow_empty or total.failures:
            return
        if not any(figures["documents"] for figures in total.targets.values()):
            raise InputError(
                f"the banks of {self.target} hold no documents, so nothing was checked. "
                "If that is expected, pass --allow-empty."
            )


def for_each_target(
    selection: Selection,
    work: Callable[[Target], Total],
    total: Total,
    *,
    at_once: int = READ_THREADS,
    progress: Progress = SILENT,
) -> Total:
    """Return a single target's own result, or `total` with every bank's merged into it.

    Raises if every bank fails, since there is then nothing to report.
    """
    if not selection.is_glob:
        return work(selection.target)
    banks = {bank.bank: bank for bank in selection.banks}
    progress.start("Banks", len(banks))
    for_each(banks, work, total, at_once, progress, selection.interruption)
    total.targets = dict(sorted(total.targets.items()))
    total.failures = dict(sorted(total.failures.items()))
    if total.failures and not total.targets:
        name, first = next(iter(total.failures.items()))
        if len({str(error) for error in total.failures.values()}) > 1:
            first.args = (f"every bank failed. The first was {name}: {first}",)
        raise first
    return total


def for_each(
    members: Mapping[str, Member],
    work: Callable[[Member], Total],
    total: Total,
    at_once: int = 1,
    progress: Progress = SILENT,
    interruption: Interruption | None = None,
) -> Total:
    """Work on each member in the background, and merge its result or its failure into `total`.

    Each result is merged on the calling thread as it comes, so none is held for long. On
    Ctrl-C, members that watch `interruption` are given a moment to record it.
    """
    waiting = deque(members)
    running: dict[Future[Total], str] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                name = waiting.popleft()
                running[in_background(partial(work, members[name]))] = name
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                _merge(total, running.pop(future), future)
                progress.advance(1)
    except BaseException:
        if interruption:
            interruption.set()
            wait(running, GRACE_SECONDS)
        raise
    return total


def _merge(total: Total, name: str, finished: Future[Total]) -> None:
    try:
        part = finished.result()
    except TagctlError as error:
        total.failures[name] = error
    except OSError as error:
        total.failures[name] = from_os(error)
    else:
        total.targets[name] = total.merge(name, part)


def of_bank(bank: str, findings: Iterable[Finding]) -> list[Finding]:
    """The findings, each marked as this bank's."""
    return [replace(finding, target=bank) for finding in findings]
