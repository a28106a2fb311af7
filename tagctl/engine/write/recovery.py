"""Settle the writes of a run that died between sending them and reading them back."""

from collections.abc import Iterable
from datetime import datetime
from time import monotonic, sleep

from tagctl.errors import DocumentError
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.state.journal import Entry, Journal, WriteState
from tagctl.stores.interface import Reader, read_queue, read_subjects
from tagctl.util.spool import ROWS_AT_ONCE, batched

QUEUED_PAGE_WAIT_SECONDS = 30


def settle_interrupted_writes(reader: Reader, journal: Journal) -> None:
    """Read the subject of each unsettled entry, and record whether its write landed."""
    for entries in batched(journal.unsettled(), ROWS_AT_ONCE):
        queued = _pages_still_queued(reader, entries)
        due = [entry for entry in entries if entry.change.id not in queued]
        live = _read(reader, {entry.change.key for entry in due})
        journal.settle({e.id: _recover_state(e.change, live.get(e.change.key)) for e in due})


def _pages_still_queued(reader: Reader, entries: Iterable[Entry]) -> set[str]:
    """Give the server a moment to store the pages that it was sent. Returns those it has not."""
    ids = {entry.change.id for entry in entries if entry.change.page}
    deadline = monotonic() + QUEUED_PAGE_WAIT_SECONDS
    while ids and (ids := set(filter(read_queue(reader).may_hold, ids))) and monotonic() < deadline:
        sleep(0.5)
    return ids


def _read(reader: Reader, keys: set[Key]) -> dict[Key, Document]:
    try:
        return read_subjects(reader, keys)
    except DocumentError:  # It would stop every later run, and the listing has its tags too.
        listed = {each.key: each for each in reader.documents() if each.key in keys}
        return listed | read_subjects(reader, keys - listed.keys())


def _recover_state(change: Change, live: Document | None) -> tuple[WriteState, datetime | None]:
    """The entry's state, with the store's time for the write if that is known."""
    live = live or change.stand_in
    if live is None:
        return WriteState.UNWRITTEN, None
    if not live.readable:
        return WriteState.INTENDED, None
    if change.is_done(live):
        is_untouched = live.content_hash == change.hash_after
        return WriteState.VERIFIED, live.updated if is_untouched else None
    # Only we could have added these, so the write landed and someone has changed it since.
    if any(tag in live.tags for tag in change.add):
        return WriteState.MISMATCH, None
    return WriteState.UNWRITTEN, None
