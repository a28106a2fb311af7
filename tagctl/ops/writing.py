"""The only code that writes a store: read, journal, write, read back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from tagctl.errors import Incomplete, TagctlError
from tagctl.ops.receipt import Receipt, Result
from tagctl.ops.safety import Pacer
from tagctl.ops.session import Session
from tagctl.policy.change import Change, Origin, change_to, scopes_after, single_renames, staleness
from tagctl.policy.document import Document, Key
from tagctl.policy.explain import obstacles
from tagctl.state.journal import Intent, Run, WriteState
from tagctl.stores.interface import Edit, Writer

MAX_FAILURES_IN_A_ROW = 5


class Applier:
    """Applying a change twice is harmless, which is all there is to recovering from a crash."""

    def __init__(
        self, session: Session, writer: Writer, pacer: Pacer, run: Run, models: Mapping[str, str]
    ) -> None:
        self.receipt = Receipt(run.id, session.reader.caution)
        self.group_size = writer.group_size
        self._session = session
        self._journal = session.state.journal
        self._writer = writer
        self._pacer = pacer
        self._models = models
        self._failures_in_a_row = 0
        digest = run.plan_digest
        self._same_plan = {r.id for r in self._journal.runs() if digest and r.plan_digest == digest}
        self._sent: dict[Key, Change] = {}

    def apply(
        self,
        changes: Sequence[Change],
        advance: Callable[[int], None] = lambda _: None,
        limit: int | None = None,
    ) -> None:
        """`limit` counts writes, so that each run with one gets further than the last."""
        self._pacer.look_again()
        start = 0
        while start < len(changes) and (limit is None or len(self._sent) < limit):
            self._pacer.wait_for_turn()
            group = changes[start : start + self.group_size]
            taken = self._apply_group(group, None if limit is None else limit - len(self._sent))
            start += taken
            advance(taken)
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise Incomplete(
                    f"stopped after {self._failures_in_a_row} failed writes in a row: "
                    f"{self.receipt.problems[-1].message}. Check the store, then run again."
                )

    def check_still_there(self) -> None:
        """A retain queued around a write undoes it after its read-back.

        The queue is read before the listing, so a retain that lands between them shows in one.
        """
        written = {
            id for kind, id in self.receipt.with_result(Result.VERIFIED) if kind == "document"
        }
        if not written:
            return
        queue = self._session.reader.queue()
        lost = set()
        for document in self._session.reader.documents():
            if document.id not in written:
                continue
            if not self._sent[document.key].holds_in(document.tags):
                lost.add(document.key)
                self._note(
                    document.key, Result.MISMATCH, "it read back, then another writer undid it"
                )
            elif queue.may_hold(document.id):
                self._note(
                    document.key, Result.DEFERRED, "written, but a queued retain may undo it"
                )
        entries = self._journal.of_run(self.receipt.run) if lost else []
        undone = (e for e in entries if e.change.key in lost and e.state is WriteState.VERIFIED)
        self._journal.settle({entry.id: (WriteState.LOST, entry.store_time) for entry in undone})

    def _apply_group(self, changes: Sequence[Change], room: int | None) -> int:
        """Returns how many of the changes it dealt with."""
        try:
            live = self._session.reader.subjects([change.key for change in changes])
        except Incomplete as error:
            for change in changes:
                self._note(change.key, Result.FAILED, str(error))
            return len(changes)
        due: list[tuple[Change, Document]] = []
        taken = 0
        for change in changes:
            if len(due) == room:
                break
            taken += 1
            if self._is_due(change, live.get(change.key)):
                self._sent[change.key] = change
                due.append((change, live[change.key]))
        plain = []
        for change, subject in due:
            if subject.explicit_scopes and not self._writer.sets_scopes():
                self._write_in_steps(change, subject)
            else:
                plain.append((change, subject))
        if plain:
            self._write(plain)
        return taken

    def _is_due(self, change: Change, live: Document | None) -> bool:
        if change.kind == "document" and change.id in self._session.skips:
            self._note(change.key, Result.SKIPPED, "it is on the skip list")
        elif live is None:
            self._note(change.key, Result.STALE, "it is no longer in the store")
        elif not live.readable:
            self._note(change.key, Result.STALE, next(obstacles(live)).message)
        elif change.holds_in(live.tags):
            self._note(change.key, Result.ALREADY)
        elif not live.reachable:
            self._note(change.key, Result.SKIPPED, next(obstacles(live)).message)
        elif reason := staleness(self._session.registry, self._resumed(change, live), live):
            self._note(change.key, Result.STALE, reason)
        elif reason := self._pacer.reason_to_defer(live):
            self._note(change.key, Result.DEFERRED, reason)
        else:
            return True
        return False

    def _resumed(self, change: Change, live: Document) -> Change:
        """A run that died between the steps of a rename moved the document, and nobody else did."""
        for entry in self._journal.of_subject(live.key)[-2:] if live.explicit_scopes else ():
            left = entry.change.applied_to(entry.change.was or ())
            if entry.run in self._same_plan and set(left) == set(live.tags):
                return replace(change, was=live.tags)
        return change

    def _write_in_steps(self, change: Change, live: Document) -> None:
        for tags in single_renames(change, live):
            step = change_to(live, tags, change.why, change.renames)
            after = self._write([(step, live)]).get(live.key) if step else None
            if after is None:
                return
            live = after

    def _write(self, due: list[tuple[Change, Document]]) -> dict[Key, Document]:
        """Returns the subjects that read back as written."""
        intents = [self._intent(*pair) for pair in due]
        edits = [
            Edit(live, intent.change.applied_to(live.tags), intent.change.scopes)
            for intent, (_, live) in zip(intents, due, strict=True)
        ]
        entries = self._journal.enter(self.receipt.run, intents)
        moved: set[str] = set()
        failure = None
        try:
            moved = self._writer.write(edits)
        except Incomplete as error:
            failure = str(error)  # It may have committed all the same, so read it back.
        try:
            after = self._session.reader.subjects([edit.seen.key for edit in edits])
        except Incomplete as error:
            for edit in edits:  # The entries stay unsettled, for the next run to decide.
                self._note(edit.seen.key, Result.FAILED, failure or f"no read-back: {error}")
            return {}
        outcomes = [
            self._judge(e, after.get(e.seen.key), e.seen.id in moved, failure) for e in edits
        ]
        self._journal.settle(dict(zip(entries, outcomes, strict=True)))
        return {
            key: each
            for key, each in after.items()
            if self.receipt.outcomes[key][0] is Result.VERIFIED
        }

    def _judge(
        self, edit: Edit, after: Document | None, moved: bool, failure: str | None
    ) -> tuple[WriteState, datetime | None]:
        key = edit.seen.key
        if moved or after is None:
            self._note(key, Result.STALE, "it changed or went away while it was being written")
            return WriteState.UNWRITTEN, None
        if edit.shows_in(after):
            self._note(key, Result.VERIFIED)
            return WriteState.VERIFIED, after.updated
        if failure and set(after.tags) == set(edit.seen.tags):
            self._note(key, Result.FAILED, failure)
            # A request that timed out can still commit, so the next run has the last word.
            return WriteState.INTENDED, None
        wrote, read = (", ".join(sorted(tags)) or "no tags" for tags in (edit.tags, after.tags))
        found = read if read != wrote else "other observation scopes"
        self._note(key, Result.MISMATCH, f"wrote {wrote}, but read back {found}")
        return WriteState.MISMATCH, None

    def _intent(self, change: Change, live: Document) -> Intent:
        models = {}
        for tag in change.add:
            namespace = self._session.registry.read(tag).namespace
            if namespace and change.why.get(tag) == Origin.MODEL and tag not in live.tags:
                models[tag] = self._models.get(namespace.name, "")
        scopes = scopes_after(change, live)
        change = replace(change, was=live.tags, content_hash=live.content_hash, scopes=scopes)
        return Intent(change, models, live.explicit_scopes if scopes else None)

    def _note(self, key: Key, result: Result, message: str | None = None) -> None:
        self.receipt.note(key, result, message)
        if result in (Result.FAILED, Result.MISMATCH):
            self._failures_in_a_row += 1
        elif result is Result.VERIFIED:
            self._failures_in_a_row = 0


def carry_out(work: Callable[[], None], applier: Applier | None) -> TagctlError | None:
    """Do the work, then the closing check even if the work was stopped. Returns what stopped it."""
    stopped = None
    for step in (work, applier.check_still_there) if applier else (work,):
        try:
            step()
        except TagctlError as error:
            stopped = stopped or error
    return stopped
