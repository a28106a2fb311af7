"""What one command shares among its threads, and among its banks when it has several."""

import threading
from dataclasses import dataclass, field

from tagctl.errors import TagctlError

# Hindsight's reads gain little beyond this.
READ_THREADS = 4


class Allowance:
    """So many of something for the whole command. With None there is no bound."""

    def __init__(self, total: int | None = None) -> None:
        self._left = total
        self._lock = threading.Lock()

    @property
    def spent(self) -> bool:
        return self._left == 0

    def take(self, wanted: int, *, or_nothing: bool = False) -> int:
        with self._lock:
            if self._left is None:
                return wanted
            granted = 0 if or_nothing and wanted > self._left else min(wanted, self._left)
            self._left -= granted
            return granted


@dataclass
class Commons:
    limit: Allowance = field(default_factory=Allowance)
    model_slots: threading.Semaphore = field(default_factory=threading.Semaphore)
    set_id: int | None = None
    """Marks the runs of a command that covers several banks."""
    writing: threading.Lock = field(default_factory=threading.Lock)
    """There is one writer, however many banks."""
    model_fault: TagctlError | None = None
    """A spent budget, a refused key or a full disk ends the asking in every bank."""
    unanswered: set[object] = field(default_factory=set)
    """The targets in which the model has failed since it last gave a good answer in any."""
    interrupted: bool = False

    def heed_interrupt(self) -> None:
        """Ctrl-C reaches only the main thread, which passes it on through here."""
        if self.interrupted:
            raise KeyboardInterrupt
