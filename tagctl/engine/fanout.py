"""One command over many banks. A bank that fails does not stop the rest."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from tagctl.engine.commons import READ_THREADS, Commons
from tagctl.engine.progress import SILENT, Progress
from tagctl.errors import InputError, TagctlError, from_os
from tagctl.findings import Finding
from tagctl.targets import BankTarget, Target
from tagctl.util.threads import in_background

Part = TypeVar("Part")
Figures = Mapping[str, int]

# Long enough for a run to record that it was interrupted, and short enough for Ctrl-C.
GRACE_SECONDS = 3


@dataclass(kw_only=True)
class Summed:
    """A result that may be the sum of several banks'. For one target, both fields stay empty."""

    targets: dict[str, Figures] = field(default_factory=dict)
    failures: dict[str, TagctlError] = field(default_factory=dict)

    def add_counts(self, part: "Summed", names: Iterable[str]) -> dict[str, int]:
        """Returns the part's own."""
        counts = {name: getattr(part, name) for name in names}
        for name, count in counts.items():
            setattr(self, name, getattr(self, name) + count)
        return counts

    def require_documents(self, glob: Target, allow_empty: bool) -> None:
        """A new bank is often empty, so only a whole set of them is suspect."""
        if not (allow_empty or self.failures or any(f["documents"] for f in self.targets.values())):
            raise InputError(
                f"the banks of {glob} hold no documents, so nothing was checked. "
                "If that is expected, pass --allow-empty."
            )


def new_set_id() -> int:
    return time.time_ns() // 1_000_000


def of_bank(bank: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, target=bank) for finding in findings]


def across(
    banks: Sequence[BankTarget],
    work: Callable[[BankTarget], Part],
    merge: Callable[[str, Part], Figures],
    whole: Summed,
    *,
    commons: Commons | None = None,
    at_once: int = READ_THREADS,
    progress: Progress = SILENT,
) -> None:
    """`absorb` runs on the calling thread as each bank ends, so no part is held for long."""
    waiting = deque(banks)
    running: dict[Future[Part], str] = {}
    progress.start("Banks", len(banks))
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                bank = waiting.popleft()
                running[in_background(partial(work, bank))] = bank.bank
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name = running.pop(future)
                try:
                    part = future.result()
                except (TagctlError, OSError) as error:
                    whole.failures[name] = from_os(error) if isinstance(error, OSError) else error
                else:
                    whole.targets[name] = merge(name, part)
                progress.advance(1)
    except BaseException:
        if commons:
            commons.interrupted = True
        wait(running, GRACE_SECONDS)
        raise
    whole.targets = dict(sorted(whole.targets.items()))
    whole.failures = dict(sorted(whole.failures.items()))
    if whole.failures and not whole.targets:
        name, first = next(iter(whole.failures.items()))
        if len({str(error) for error in whole.failures.values()}) > 1:
            first.args = (f"every bank failed. The first was {name}: {first}",)
        raise first
