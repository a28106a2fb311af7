"""What the journal says that a run did, which is all that a revert may undo."""

from tagctl.engine.session import Session
from tagctl.policy.document import Key
from tagctl.reconcile.decision import standing
from tagctl.reconcile.revert import NetWrite, net_write
from tagctl.state.journal import WROTE, Entry, Journal


def net_write_to(journal: Journal, run: int | None, key: Key) -> NetWrite | None:
    """Return all that a run did to one subject, or None if it wrote nothing there."""
    return net_of([e for e in journal.of_subject(key) if e.run == run and e.state in WROTE])


def decisions_of_run(session: Session, run: int | None, key: Key) -> set[str]:
    """Return the identities of a run's decisions on one subject, if they still stand."""
    identities = {each.identity for each in standing(session.decisions.of(key))}
    entries = session.state.journal.of_subject(key) if identities else ()
    return identities & {uid for e in entries if e.run == run for uid in e.intent.decisions}


def net_of(entries: list[Entry]) -> NetWrite | None:
    """Sum the entries of one subject."""
    changes = [entry.change for entry in entries]
    return net_write(changes, entries[0].intent.scopes_before) if entries else None
