"""Settle the writes of a run that died between sending them and reading them back."""

from datetime import datetime

from tagctl.errors import DocumentError
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.state.journal import Journal, WriteState
from tagctl.stores.interface import Reader, read_subjects
from tagctl.util.spool import ROWS_AT_ONCE, batched


def settle_interrupted_writes(reader: Reader, journal: Journal) -> None:
    """Read the subject of each unsettled entry, and record whether its write landed."""
    for entries in batched(journal.unsettled(), ROWS_AT_ONCE):
        live = _read(reader, {entry.change.key for entry in entries})
        journal.settle({e.id: _recover_state(e.change, live.get(e.change.key)) for e in entries})


def _read(reader: Reader, keys: set[Key]) -> dict[Key, Document]:
    try:
        return read_subjects(reader, keys)
    except DocumentError:  # It would stop every later run, and the listing has its tags too.
        listed = {each.key: each for each in reader.documents() if each.key in keys}
        return listed | read_subjects(reader, keys - listed.keys())


def _recover_state(change: Change, live: Document | None) -> tuple[WriteState, datetime | None]:
    """The entry's state, with the store's time for the write if that is known."""
    if live is None:
        return WriteState.UNWRITTEN, None
    if not live.readable:
        return WriteState.INTENDED, None
    if change.holds_in(live.tags):
        is_untouched = live.content_hash == change.content_hash
        return WriteState.VERIFIED, live.updated if is_untouched else None
    # Only we could have added these, so the write landed and someone has changed it since.
    if any(tag in live.tags for tag in change.add):
        return WriteState.MISMATCH, None
    return WriteState.UNWRITTEN, None
