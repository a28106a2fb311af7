"""A text on its way to being a page in a bank: work out what to send, then send it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tagctl.config import Limits
from tagctl.engine.fanout import Selection
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.engine.write.decisions import Source
from tagctl.engine.write.pages import has_landed
from tagctl.engine.write.run import WriteLimits, WriteRun, open_write_run
from tagctl.engine.write.unfinished import unfinished_runs, unfinished_writes
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.gate import Permit
from tagctl.markup.front_matter import Unreadable
from tagctl.policy.author import AGENT_RUN, Author
from tagctl.policy.change import Change
from tagctl.policy.document import NO_PAGE, Document, absent
from tagctl.policy.rules import stated_tags, with_front_matter, with_text_tested
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import date_after, latest_date, new_decision
from tagctl.reconcile.page import INGEST, plan_page, superseded
from tagctl.reconcile.prior import Prior
from tagctl.state.journal import WROTE
from tagctl.stores.interface import HasPages, Page
from tagctl.util.files import MEGABYTE

MAX_BYTES = 5 * MEGABYTE
# Hindsight drops these, and would then hold a text other than the one that was sent.
_CONTROLS = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f]")
# These belong to the page and not to one text of it.
_KEPT_FIELDS = ("context", "metadata", "observation_scopes", "strategy")


@dataclass(frozen=True)
class Draft:
    """A page, and the change that stores it."""

    change: Change
    page: Page

    @property
    def id(self) -> str:
        """The document's id."""
        return self.change.id

    @property
    def tags(self) -> tuple[str, ...]:
        """All the tags that it is stored with."""
        return self.change.applied_to(self.change.was or ())

    @property
    def action(self) -> str:
        """`create`, `replace`, or `keep` if it is there already with these very tags."""
        change = self.change
        if change.content_hash == NO_PAGE:
            return "create"
        is_there = change.content_hash == change.page and change.holds_in(change.was or ())
        return "keep" if is_there else "replace"


class Drafter:
    """Makes each text into a draft, or raises InputError."""

    def __init__(
        self,
        session: Session,
        author: Author,
        given: list[str],
        title: str | None,
        *,
        may_replace: bool,
        is_named: bool,
        reads_front_matter: bool = True,
    ) -> None:
        if not isinstance(session.reader, HasPages):
            remedy = " Put the file there yourself, then use `tagctl tag`."
            raise InputError(
                f"ingest stores pages in a Hindsight bank, and {session.target} is none."
                + (remedy if author.is_person else "")
            )
        self.warnings: list[Finding] = []
        self._session = session
        self._store: HasPages = session.reader
        self._author = author
        self._given = given
        self._title = title
        self._may_replace = may_replace
        self._is_named = is_named
        self._reads_front_matter = reads_front_matter
        command = INGEST if author.is_person else AGENT_RUN
        self._unfinished = unfinished_runs(session.state.journal, command)

    def draft(self, id: str, text: str) -> Draft:
        """Work out the page and the tags that are sent for a text."""
        registry, now = self._session.registry, datetime.now(UTC)
        text, old = self._cleaned(id, text), self._old(id)
        content_hash = self._hash_once_stored(old, Page(text))
        # The same text may be this very command, run again after a kill.
        if not self._may_replace and old.content_hash not in (NO_PAGE, content_hash):
            raise self._exists(id)
        page = Page(text, self._fields(old))
        document = Document(id, (), content_hash, metadata=page.fields.get("metadata", {}))
        document = self._with_text_read(replace(document, date=old.date or now), text)
        after = latest_date(self._session.decisions.of(old.key))
        decided, releases = self._decided(id, date_after(after))
        prior, kept = Prior(now=now, decided=decided), list(filter(self._must_stay, old.tags))
        change = plan_page(registry, document, old, self._given, prior, kept, self._author)
        draft = Draft(replace(change, releases=releases, after=after), page)
        if draft.action == "replace" and not (self._may_replace or self._is_half_stored(id, page)):
            raise self._exists(id)
        self._warn_of_overruled(document, draft)
        return draft

    def _hash_once_stored(self, old: Document, page: Page) -> str:
        """The page's hash, or the old one's if that is what the bank's redaction made of it."""
        for entry in self._session.state.journal.of_subject(old.key):
            if entry.intent.unredacted and has_landed(self._session, entry, page):
                return old.content_hash
        return page.content_hash

    def _is_half_stored(self, id: str, page: Page) -> bool:
        """Whether a run that was cut short stored this text, so that only its tags are left."""
        entries = unfinished_writes(self._session, self._unfinished, id, page)
        return any(each.state in WROTE for each in entries)

    def _cleaned(self, id: str, text: str) -> str:
        if "\0" in text:
            raise InputError("this is not text. Convert it to Markdown or plain text.")
        text, dropped = _CONTROLS.subn("", text)
        if not text.strip():
            raise InputError("the text is empty, so there is nothing to store.")
        if dropped:
            message = f"{dropped:,} control characters are left out, as the server would"
            self.warnings.append(Finding("control-characters", "warning", message, id))
        return text

    def _old(self, id: str) -> Document:
        """What the bank has under this id. Raises if this author may store nothing there."""
        session, author = self._session, self._author
        if id in session.skips:
            raise InputError(f'"{id}" is on the skip list. {author.for_a_skip}')
        if problem := self._store.why_not_storable(id):
            raise InputError(f"{problem}. Choose another with {author.id_option}.")
        content = session.reader.content(id)
        if content is None:
            return absent(id)
        # First, since a later answer would give away its title or confirm a guess at its text.
        if TextSource(Planner(session)).judge(content).is_private and not author.is_person:
            raise InputError("the page of that id is private, so only a person may replace it.")
        return content.document

    def _fields(self, old: Document) -> dict[str, Any]:
        before = {} if old.content_hash == NO_PAGE else self._store.page(old.id).fields
        fields = {key: before[key] for key in _KEPT_FIELDS if key in before}
        if self._title is None:
            return fields
        metadata = fields.get("metadata", {})
        other = metadata.get("title", self._title)
        if other.lower() != self._title.lower() and not self._is_named:
            raise InputError(
                f'"{old.id}" is another page, titled "{other}". Choose another title, or to '
                f'replace that page give {self._author.id_option} "{old.id}".'
            )
        return fields | {"metadata": metadata | {"title": self._title}}

    def _with_text_read(self, document: Document, text: str) -> Document:
        document = with_text_tested(self._session.registry, document, text)
        if not self._reads_front_matter or text.lstrip().startswith("{"):  # JSON has none.
            return document
        try:
            return with_front_matter(document, text)
        except Unreadable as error:
            raise InputError(f"{error}. {self._author.for_bad_front_matter}") from None

    def _decided(self, id: str, date: str) -> tuple[Decided, tuple[str, ...]]:
        """Return what is decided about the page with this ingest, and the tags that it replaces."""
        registry, lines = self._session.registry, self._session.decisions.of(("document", id))
        if not self._author.is_person:
            return Decided(registry, lines), ()
        releases = superseded(Decided(registry, lines), self._given)
        if own := new_decision(("document", id), INGEST, date, add=self._given, releases=releases):
            lines.append(own)
        return Decided(registry, lines), releases

    def _must_stay(self, tag: str) -> bool:
        """Whether an old tag keeps the page private, or is one that only a person may take off."""
        if self._session.privacy.globs.covering_tag(tag):
            return True
        return not self._author.is_person and self._session.registry.read(tag).is_reserved

    def _warn_of_overruled(self, document: Document, draft: Draft) -> None:
        for each in stated_tags(self._session.registry, document):
            if each.canonical not in draft.tags:
                message = f"its front matter has {each.canonical}, which a person has overruled"
                self.warnings.append(
                    Finding("tag-not-copied", "warning", message, draft.id, each.tag)
                )
        for tag in self._given:
            if tag not in draft.tags:
                message = f"{tag} is left out, since a person has decided otherwise"
                self.warnings.append(Finding("tag-overruled", "warning", message, draft.id, tag))

    def _exists(self, id: str) -> InputError:
        author = self._author
        return InputError(
            f'"{id}" is in the bank already. Pass {author.replace_option} to replace it, which a '
            f"revert can undo, or give this page another {author.title_option} or "
            f"{author.id_option}."
        )


def store_drafts(
    session: Session,
    permit: Permit,
    limits: Limits,
    drafts: Sequence[Draft],
    command: str,
    progress: Progress,
) -> WriteRun:
    """Send the drafts in one run, however lately their pages were touched, and read them back."""
    with open_write_run(
        session,
        permit,
        WriteLimits(Selection(session.target), limits.model_copy(update={"idle": None})),
        command=command,
        source=Source({}),
        progress=progress,
        pages={each.id: each.page for each in drafts},
    ) as writes:
        progress.start("Storing", len(drafts))
        writes.write([each.change for each in drafts], progress.advance)
    return writes
