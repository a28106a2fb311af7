"""A run's closing check. A retain that was under way around a write can undo it afterwards."""

from dataclasses import replace
from datetime import timedelta
from itertools import chain
from time import monotonic, sleep

from tagctl.engine.fanout import Interruption
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.engine.write.read_back import ReadBack
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.policy.change import Change, Origin, namespace_name
from tagctl.policy.document import Document, Key
from tagctl.state.journal import Entry, WriteState
from tagctl.stores.interface import HasQueue, Queue, read_queue, read_subjects

RETAIN_WAIT_SECONDS = 30
# A retain that lands this soon after a write may have read the tags before it.
WINDOW = timedelta(minutes=2)

_QUEUE_HIDDEN = (
    "This token may not read the bank's queue, so a queued retain may yet undo a write. "
    "Run `tagctl verify` later."
)


class ClosingCheck:
    """Looks at every write of a run once more, and takes back the count of any that is gone."""

    def __init__(
        self,
        session: Session,
        read_back: ReadBack,
        receipt: Receipt,
        interruption: Interruption,
        progress: Progress,
    ) -> None:
        self._session = session
        self._read_back = read_back
        self._receipt = receipt
        self._interruption = interruption
        self._progress = progress
        self._waited_for: set[str] = set()

    def recheck_writes(self, *, may_write_again: bool) -> list[Change]:
        """Check the writes. Returns those to make again, which the receipt no longer counts."""
        read_back, reader, again = self._read_back, self._session.reader, []
        read_back.finish()
        if not self._receipt.counts[Result.VERIFIED]:
            return []
        # The queue is read before the listing, so a retain that lands between them shows in one.
        queue = self._wait_for_retains() if may_write_again else read_queue(reader)
        if queue.hidden and _QUEUE_HIDDEN not in (self._receipt.caution or ""):
            self._receipt.warn(_QUEUE_HIDDEN)
        # Config too: a bank that is deleted under a run comes back with only the later keys.
        config = read_subjects(reader, [each.key for each in read_back.written.of_kind("config")])
        for document in chain(self._session.documents(), config.values()):
            key, change = document.key, read_back.written.to(document.key)
            if change is None or key in read_back.no_longer_verified:
                continue
            if not change.holds_in(document.tags):
                entries = self._record_loss(key)
                if may_write_again and self._was_overtaken(change, document, entries):
                    self._take_back(key)
                    again.append(_rebased(change, document))
                else:
                    self._take_back(
                        key, Result.MISMATCH, "it read back, then another writer undid it"
                    )
            elif change.is_to_document and queue.may_hold(document.id):
                self._take_back(key, Result.DEFERRED, "written, but a queued retain may undo it")
        return again

    def _wait_for_retains(self) -> Queue:
        """Wait, within a bound, until no written document is being retained."""
        written, deadline = self._read_back.written, monotonic() + RETAIN_WAIT_SECONDS
        while True:
            queue = read_queue(self._session.reader)
            ours = {id for id in queue.running if written.to(("document", id))}
            if ours - self._waited_for:
                self._progress.waiting(f"the server is retaining {len(ours):,} of the documents")
            self._waited_for |= ours
            if not ours or monotonic() >= deadline:
                return queue
            sleep(0.2)
            self._interruption.check()

    def _was_overtaken(self, change: Change, live: Document, entries: list[Entry]) -> bool:
        """Whether a retain that had begun by the time of the write put the older tags back."""
        is_retained = isinstance(self._session.reader, HasQueue) and change.is_to_document
        if not (entries and is_retained and not change.is_to_page):
            return False
        registry, last = self._session.registry, entries[-1]
        touched = {namespace_name(registry, tag) for tag in (*change.add, *change.remove)}
        brought = set(live.tags) - {*(last.change.was or ()), *change.add}
        if any(namespace_name(registry, tag) in touched for tag in brought):
            return False  # Whoever sent another value may have meant it.
        if live.id in self._waited_for:
            return True
        is_soon = live.updated and last.store_time and live.updated - last.store_time < WINDOW
        return bool(is_soon) and live.content_hash != last.change.content_hash

    def _record_loss(self, key: Key) -> list[Entry]:
        journal = self._session.state.journal
        entries = journal.of_subject(key)
        own = [e for e in entries if e.run == self._receipt.run and e.state is WriteState.VERIFIED]
        journal.settle({entry.id: (WriteState.LOST, entry.store_time) for entry in own})
        return own

    def _take_back(
        self, key: Key, result: Result | None = None, message: str | None = None
    ) -> None:
        self._read_back.no_longer_verified.add(key)
        self._receipt.counts[Result.VERIFIED] -= 1
        if result:
            self._receipt.note(key, result, message)


def _rebased(change: Change, live: Document) -> Change:
    """The change for the document as it is now. A model's tag was not chosen for this text."""
    why = {
        tag: Origin.RESTORE if each == Origin.MODEL else each for tag, each in change.why.items()
    }
    return replace(change, was=live.tags, content_hash=live.content_hash, why=why)
