"""The kinds of fault, where each can strike, and how a run that it struck may end."""

import signal
from dataclasses import dataclass

ANY_SEAM = ("",)
REQUESTS = ("before-GET", "before-PATCH", "before-POST", "before-DELETE")
WRITES = ("before-PATCH",)


@dataclass(frozen=True)
class Kind:
    seams: tuple[str, ...]
    """Prefixes of the seams at which it can strike."""
    exits: tuple[int, ...] = (0, 4)
    sizes: tuple[int, ...] = (1,)
    """Requests in a row that fail, or for a full disk the bytes that a file may still reach."""
    cuts_short: bool = False
    """The answers to model calls in flight may be lost."""
    tampers: bool = False
    """The store itself changes tags, so a write has to be made again."""


# Six failures in a row outlast the retries.
BURSTS = (1, 2, 6)

KINDS = {
    "kill": Kind(ANY_SEAM, exits=(-signal.SIGKILL,), cuts_short=True),
    "ctrl-c": Kind(ANY_SEAM, exits=(130,), cuts_short=True),
    "full-disk": Kind(ANY_SEAM, sizes=(0, 100, 5000), cuts_short=True),
    "second-run": Kind(ANY_SEAM),
    "dropped-request": Kind(REQUESTS, sizes=BURSTS),
    "dropped-reply": Kind(REQUESTS, sizes=BURSTS),
    "429": Kind(REQUESTS, sizes=BURSTS),
    "500": Kind(REQUESTS, sizes=BURSTS),
    "deadlock": Kind(WRITES, sizes=BURSTS),
    "commit-then-500": Kind(WRITES),
    "commit-then-timeout": Kind(WRITES),
    "tag-dropped-late": Kind(WRITES, exits=(5,), tampers=True),
    "write-undone-late": Kind(WRITES, exits=(5,), tampers=True),
}


@dataclass(frozen=True)
class Fault:
    kind: str
    seam: str
    count: int
    size: int = 1

    def __str__(self):
        return f"{self.kind}:{self.seam}:{self.count}:{self.size}"

    @classmethod
    def parse(cls, text):
        kind, seam, count, size = text.split(":")
        return cls(kind, seam, int(count), int(size))


def places(kind, steps):
    """Where this kind can strike a run with these counts of steps."""
    seams = sorted(seam for seam in steps if seam.startswith(KINDS[kind].seams))
    return [(seam, count) for seam in seams for count in range(1, steps[seam] + 1)]


def draw(chance, steps, kinds=KINDS):
    """None if no such kind can strike such a run."""
    possible = [kind for kind in kinds if places(kind, steps)]
    if not possible:
        return None
    # Few stages write to a bank, so the faults that need one would otherwise be rare.
    (kind,) = chance.choices(possible, [3 if KINDS[k].seams == WRITES else 1 for k in possible])
    return Fault(kind, *chance.choice(places(kind, steps)), chance.choice(KINDS[kind].sizes))
