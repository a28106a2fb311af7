"""What the write of a page needs: the old one kept for a revert, and the guard foreseen."""

from collections.abc import Sequence

from tagctl.engine.session import Session
from tagctl.errors import DocumentError
from tagctl.guard.items import Rewriter, tags_of
from tagctl.policy.document import NO_PAGE, Document, absent
from tagctl.registry.model import Registry
from tagctl.state.journal import Entry, Journal
from tagctl.state.pages import PageArchive, SavedPage
from tagctl.stores.interface import HasPages, Page, is_redacted


def save_page(session: Session, run: int, live: Document) -> None:
    """Save a document that a run is about to replace or delete, if there is one."""
    if live.content_hash == NO_PAGE or not isinstance(session.reader, HasPages):
        return
    if has_sent(session.state.journal, run, live):
        return  # The text before that one is saved already.
    old = session.reader.page(live.id)
    if old.text is None or old.content_hash != live.content_hash:
        raise DocumentError(f'"{live.id}" changed while it was being saved. Run again.')
    saved = SavedPage(id=live.id, text=old.text, fields=dict(old.fields))
    PageArchive(session.folder.path).save(run, saved)


def has_sent(journal: Journal, run: int, live: Document) -> bool:
    """Whether a document's text is one that this run sent."""
    own = (each for each in journal.of_subject(live.key) if each.run == run)
    return any(each.change.page == live.content_hash for each in own)


def has_landed(session: Session, entry: Entry, page: Page) -> bool:
    """Whether an entry sent this page, and the store still has the text that it made of it."""
    change = entry.change
    if entry.intent.sent_hash != page.content_hash:
        return False
    live = session.reader.read([change.id]).get(change.id) or absent(change.id)
    if live.content_hash != change.page:
        return False
    return not entry.intent.unredacted or is_redacted(session.reader, live, page.text)


def replaced_page(session: Session, run: int, document_id: str, content_hash: str) -> Page:
    """The page that was there before a run stored another. Raises InputError if it is lost."""
    if content_hash == NO_PAGE:
        return Page(None)
    saved = PageArchive(session.folder.path).load(run, document_id)
    return Page(saved.text, saved.fields)


def unwanted_tags(
    registry: Registry, old: Document, page: Page, tags: Sequence[str]
) -> frozenset[str]:
    """Return what the guard may add to a page's tags, since its decisions log may be older."""
    item = {**page.fields, "content": page.text, "tags": list(tags)}
    guarded = Rewriter(registry).rewrite(old.id, [item], None)
    return frozenset({*old.tags, *tags_of(guarded)} - set(tags))
