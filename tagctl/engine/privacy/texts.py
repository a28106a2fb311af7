"""The texts that a classifier or an agent may read."""

from dataclasses import dataclass, replace

from tagctl.classify.excerpt import excerpt
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.documents import shown_tags, with_tags_in_text
from tagctl.engine.privacy.typos import Typos
from tagctl.errors import DocumentError
from tagctl.policy.document import Document
from tagctl.policy.rules import text_globs, with_text_tested
from tagctl.stores.interface import Content


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A document as it is now, and all that a classifier may read of it."""

    document: Document
    text: str
    """Empty if it is private, or has nothing to read."""
    is_private: bool = False
    length: int = 0
    """That of the whole text."""


class TextSource:
    """The only way from a store's text to a classifier."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._privacy = planner.session.privacy
        self._typos = Typos(planner.session)

    def is_private(self, document: Document) -> bool:
        """Whether `[privacy]` covers the document, as far as shows without its text."""
        if not self._privacy:
            return False
        return bool(self._privacy.covering(document, self._planner.prior(document)))

    def may_classify(self, document: Document) -> bool:
        """Whether the document is neither skipped nor private."""
        return document.id not in self._planner.session.skips and not self.is_private(document)

    def excerpt(self, document_id: str, max_chars: int) -> Excerpt | None:
        """Read a document afresh, and judge its privacy again. None if it has gone."""
        content = self._planner.session.reader.content(document_id)
        if content is None:
            return None
        judged = self.judge(content)
        if judged.is_private:
            return judged
        return replace(judged, text=excerpt(judged.text, max_chars, judged.document.heading))

    def judge(self, content: Content) -> Excerpt:
        """A document's whole text, or none if it is private, as a tag in the text may make it."""
        registry = self._planner.session.registry
        document, text = content.document, content.text or ""
        if text_globs(registry):
            document = with_text_tested(registry, document, text)
        if self._privacy and self._is_private_with(document, text):
            return Excerpt(document, "", is_private=True)
        return Excerpt(document, text, length=len(text))

    def text_of(self, document_id: str, max_chars: int) -> str:
        """The excerpt's text, if any. The planner is told of one that the store will not give."""
        try:
            found = self.excerpt(document_id, max_chars)
        except DocumentError as error:
            self._planner.note_unread(document_id, error)
            return ""
        return found.text if found else ""

    def _is_private_with(self, document: Document, text: str) -> bool:
        self._privacy.catch_up()
        read = with_tags_in_text(self._planner.session.registry, document, text)
        if self.is_private(read):
            return True
        # A listing has no texts, so it cannot show that a glob is a slip for a tag in one.
        in_text = shown_tags(read) - shown_tags(document)
        return any(self._typos.near_tag(tag) for tag in in_text)
