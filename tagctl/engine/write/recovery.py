"""Settle the writes of a run that died between sending them and reading them back."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from time import monotonic, sleep

from tagctl.errors import DocumentError
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.state.journal import Entry, Journal, WriteState
from tagctl.stores.interface import Reader, is_redacted, read_queue, read_subjects
from tagctl.util.spool import ROWS_AT_ONCE, batched

QUEUED_PAGE_WAIT_SECONDS = 30


def settle_interrupted_writes(reader: Reader, journal: Journal) -> None:
    """Read the subject of each unsettled entry, and record whether its write landed."""
    for entries in batched(journal.unsettled(), ROWS_AT_ONCE):
        queued = _pages_still_queued(reader, entries)
        due = [entry for entry in entries if entry.change.id not in queued]
        live = _read(reader, {entry.change.key for entry in due})
        fates = {}
        for entry in due:
            subject = live.get(entry.change.key)
            change = _as_stored(reader, journal, entry, subject)
            fates[entry.id] = _recover_state(change, subject)
        journal.settle(fates)


def _as_stored(reader: Reader, journal: Journal, entry: Entry, live: Document | None) -> Change:
    """Return an entry's change, with the store's own hash if it took the page and redacted it."""
    change = entry.change
    if not change.page or live is None or live.content_hash in (change.page, change.content_hash):
        return change
    has_its_tags = set(change.applied_to(change.was or ())) <= set(live.tags)
    if not (has_its_tags and is_redacted(reader, live, None)):
        return change
    journal.note_redaction(entry.id, entry.intent.unredacted or change.page, live.content_hash)
    return replace(change, page=live.content_hash)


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
    if change.page not in (None, change.content_hash) and live.content_hash == change.page:
        return WriteState.MISMATCH, None  # The text landed, and the guard gave it other tags.
    # Only we could have added these, so the write landed and someone has changed it since.
    if any(tag in live.tags for tag in change.add):
        return WriteState.MISMATCH, None
    return WriteState.UNWRITTEN, None
