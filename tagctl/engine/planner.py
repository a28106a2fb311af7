"""Decide what should change on a target's documents, from the policy and what is on record."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

from tagctl.engine.session import Session, require_some
from tagctl.errors import DocumentError
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.check import new_violations
from tagctl.policy.document import UNREAD_DATE, Document
from tagctl.policy.editor import NO_REQUESTS, TagEditor
from tagctl.policy.explain import explain, obstacles
from tagctl.policy.front_matter import Unreadable
from tagctl.policy.history import replay
from tagctl.policy.losses import found_in_place
from tagctl.policy.plan import plan_document
from tagctl.policy.prior import Prior
from tagctl.policy.requests import Requests
from tagctl.policy.rules import (
    reads_age,
    reads_front_matter,
    text_globs,
    uncopied,
    with_front_matter,
    with_text_tested,
)
from tagctl.policy.word import Statement, Word
from tagctl.registry.model import Namespace, Registry
from tagctl.state.decisions import statement_date
from tagctl.state.journal import WROTE, Entry, WriteState
from tagctl.util.files import display_path

WITHHELD = "a change that was reverted or removed is left out; --redo proposes it again"
UNREAD = "unread-text"
REPLACED = "replaced-tag"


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
        """List the target's documents, each with as much of its text as a decision needs."""
        session = self.session
        rules_read = reads_front_matter(session.registry) or text_globs(session.registry)
        copied_from = {
            entry.change.id: entry.change.hash_after for entry in session.state.journal.copies()
        }
        listed = require_some(session.documents(), session.target, allow_empty)
        for document in self.noting_corrections(self._noting_renamed(listed)):
            is_edited = copied_from.get(document.id, document.content_hash) != document.content_hash
            yield self.with_text_read(document) if rules_read or is_edited else document

    def noting_corrections(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Pass the documents on, and keep as a person's word a value put in place of tagctl's."""
        session, found = self.session, []
        has_records = session.decisions.statements or session.state.journal.written_documents()
        for document in documents:
            if has_records and (statement := self._correction_of(document)):
                session.decisions.add(statement)
                found.append(statement)
            yield document
        if found and session.is_locked:
            self._save(found)

    def with_text_read(self, document: Document) -> Document:
        """The document with its front matter, and with the rules' tests of its text."""
        registry = self.session.registry
        is_known = document.front_matter is not None and not text_globs(registry)
        if is_known or not document.has_text or document.id in self.session.skips:
            return document
        try:
            content = self.session.reader.content(document.id)
        except DocumentError as error:
            self.note_unread(document.id, error)
            return document
        if content is None or content.text is None:
            return document
        self.session.privacy.notice(content.document, content.text)
        tested = with_text_tested(registry, content.document, content.text)
        try:
            return with_front_matter(tested, content.text)
        except Unreadable as error:
            is_json = content.text.lstrip().startswith("{")  # A transcript, for one.
            if reads_front_matter(registry) and not is_json:
                message = f"no rule can read its front matter: {error}"
                self._warn(Finding("unreadable-front-matter", "warning", message, document.id))
            return tested

    def prior(self, document: Document) -> Prior:
        """Gather what earlier work says of a document."""
        session = self.session
        verdicts = session.state.verdicts.lookup(document, self.models) if document.has_text else {}
        entries = session.state.journal.of_subject(document.key)
        # Even an intent that seemed to fail may have landed, so every one marks its tags as ours.
        written = {tag: model for entry in entries for tag, model in entry.intent.models.items()}
        history = replay(e.change for e in entries if e.state in (*WROTE, WriteState.NOTED))
        prior = Prior(verdicts, written, history, self.models, now=self._now)
        if statements := session.decisions.of(document.id):
            word = Word(session.registry, statements)
            prior = replace(prior, word=word, unwritten=_unwritten(word, entries))
        if decision := session.decisions.reviews.get(document.id):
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
        editor = TagEditor(registry, document, prior, requests)
        editor.take_verdicts()
        change = editor.change()
        self._warn(*_left_undone(registry, document, editor))
        if not document.reachable:
            if change or not document.readable:
                self._warn(*obstacles(document))
            return None
        if prior.history.taken_off or prior.history.put_back:
            unopposed = plan_document(registry, document, prior.without_objections(), requests)
            if unopposed != change:
                self._warn(Finding("withheld", "warning", WITHHELD, document.id))
        after = change.applied_to(document.tags) if change else document.tags
        if prior.word:
            self._warn(*_about_the_word(registry, prior.word, document, change, after))
        if document.front_matter:
            # A tag that a person had taken off has its own warning.
            accounted = {*document.tags, *after, *prior.history.taken_off, *prior.word.lacks}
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

    def _noting_renamed(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Pass a whole listing on, and warn where a person's word seems left under an old id."""
        statements = self.session.decisions.statements
        owners = {each.hash: id for id, said in statements.items() for each in said}
        unlisted, twins = set(statements), {}
        for document in documents:
            unlisted.discard(document.id)
            if document.content_hash in owners and document.id not in statements:
                twins[owners[document.content_hash]] = document.id
            yield document
        for old in sorted(unlisted & twins.keys()):
            message = (
                f'it has the text of "{old}", which is gone and had a person\'s word. If it '
                f"was renamed, change the id in {display_path(self.session.decisions.path)}"
            )
            self._warn(Finding("word-left-behind", "warning", message, twins[old]))

    def _correction_of(self, document: Document) -> Statement | None:
        session = self.session
        if document.id in session.skips or not document.readable:
            return None
        if not session.decisions.of(document.id):
            written = session.state.journal.last_tags(document.id)
            if written is None or written == set(document.tags):
                return None
        return found_in_place(session.registry, document, self.prior(document), statement_date())

    def _save(self, found: list[Statement]) -> None:
        path = display_path(self.session.decisions.path)
        try:
            self.session.decisions.save()
        except OSError as error:  # As in a checkout that cron may only read.
            message = f"a person's correction could not be kept in {path}: {error.strerror}"
            self._warn(*(Finding("word-not-kept", "warning", message, each.id) for each in found))
            return
        for each in found:
            message = (
                f"someone put {', '.join(each.add)} in place of {', '.join(each.remove)}, and that "
                f"is now a person's word. Commit {path}"
            )
            self._warn(Finding(REPLACED, "warning", message, each.id, each.remove[0]))


def _left_undone(registry: Registry, document: Document, editor: TagEditor) -> Iterator[Finding]:
    """A warning for each tag that cannot be written, and for a date that a rule needed."""
    for tag, reason in editor.unwritable.items():
        yield Finding("unwritable-tag", "warning", f"{tag} is left out: {reason}", document.id, tag)
    for notice in document.notices:
        if notice.code == UNREAD_DATE and document.date is None and reads_age(registry):
            yield Finding(notice.code, "warning", notice.message, document.id)


def _unwritten(word: Word, entries: Iterable[Entry]) -> frozenset[str]:
    taken_up = {date for entry in entries for date in entry.intent.statements}
    return frozenset(
        tag
        for tag, statement in word.has.items()
        if statement.awaits_a_run and statement.date not in taken_up
    )


def _about_the_word(
    registry: Registry,
    word: Word,
    document: Document,
    change: Change | None,
    after: Collection[str],
) -> Iterator[Finding]:
    """A warning for each of a person's tags that the document will not have."""
    for tag in word.missing_from(after):
        if change is None or tag not in change.remove:
            message = f"a person gave it {tag}, which would break the registry"
            if broken := new_violations(registry, after, [*after, tag]):
                message += f": {explain(registry, broken[0])}"
            yield Finding("word-unmet", "warning", message, document.id, tag)
        elif tag not in change.renames:
            message = f"a person gave it {tag}. Delete its line from the plan to keep that"
            yield Finding("word-removed", "warning", message, document.id, tag)
