"""A command that stores pages, and is run again after it was cut short, counts as one run.

Otherwise a revert of the second run would put back what the first had already stored.
"""

from collections.abc import Mapping
from itertools import takewhile

from tagctl.engine.session import Session
from tagctl.engine.write.pages import has_landed
from tagctl.policy.document import NO_PAGE
from tagctl.state.journal import WROTE, Entry, Journal, Run, WriteState
from tagctl.state.pages import PageArchive
from tagctl.stores.interface import Page


def unfinished_runs(journal: Journal, command: str) -> set[int]:
    """Return the runs of a command since the last one that was done."""
    latest_first = [run for run in reversed(journal.runs()) if run.command == command]
    return {run.id for run in takewhile(lambda run: run.outcome != "done", latest_first)}


def unfinished_writes(session: Session, runs: set[int], id: str, page: Page) -> list[Entry]:
    """Return what one of these runs did to store this very page, if nothing has come since."""
    entries = session.state.journal.of_subject(("document", id))
    if not entries or entries[-1].run not in runs:
        return []
    own = [each for each in entries if each.run == entries[-1].run]
    sent = [each for each in own if each.state is not WriteState.NOTED]
    if not sent or any(each.intent.sent_hash != page.content_hash for each in sent):
        return []
    wrote = [each for each in sent if each.state in WROTE]
    if wrote and not has_landed(session, wrote[-1], page):
        return []
    return own


def take_over(session: Session, run: Run, pages: Mapping[str, Page]) -> None:
    """Give a run the unfinished writes of its pages, with the texts that they replaced."""
    journal, archive = session.state.journal, PageArchive(session.folder.path)
    earlier = unfinished_runs(journal, run.command)
    for id, page in pages.items():
        entries = unfinished_writes(session, earlier, id, page)
        if entries and entries[0].change.content_hash != NO_PAGE:
            archive.copy(id, entries[0].run, run.id)
        if entries:
            journal.move(entries, run.id)
