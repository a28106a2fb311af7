"""When a one-pass sweep writes: a bank at once, and a single file in a few large groups."""

from collections.abc import Iterable
from time import monotonic

from tagctl.bank.impact import Snapshot
from tagctl.engine.proposal import take_snapshot
from tagctl.engine.write.applier import Applier
from tagctl.errors import TagctlError
from tagctl.policy.change import Change
from tagctl.stores.interface import Reader
from tagctl.util.spool import Spool

# Every group rewrites the whole file, so their number must not grow with it.
GROUPS_IN_A_FILE = 4
SMALLEST_GROUP = 1_000
# A slow model's work still reaches the file.
LONGEST_HOLD_SECONDS = 300


class Outbox:
    """What it holds is never lost to a kill: the verdicts behind it are saved already."""

    def __init__(self, reader: Reader, applier: Applier, documents: int) -> None:
        self.before: Snapshot | TagctlError | None = None
        self._reader = reader
        self._applier = applier
        self._group = max(SMALLEST_GROUP, documents // GROUPS_IN_A_FILE)
        self._held, self._held_since = Spool(Change), monotonic()

    def take_snapshot(self) -> None:
        """What the writes cost can only be counted from what was there before them."""
        self.before = self.before or take_snapshot(self._reader, True)

    def put(self, changes: Iterable[Change]) -> None:
        self.take_snapshot()
        if not self._applier.replaces_a_file:
            self._applier.apply(changes)
            return
        self._held.extend(changes)
        if len(self._held) >= self._group or monotonic() - self._held_since > LONGEST_HOLD_SECONDS:
            self.flush()

    def flush(self) -> None:
        held, self._held = self._held, Spool(Change)
        if held:
            self._applier.apply(held)
        self._held_since = monotonic()
