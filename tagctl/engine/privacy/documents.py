"""Which of a target's documents are private. One that was seen with a private tag stays so."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from tagctl.deployment.deployment import Deployment
from tagctl.engine.decisions import open_log
from tagctl.engine.privacy.globs import Glob, PrivacyGlobs, meanings
from tagctl.errors import InputError
from tagctl.markup.front_matter import Unreadable
from tagctl.markup.inline_tags import inline_tags
from tagctl.policy.document import Document
from tagctl.policy.rules import tags_from, with_front_matter, with_text_tested
from tagctl.reconcile.decision import date_after, latest_date, standing
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry
from tagctl.state.decisions import DecisionLog
from tagctl.state.folder import StateFolder
from tagctl.state.sightings import Sightings
from tagctl.targets import Target
from tagctl.util.files import display_path

# An edit that `tag` only planned is on record as a plan's.
_BY_TAG = ("tag", "plan")


class NotRemembered(InputError):
    """A private tag was seen, and the state folder would not take the record of it."""


class PrivateDocuments:
    """Tells which documents of one target are private, and remembers the tags that made them so."""

    def __init__(
        self, deployment: Deployment, target: Target, decisions: DecisionLog | None = None
    ) -> None:
        self.settings = deployment.config.privacy
        self._deployment = deployment
        self._target = target
        self._now = datetime.now(UTC)
        if decisions is not None:
            self._decisions = decisions

    def __bool__(self) -> bool:
        return self.settings.has_globs

    @cached_property
    def globs(self) -> PrivacyGlobs:
        """The globs of `[privacy]`."""
        return PrivacyGlobs(self.settings, self._deployment.registry, self._target)

    def covering(self, document: Document, prior: Prior) -> set[Glob]:
        """Return the globs that make a document private."""
        found = set(self.globs.covering_id(document.id))
        for tag in self.private_tags(document, prior):
            found.update(self.globs.covering_tag(tag))
        return found

    def private_tags(self, document: Document, prior: Prior) -> set[str]:
        """Return the tags that make a document private, and remember those that are new."""
        if not self.settings.tags:
            return set()
        # The journal and the decisions may be older than the glob.
        given = {tag for tag in prior.history.added if not self._removed_at(document.id, tag)}
        given |= prior.decided.has.keys()
        possible = possible_tags(self._deployment.registry, document, given, self._now)
        seen = set(filter(self.globs.covering_tag, possible))
        remembered = self.remembered(document.id)
        if new := seen - remembered:
            self._remember(document.id, new)
        return seen | remembered

    def remembered(self, document_id: str) -> set[str]:
        """Return the private tags that a document was seen with, and no person removed since."""
        if not self.settings.tags:
            return set()
        return {
            tag
            for tag, date in self._sightings.of(document_id).items()
            if self.globs.covering_tag(tag) and date > self._removed_at(document_id, tag)
        }

    def watch(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Pass the documents on, and remember their private tags."""
        for document in documents:
            self.notice(document)
            yield document

    def notice(self, document: Document, text: str | None = None) -> None:
        """Remember a document's private tags, for a command that sends nothing to anyone."""
        if not self.settings.tags or document.kind != "document":
            return
        if text:
            document = with_tags_in_text(self._deployment.registry, document, text)
        try:
            self.private_tags(document, Prior())
        except NotRemembered as error:  # An audit may run in a checkout that is read-only.
            self._deployment.warn_once(str(error))

    def catch_up(self) -> None:
        """Take in what other commands have seen since this one began."""
        if self.settings.tags:
            self._sightings.catch_up()

    @cached_property
    def _sightings(self) -> Sightings:
        return Sightings(StateFolder(self._deployment.state_path(self._target)))

    @cached_property
    def _decisions(self) -> DecisionLog:
        return open_log(self._deployment, self._target)

    def _remember(self, document_id: str, tags: set[str]) -> None:
        is_first = not self._sightings
        date = date_after(latest_date(self._decisions.of(("document", document_id))))
        try:
            self._sightings.add(document_id, tags, date)
        except OSError as error:
            raise NotRemembered(
                f"{display_path(self._sightings.path)} could not be written ({error.strerror}), so "
                "a document that loses its private tag would not stay private. Let this user "
                "write to state/."
            ) from None
        if is_first:
            self._deployment.remember(self._target)

    def _removed_at(self, document_id: str, tag: str) -> str:
        """Return when a person last removed a tag with `tag`, or "" if none did."""
        registry, latest = self._deployment.registry, ""
        for decision in standing(self._decisions.of(("document", document_id))):
            for removed in decision.remove if decision.by in _BY_TAG else ():
                if meanings(registry, removed) & meanings(registry, tag):
                    latest = max(latest, decision.date)
        return latest


def with_tags_in_text(registry: Registry, document: Document, text: str) -> Document:
    """Return the document with all in its text that may be a tag, or may set off a rule."""
    read = with_text_tested(registry, document, text)
    read = replace(read, other_tags=(*read.other_tags, *inline_tags(text)))
    with suppress(Unreadable):  # Its tags are among the inline ones all the same.
        read = with_front_matter(read, text)
    return read


def shown_tags(document: Document) -> set[str]:
    """Return a document's tags, with whatever else a person may take for its tags."""
    tags = {*document.tags, *document.other_tags, *document.labels}
    stated = (document.front_matter or {}).get("tags")
    if isinstance(stated, list):
        tags.update(stated)
    return tags


def possible_tags(
    registry: Registry, document: Document, given: set[str], now: datetime
) -> set[str]:
    """Return the tags that a document shows or was given, and all that follow from those."""
    tags = shown_tags(document) | given
    # A rule's tag counts even where a limit or a revert keeps it off the document.
    count = -1
    while count != len(tags):
        count = len(tags)
        tags |= {registry.read(tag).canonical for tag in tags}
        for rule in registry.spec.rules:
            tags.update(tags_from(registry, rule, document, tags, now))
    return tags
