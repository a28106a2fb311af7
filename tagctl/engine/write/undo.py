"""What the journal says that a run wrote, which is all that a revert may undo."""

from collections.abc import Iterable
from dataclasses import replace

from tagctl.engine.session import Session
from tagctl.policy.change import Change, Origin, change_to
from tagctl.policy.document import Document, Key
from tagctl.policy.revert import NetWrite, net_write
from tagctl.state.journal import WROTE, Entry, Intent, Journal, WriteState
from tagctl.util.spool import ROWS_AT_ONCE, batched


def net_write_to(journal: Journal, run: int | None, key: Key) -> NetWrite | None:
    """All that a run did to one subject, or None if it wrote nothing there."""
    return net_of([e for e in journal.of_subject(key) if e.run == run and e.state in WROTE])


def statements_of(session: Session, run: int, key: Key) -> set[str]:
    """The dates of the statements that a run made on one subject, and that still stand."""
    standing = {statement.date for statement in session.decisions.of(key[1])}
    entries = session.state.journal.of_subject(key) if standing else ()
    return standing & {date for e in entries if e.run == run for date in e.intent.statements}


def withdraw_statements(session: Session, reverted: int, changes: Iterable[Change]) -> None:
    """Release what a person said in a run, on the documents that its revert still has."""
    is_changed = False
    for change in changes:
        if change.is_revert and (dates := statements_of(session, reverted, change.key)):
            session.decisions.withdraw(change.id, dates)
            is_changed = True
    if is_changed:
        session.decisions.save()


def note_what_needs_no_undoing(session: Session, reverted: int, run: int) -> None:
    """Journal as reverted the writes that a retain has erased, so that no plan restores them."""
    journal = session.state.journal

    def intent(live: Document) -> Intent | None:
        net = net_write_to(journal, reverted, live.key)
        if net is None or net.pages or not live.readable:
            return None
        absent, back = net.added - set(live.tags), net.removed & set(live.tags)
        as_written = replace(live, tags=(*(tag for tag in live.tags if tag not in back), *absent))
        change = change_to(as_written, live.tags, dict.fromkeys(absent | back, Origin.REVERT), {})
        return Intent(change) if change else None

    for intents in batched(filter(None, map(intent, session.documents())), ROWS_AT_ONCE):
        journal.enter(run, intents, WriteState.NOTED)


def net_of(entries: list[Entry]) -> NetWrite | None:
    """Sum the entries of one subject."""
    changes = [entry.change for entry in entries]
    return net_write(changes, entries[0].intent.scopes_before) if entries else None
