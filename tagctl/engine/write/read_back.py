"""A write counts once it has been read back."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from tagctl.engine.session import Session
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.errors import Incomplete
from tagctl.policy.change import Change, change_type
from tagctl.policy.document import Document, Key, absent
from tagctl.state.journal import WriteState
from tagctl.state.plans import Changes
from tagctl.stores.interface import Edit, is_redacted, read_subjects
from tagctl.util.spool import ROWS_AT_ONCE, batched
from tagctl.util.threads import in_background

Subjects = Mapping[Key, Document]

_OVERWROTE = (
    "it was retained again just before the write, so another writer's tags may have been "
    "overwritten. Check its tags"
)


@dataclass(slots=True)
class Sent:
    """A write that is in the journal and on its way to the store."""

    entry: int
    edit: Edit
    completes: Change | None
    """None for a step on the way to a change."""


@dataclass(frozen=True)
class Acknowledgement:
    """What the writer said, which proves nothing."""

    moved: Collection[str] = ()
    failure: Incomplete | None = None


class ReadBack:
    """Reads each written subject again, and settles its journal entry by what it finds."""

    def __init__(self, session: Session, receipt: Receipt, can_overwrite: bool) -> None:
        self.written = Changes()
        self.no_longer_verified: set[Key] = set()
        """The subjects in `written` whose write does not count as verified now."""
        self._reader = session.reader
        self._journal = session.state.journal
        self._receipt = receipt
        self._can_overwrite = can_overwrite
        self._pending: Callable[[], Subjects] | None = None

    def now(self, writes: Iterable[Sent], reply: Acknowledgement) -> None:
        """Read these writes back before returning."""
        for part in batched(writes, ROWS_AT_ONCE):
            keys = [sent.edit.seen.key for sent in part]
            self._settle(part, reply, partial(read_subjects, self._reader, keys))

    def begin(self, sent: Sent, reply: Acknowledgement) -> None:
        """Start to read a write back, while the caller reads the subject of the next."""
        reading = in_background(partial(read_subjects, self._reader, [sent.edit.seen.key]))
        self._pending = partial(self._settle, [sent], reply, reading.result)

    def finish(self) -> Subjects:
        """Wait for the one that was begun. Returns its subject if that read back as written."""
        pending, self._pending = self._pending, None
        return pending() if pending else {}

    def _settle(
        self, writes: list[Sent], reply: Acknowledgement, read: Callable[[], Subjects]
    ) -> Subjects:
        try:
            after = read()
            redacted = [s for s in writes if self._is_redacted(s.edit, after, reply)]
        except Incomplete as error:
            for sent in writes:  # The entries stay unsettled, for the next run to decide.
                failure = reply.failure or Incomplete(f"no read-back: {error}")
                self._receipt.fail(sent.edit.seen.key, failure)
            return {}
        for sent in redacted:
            self._note_redaction(sent, after[sent.edit.seen.key])
        fates = {s.entry: self._judge(s, after.get(s.edit.seen.key), reply) for s in writes}
        self._journal.settle(fates)
        verified = (s.edit.seen.key for s in writes if fates[s.entry][0] is WriteState.VERIFIED)
        return {key: after[key] for key in verified if key in after}

    def _is_redacted(self, edit: Edit, after: Subjects, reply: Acknowledgement) -> bool:
        """Whether the store took an edit's page, and blanked parts of it."""
        live = after.get(edit.seen.key)
        if not (live and edit.page and edit.page.text) or live.content_hash == edit.hash_after:
            return False
        if reply.failure and live.content_hash == edit.seen.content_hash:
            return False
        return is_redacted(self._reader, live, edit.page.text)

    def _note_redaction(self, sent: Sent, live: Document) -> None:
        self._journal.note_redaction(sent.entry, sent.edit.hash_after, live.content_hash)
        sent.edit = replace(sent.edit, redacted=live.content_hash)
        self._receipt.warn(
            f"{live.id} is stored with changes: the bank's memory_defense redacted some of it."
        )

    def _judge(
        self, sent: Sent, after: Document | None, reply: Acknowledgement
    ) -> tuple[WriteState, datetime | None]:
        edit, key, note = sent.edit, sent.edit.seen.key, self._receipt.note
        if after is None and edit.page:
            after = absent(edit.seen.id)
        if after is None or edit.seen.id in reply.moved:
            note(key, Result.STALE, "it changed or went away while it was being written")
            return WriteState.UNWRITTEN, None
        if edit.shows_in(after):
            if self._can_overwrite and after.content_hash != edit.hash_after:
                return self._mismatch(sent, _OVERWROTE)
            if (
                edit.page and reply.failure
            ):  # It is there, but the store may have made little of it.
                self._receipt.warn(f"{edit.seen.id}: {reply.failure}.")
            if sent.completes:
                note(key, Result.VERIFIED)
                self._record(sent.completes)
                self.no_longer_verified.discard(key)
            return WriteState.VERIFIED, after.updated
        if reply.failure and set(after.tags) == set(edit.seen.tags):
            self._receipt.fail(key, reply.failure)
            # A request that timed out can still commit, so the next run has the last word.
            return WriteState.INTENDED, None
        if edit.page and after.content_hash != edit.hash_after:
            return self._mismatch(sent, "the text that was read back is not the one that was sent")
        nothing = "no value" if change_type(after.kind).is_to_setting else "no tags"
        wrote = ", ".join(sorted(edit.tags)) or nothing
        read = ", ".join(sorted(after.tags)) or nothing
        found = read if read != wrote else "other observation scopes"
        return self._mismatch(sent, f"wrote {wrote}, but read back {found}")

    def _mismatch(self, sent: Sent, message: str) -> tuple[WriteState, None]:
        key = sent.edit.seen.key
        self._receipt.note(key, Result.MISMATCH, message)
        if sent.completes:
            self._record(sent.completes)
        self.no_longer_verified.add(key)
        return WriteState.MISMATCH, None

    def _record(self, change: Change) -> None:
        if change.key not in self.no_longer_verified:  # Otherwise this is its second write.
            self.written.add(change)
