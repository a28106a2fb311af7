"""The only code that writes a store: read, journal, write, then hand over for the read-back."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from time import monotonic

from tagctl.engine.fanout import Allowance
from tagctl.engine.session import Session
from tagctl.engine.write.decisions import DecisionKeeper, Source, with_person_named
from tagctl.engine.write.holdback import Holdback
from tagctl.engine.write.pacing import Pacer
from tagctl.engine.write.pages import has_sent, save_page, unwanted_tags
from tagctl.engine.write.read_back import Acknowledgement, ReadBack, Sent, Subjects
from tagctl.engine.write.receipt import Receipt, Result
from tagctl.errors import Incomplete, TagctlError
from tagctl.policy.change import (
    Change,
    Origin,
    change_to,
    places,
    scopes_after,
    single_renames,
    staleness,
)
from tagctl.policy.document import NO_PAGE, Document
from tagctl.policy.explain import obstacles
from tagctl.state.journal import WROTE, Intent, Run, WriteState
from tagctl.stores.interface import Edit, Page, Writer, read_subjects
from tagctl.util.spool import ROWS_AT_ONCE, Spool, batched

MAX_FAILURES_IN_A_ROW = 5
MOST_RETRIES = 3
# A subject is read again if its write would otherwise come this much later than the read.
FRESH_SECONDS = 0.1


class Applier:
    """Writes changes to one store. Applying one twice is harmless, so a rerun mends a crash.

    `limit` counts writes, so that each run with one gets further than the last. `one_at_a_time`
    is held around each write to a bank. `pages` has the text for each change that stores one.
    """

    def __init__(
        self,
        session: Session,
        writer: Writer,
        pacer: Pacer,
        run: Run,
        source: Source,
        limit: Allowance,
        one_at_a_time: threading.Lock,
        pages: Mapping[str, Page],
    ) -> None:
        self.receipt = Receipt(run.id, session.reader.caution())
        self.read_back = ReadBack(session, self.receipt, writer.can_overwrite)
        self.replaces_a_file = writer.replaces_a_file
        self._session = session
        self._journal = session.state.journal
        self._writer = writer
        self._pacer = pacer
        self._models = source.models
        self._limit = limit
        self._one_at_a_time = one_at_a_time
        self._decisions = DecisionKeeper(session, run, source)
        self._holdback = Holdback(session.reader, writer.permit)
        self._pages = pages
        self._reverts = source.reverts
        self._same_plan = self._journal.runs_of_plan(run.plan_digest)
        self._stopped: TagctlError | None = None

    def apply(self, changes: Iterable[Change], advance: Callable[[int], None]) -> None:
        """Write the changes that are still due. Once it has raised, it writes nothing more."""
        if self._stopped:
            raise self._stopped
        try:
            self._pacer.look_again()
            if self.replaces_a_file:
                self._apply_together(changes, advance)
            else:
                self._apply_singly(changes, advance)
            self.read_back.finish()
            self._stop_if_failing()
            if self._reverts is not None and not self._limit.spent:
                self._decisions.keep_needless_reverts()
        except TagctlError as error:
            self._stopped = error
            raise

    def apply_again(self, changes: Iterable[Change]) -> None:
        """Write changes that a retain undid. They have had their share of `limit` already."""
        self._limit = Allowance()
        self.apply(changes, lambda _: None)

    def _apply_together(self, changes: Iterable[Change], advance: Callable[[int], None]) -> None:
        """Rewrite the file once for them all, or the cost would grow with its square."""
        writes = Spool(Sent)
        for part in batched(changes, ROWS_AT_ONCE):
            if self._limit.spent:
                break
            self._pacer.wait_for_turn()
            if due := self._due(part, self._read(part)):
                writes.extend(
                    self._journal_intents([(change, live, change) for change, live in due])
                )
            advance(len(part))
        if writes:
            self.read_back.now(writes, self._send(writes))

    def _apply_singly(self, changes: Iterable[Change], advance: Callable[[int], None]) -> None:
        for planned in changes:
            if self._limit.spent:
                break
            self._pacer.wait_for_turn()
            self._holdback.look_ahead(planned)
            with self._one_at_a_time:
                for change, live in self._due([planned], self._read_beside_read_back(planned)):
                    self._write_one(change, live)
            advance(1)

    def _read_beside_read_back(self, change: Change) -> Subjects | Incomplete:
        """Read the subject while the last write is read back, so only one is ever in doubt."""
        live, read_at = self._read([change]), monotonic()
        self.read_back.finish()
        self._stop_if_failing()
        return live if monotonic() - read_at < FRESH_SECONDS else self._read([change])

    def _read(self, changes: Sequence[Change]) -> Subjects | Incomplete:
        try:
            return read_subjects(self._session.reader, [change.key for change in changes])
        except Incomplete as error:
            return error

    def _due(
        self, changes: Sequence[Change], live: Subjects | Incomplete
    ) -> list[tuple[Change, Document]]:
        """The changes to write, each with its subject. The receipt has why the rest are not."""
        due, unwritten = [], []
        for planned in changes:
            if self._limit.spent:
                break
            if isinstance(live, Incomplete):
                self.receipt.fail(planned.key, live)
                continue
            subject = live.get(planned.key) or planned.stand_in
            if subject is None:
                self.receipt.note(planned.key, Result.STALE, "it is no longer in the store")
                continue
            self._session.privacy.notice(subject)
            change = self._decisions.with_edits_noticed(planned, subject)
            reason = self._reason_to_leave(change, subject)
            if reason is None or reason[0] is Result.DEFERRED:
                rest, loss = self._holdback.judge(change, subject)
                if loss:
                    self.receipt.note(change.key, Result.IRREVERSIBLE, loss)
                    if rest is None or self._reason_to_leave(rest, subject):
                        continue
                    self.receipt.split += 1
                    change, reason = rest, None
            if reason:
                self.receipt.note(change.key, *reason)
                is_deferred = reason[0] is Result.DEFERRED and not change.is_to_page
                if is_deferred or reason[0] is Result.ALREADY:
                    unwritten.append((change, subject))
            elif self._limit.take(1):
                self._writer.require_store()
                due.append((change, subject))
        self._decisions.keep_unwritten(unwritten)
        return due

    def _reason_to_leave(self, change: Change, live: Document) -> tuple[Result, str | None] | None:
        if change.is_to_document and change.id in self._session.skips:
            return Result.SKIPPED, "it is on the skip list"
        if not live.readable:
            return Result.STALE, next(obstacles(live)).message
        if change.is_done(live):
            return Result.ALREADY, None
        if not live.reachable:
            return Result.SKIPPED, next(obstacles(live)).message
        stale = staleness(self._session.registry, self._resumed(change, live), live)
        stale = stale or self._decisions.objection(change, live)
        busy = self._pacer.reason_to_defer(live) if change.is_to_document else None
        # With no plan to mend, a session that has just moved on is simply left for a later run.
        if busy and not (stale and (self._same_plan or change.is_personal)):
            return Result.DEFERRED, busy
        return (Result.STALE, stale) if stale else None

    def _resumed(self, change: Change, live: Document) -> Change:
        """Return the change, rebased if a run of this plan has written a part of it."""
        if change.page and has_sent(self._journal, self.receipt.run, live):
            return replace(change, was=live.tags, content_hash=live.content_hash)
        if change.was == live.tags or not change.is_to_document:
            return change
        for entry in self._journal.of_subject(live.key)[-2:]:
            left = entry.change.applied_to(entry.change.was or ())
            if entry.run in self._same_plan and set(left) == set(live.tags):
                return replace(change, was=live.tags)
        return change

    def _write_one(self, change: Change, live: Document) -> None:
        if not (live.explicit_scopes and change.renames) or self._writer.sets_scopes():
            self._write_step(change, live, change)
            return
        steps = single_renames(change, live)
        for number, tags in enumerate(steps, start=1):
            if step := change_to(live, tags, change.why, change.renames):
                step = replace(step, copied=change.copied, releases=change.releases)
                self._write_step(step, live, change if number == len(steps) else None)
                if (after := self.read_back.finish().get(live.key)) is None:
                    return
                live = after

    def _write_step(
        self, step: Change, live: Document, completes: Change | None, tries: int = MOST_RETRIES
    ) -> None:
        (sent,) = self._journal_intents([(step, live, completes)])
        reply = self._send([sent])
        if reply.moved and step is completes and tries and (now := self._if_still_due(step)):
            self._journal.settle({sent.entry: (WriteState.UNWRITTEN, None)})
            self._write_step(step, now, completes, tries - 1)
        else:
            self.read_back.begin(sent, reply)

    def _if_still_due(self, change: Change) -> Document | None:
        """Read a subject that moved under its write, and return it if the change still applies."""
        live = self._read([change])
        now = None if isinstance(live, Incomplete) else live.get(change.key)
        if now is None or self._reason_to_leave(change, now):
            return None
        _, loss = self._holdback.judge(change, now)
        return None if loss else now

    def _journal_intents(self, due: Sequence[tuple[Change, Document, Change | None]]) -> list[Sent]:
        intents = [self._intent(*each) for each in due]
        edits = [
            self._edit(each.change, live) for each, (_, live, _) in zip(intents, due, strict=True)
        ]
        entries = self._journal.enter(self.receipt.run, intents)
        self._decisions.save()
        return [
            Sent(entry, edit, completes)
            for entry, edit, (_, _, completes) in zip(entries, edits, due, strict=True)
        ]

    def _edit(self, change: Change, live: Document) -> Edit:
        """What to send. A text that it would replace is saved first."""
        tags = change.applied_to(live.tags)
        if not change.is_to_page:
            earlier = self._before_the_reverted_run(live) if change.is_revert else None
            taken = places(self._session.registry, change)
            return Edit(live, tags, change.scopes, places=taken, as_written=earlier)
        # A bank that keeps no text still lets a revert delete the page that a run made.
        if live.has_text or change.page != NO_PAGE:
            save_page(self._session, self.receipt.run, live)
        page = self._pages[live.id]
        if change.page == NO_PAGE:
            return Edit(live, (), page=page)
        unwanted = unwanted_tags(self._session.registry, live, page, tags)
        return Edit(live, tags, page=page, unwanted=unwanted)

    def _before_the_reverted_run(self, live: Document) -> str | None:
        """How the subject's file had its tags before the run that this one undoes."""
        entries = self._journal.of_subject(live.key)
        wrote = (each for each in entries if each.run == self._reverts and each.state in WROTE)
        return next((each.intent.as_written for each in wrote), None)

    def _send(self, writes: Iterable[Sent]) -> Acknowledgement:
        try:
            return Acknowledgement(moved=self._writer.write(sent.edit for sent in writes))
        except Incomplete as error:
            return Acknowledgement(failure=error)  # It may have committed all the same.

    def _intent(self, change: Change, live: Document, completes: Change | None) -> Intent:
        models = {}
        for tag in change.add:
            namespace = self._session.registry.read(tag).namespace
            if namespace and change.why.get(tag) == Origin.MODEL and tag not in live.tags:
                models[tag] = self._models.get(namespace.name, "")
        scopes = scopes_after(change, live)
        as_planned = (change.was, change.content_hash, change.scopes)
        if as_planned != (live.tags, live.content_hash, scopes):
            change = replace(change, was=live.tags, content_hash=live.content_hash, scopes=scopes)
        scopes_before = live.explicit_scopes if scopes else None
        decisions = self._decisions.take(completes, live, is_written=True) if completes else ()
        return Intent(with_person_named(change), models, scopes_before, decisions, live.as_written)

    def _stop_if_failing(self) -> None:
        if self.receipt.streak >= MAX_FAILURES_IN_A_ROW:
            raise Incomplete(
                f"stopped after {self.receipt.streak:,} failed writes in a row: "
                f"{self.receipt.last_failure}. Check the store, then run again."
            )
