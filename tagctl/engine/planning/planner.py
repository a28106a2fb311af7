"""Decide what should change on a target's documents, from the policy and what is on record."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

from tagctl.engine.decisions import choices_in, give_way_to_owner, pending
from tagctl.engine.planning.standing import Standing
from tagctl.engine.planning.texts import TextReader
from tagctl.engine.session import Session, require_some
from tagctl.errors import DocumentError, did_you_mean
from tagctl.findings import Finding
from tagctl.policy.change import UNSET, Change
from tagctl.policy.check import new_violations
from tagctl.policy.document import UNREAD_DATE, Document
from tagctl.policy.explain import explain, obstacles
from tagctl.policy.rules import reads_age, reads_front_matter, text_globs, uncopied
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import as_redone
from tagctl.reconcile.editor import NO_REQUESTS, TagEditor
from tagctl.reconcile.history import replay
from tagctl.reconcile.plan import held_back, plan_document
from tagctl.reconcile.prior import Prior, with_accepted
from tagctl.reconcile.recheck import follow_text
from tagctl.reconcile.requests import Requests
from tagctl.registry.model import Namespace, Registry
from tagctl.state.journal import WROTE, WriteState
from tagctl.util.files import display_path

WITHHELD = "a change that was reverted or removed is left out; --redo proposes it again"
UNREAD = "unread-text"


class Planner:
    """Joins the pure policy to a session's verdicts, journal, skips and decisions.

    With `redo`, it proposes again what a person reverted or removed.
    """

    def __init__(
        self, session: Session, *, redo: bool = False, standing: Standing | None = None
    ) -> None:
        self.session = session
        self.standing = standing or Standing(session)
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
        self._texts = TextReader(session, self._warn, self.note_unread)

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
        listed = require_some(
            session.privacy.watch(session.reader.labelled_documents()), session.target, allow_empty
        )

        def is_wanted(document: Document) -> bool:
            is_edited = copied_from.get(document.id, document.content_hash) != document.content_hash
            return bool(rules_read) or is_edited

        yield from self._texts.read(self._noting_orphans(listed), is_wanted)

    def with_text_read(self, document: Document) -> Document:
        """Return the document with its front matter, and with the rules' tests of its text."""
        return next(self._texts.read([document]))

    def prior(self, document: Document) -> Prior:
        """Gather what earlier work says of a document."""
        session = self.session
        verdicts = session.state.verdicts.lookup(document, self.models) if document.has_text else {}
        if verdicts:
            verdicts = self.standing.vet(verdicts, self.models)
        entries = session.state.journal.of_subject(document.key)
        # Even an intent that seemed to fail may have landed, so every one marks its tags as ours.
        written = {tag: model for entry in entries for tag, model in entry.intent.models.items()}
        history = replay(e.change for e in entries if e.state in (*WROTE, WriteState.NOTED))
        prior = Prior(
            verdicts, written, history, self.models, self._now, has_owner=session.has_owner
        )
        if not (lines := session.decisions.of(document.key)):
            return prior
        if self.redo:
            lines = list(map(as_redone, lines))
        decided = Decided(session.registry, lines, document.content_hash, choices_in(entries))
        waiting = pending(decided, entries)
        if session.has_owner:
            give_way_to_owner(session.registry, decided, document, waiting)
        unwritten = frozenset(tag for tag, said in decided.has.items() if said in waiting)
        verdicts = with_accepted(session.registry, verdicts, decided.accepted)
        return replace(prior, verdicts=verdicts, decided=decided, unwritten=unwritten)

    def decided(self, subject: Document) -> Decided:
        """Return what people have decided about a subject, whatever `redo` says."""
        session = self.session
        chosen = choices_in(session.state.journal.of_subject(subject.key))
        lines = session.decisions.of(subject.key)
        return Decided(session.registry, lines, subject.content_hash, chosen)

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
        self._warn(*follow_text(editor, registry, document, prior))
        editor.take_verdicts()
        change = editor.change()
        self._warn(*_left_undone(registry, document, editor))
        if not document.reachable:
            if change or not document.readable:
                self._warn(*obstacles(document))
            return None
        if self.redo and change and prior.decided:
            change = self.as_redo(change, document)
        elif prior.decided.withheld or prior.decided.kept:
            unopposed = self._with_redo().prior(document)
            if plan_document(registry, document, unopposed, requests) != change:
                self._warn(Finding("withheld", "warning", WITHHELD, document.id))
        after = change.applied_to(document.tags) if change else document.tags
        for reason in held_back(registry, prior, (*after, *document.body_tags)).values():
            self._warn(Finding("below-precision", "warning", reason, document.id))
        if prior.decided:
            self._warn(*_about_decisions(registry, prior.decided, document, change, after))
        if document.front_matter:
            # A tag that a person had taken off has its own warning.
            decided = prior.decided
            accounted = {
                *document.tags,
                *after,
                *decided.withheld,
                *decided.lacks,
                *decided.renamed,
            }
            self._warn(*uncopied(registry, document, after, accounted, self._now))
        return change

    def as_redo(self, change: Change, subject: Document) -> Change:
        """Return the change, marked where it goes against a revert or a removal."""
        decided = self.decided(subject)
        added = (change.becomes or UNSET) if change.is_to_setting else change.add
        redone = [tag for tag in added if decided.is_withheld(tag)]
        redone += [tag for tag in change.remove if tag in decided.kept]
        return replace(change, redone=tuple(redone))

    def note_unread(self, document_id: str, error: DocumentError) -> None:
        """Record that the store would not give a document's text."""
        self.unread[document_id] = f"its text could not be read: {error}"

    def unread_warnings(self) -> list[Finding]:
        """A warning for each document in `unread`."""
        return [Finding(UNREAD, "warning", why, id) for id, why in self.unread.items()]

    def _warn(self, *warnings: Finding) -> None:
        self.warnings.update(dict.fromkeys(warnings))

    def _with_redo(self) -> Self:
        other = copy(self)
        other.redo = True
        return other

    def _noting_orphans(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Pass a whole listing on, and warn of decisions that seem meant for another id."""
        log = self.session.decisions
        path, decided = display_path(log.path), log.ids()
        unlisted, twins = set(decided), {}
        for document in documents:
            unlisted.discard(document.id)
            if document.content_hash in log.texts and document.id not in decided:
                twins[log.texts[document.content_hash]] = document.id
            yield document
        for old in sorted(unlisted & twins.keys()):
            message = (
                f'it has the text of "{old}", which is gone and had a decision. If it was '
                f"renamed, change the id in {path}"
            )
            self._warn(Finding("word-left-behind", "warning", message, twins[old]))
        for number, typed in log.typed:
            if typed.id in unlisted:
                message = f"{path}:{number} decides on it, and the store has no such document"
                self._warn(Finding("word-left-behind", "warning", message, typed.id))


def _left_undone(registry: Registry, document: Document, editor: TagEditor) -> Iterator[Finding]:
    """A warning for each tag that cannot be written, and for a date that a rule needed."""
    for tag, reason in editor.unwritable.items():
        yield Finding("unwritable-tag", "warning", f"{tag} is left out: {reason}", document.id, tag)
    for tag in sorted(editor.unset.difference(editor.tags, editor.unwritable)):
        message = f"a rule sets {tag}, but a person's tag or a constraint leaves it no room"
        yield Finding("tag-not-set", "warning", message, document.id, tag)
    for notice in document.notices:
        if notice.code == UNREAD_DATE and document.date is None and reads_age(registry):
            yield Finding(notice.code, "warning", notice.message, document.id)


def _about_decisions(
    registry: Registry,
    decided: Decided,
    document: Document,
    change: Change | None,
    after: Collection[str],
) -> Iterator[Finding]:
    """Yield a warning for each decision that the document will not meet, or that seems a typo."""
    for tag in decided.missing_from(after):
        if change and tag in change.renames:
            continue
        if change and tag in change.remove:
            message = f"a person gave it {tag}. Delete its line from the plan to keep that"
            yield Finding("word-removed", "warning", message, document.id, tag)
            continue
        message = f"a person gave it {tag}, which would break the registry"
        if broken := new_violations(registry, after, [*after, tag]):
            message += f": {explain(registry, broken[0])}"
        yield Finding("word-unmet", "warning", message, document.id, tag)
    for tag, decision in decided.lacks.items():
        is_unknown = tag not in document.tags and not registry.read(tag).is_current
        if decision.is_typed and is_unknown and (hint := did_you_mean(tag, document.tags)):
            message = f'a line in the decisions log removes "{tag}", which it does not have.{hint}'
            yield Finding("word-unmet", "warning", message, document.id, tag)
