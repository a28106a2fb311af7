"""Decide what should change on a target's documents, from the policy and what is on record."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

from tagctl.engine.session import Session, require_some
from tagctl.errors import DocumentError
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.editor import NO_REQUESTS
from tagctl.policy.explain import obstacles
from tagctl.policy.front_matter import Unreadable, read_front_matter
from tagctl.policy.plan import plan_document
from tagctl.policy.prior import Prior, replay
from tagctl.policy.requests import Requests
from tagctl.policy.rules import reads_front_matter, uncopied
from tagctl.registry.model import Namespace
from tagctl.state.journal import WROTE, WriteState

WITHHELD = "a change that was reverted or removed is left out; --redo proposes it again"
UNREAD = "unread-text"


class Planner:
    """Joins the pure policy to a session's verdicts, journal, skips and decisions.

    With `redo`, it proposes again what a person reverted or removed.
    """

    def __init__(self, session: Session, *, redo: bool = False) -> None:
        self.session = session
        self.redo = redo
        names = session.state.verdicts.models()
        self.models: Mapping[Namespace, str] = {
            each: names[each.name] for each in session.registry.classifiable if each.name in names
        }
        """Whose verdicts count, for each namespace."""
        self.warnings: dict[Finding, None] = {}
        """What planning left out, each once and in order."""
        self.unread: dict[str, str] = {}
        """The listed documents whose text the store would not give, each with the cause."""
        self._now = datetime.now(UTC)

    def with_models(self, models: Mapping[Namespace, str]) -> Self:
        """A planner that counts these classifiers' verdicts, and shares this one's warnings."""
        other = copy(self)
        other.models = models
        return other

    def documents(self, allow_empty: bool) -> Iterator[Document]:
        """List the target's documents, with their front matter if a rule reads it."""
        session = self.session
        documents = require_some(session.reader.documents(), session.target, allow_empty)
        if reads_front_matter(session.registry):
            return map(self._load_front_matter, documents)
        return documents

    def prior(self, document: Document) -> Prior:
        """Gather what earlier work says of a document."""
        session = self.session
        verdicts = session.state.verdicts.lookup(document, self.models) if document.has_text else {}
        entries = session.state.journal.of_subject(document.key)
        # Even an intent that seemed to fail may have landed, so every one marks its tags as ours.
        written = {tag: model for entry in entries for tag, model in entry.intent.models.items()}
        history = replay(e.change for e in entries if e.state in (*WROTE, WriteState.NOTED))
        prior = Prior(verdicts, written, history, self.models, now=self._now)
        if decision := session.decisions.get(document.id):
            accepted = decision.accepted if decision.hash == document.content_hash else ()
            prior = prior.reviewed(session.registry, accepted, decision.rejected)
        return prior.without_objections() if self.redo else prior

    def changes_for(
        self, documents: Iterable[Document], requests: Requests = NO_REQUESTS
    ) -> Iterator[Change]:
        """The changes of those documents that need one."""
        for document in documents:
            if change := self.change_for(document, self.prior(document), requests):
                yield change

    def change_for(
        self, document: Document, prior: Prior, requests: Requests = NO_REQUESTS
    ) -> Change | None:
        """What should change on a document. What has to be left out joins `warnings`."""
        if document.id in self.session.skips:
            return None
        registry = self.session.registry
        change = plan_document(registry, document, prior, requests)
        if not document.reachable:
            if change or not document.readable:
                self._warn(*obstacles(document))
            return None
        if prior.history.taken_off or prior.history.put_back:
            unopposed = plan_document(registry, document, prior.without_objections(), requests)
            if unopposed != change:
                self._warn(Finding("withheld", "warning", WITHHELD, document.id))
        if document.front_matter:
            after = change.applied_to(document.tags) if change else document.tags
            # A tag that a person had taken off has its own warning.
            accounted = {*document.tags, *after, *prior.history.taken_off}
            self._warn(*uncopied(registry, document, after, accounted, self._now))
        return change

    def note_unread(self, document_id: str, error: DocumentError) -> None:
        """Record that the store would not give a document's text."""
        self.unread[document_id] = f"its text could not be read: {error}"

    def unread_warnings(self) -> list[Finding]:
        """A warning for each document in `unread`."""
        return [Finding(UNREAD, "warning", why, id) for id, why in self.unread.items()]

    def _warn(self, *warnings: Finding) -> None:
        self.warnings.update(dict.fromkeys(warnings))

    def _load_front_matter(self, document: Document) -> Document:
        """Fetch and parse the document's front matter, unless the store has done so already."""
        is_skipped = document.id in self.session.skips
        if document.front_matter is not None or not document.has_text or is_skipped:
            return document
        try:
            content = self.session.reader.content(document.id)
        except DocumentError as error:
            self.note_unread(document.id, error)
            return document
        if content is None or content.text is None:
            return document
        try:
            return with_front_matter(content.document, content.text)
        except Unreadable as error:
            if not content.text.lstrip().startswith("{"):  # A transcript, or other JSON.
                message = f"no rule can read its front matter: {error}"
                self._warn(Finding("unreadable-front-matter", "warning", message, document.id))
            return document


def with_front_matter(document: Document, text: str) -> Document:
    """The document with its text's front matter. Raises Unreadable."""
    if document.front_matter is not None:
        return document
    front = read_front_matter(text.removeprefix("\ufeff"))
    return replace(document, front_matter={**front.fields, "tags": list(front.tags)})
