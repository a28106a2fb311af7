"""What every store offers, and the capabilities that a store may add.

Failures are InputError when lasting, and Incomplete when not.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, final

from tagctl.bank.filters import Group
from tagctl.bank.irreversible import Hazards
from tagctl.bank.labels import LabelGroup
from tagctl.bank.memory import Memory, Recalled
from tagctl.errors import InputError, did_you_mean
from tagctl.gate import Permit
from tagctl.policy.change import change_type
from tagctl.policy.document import NO_PAGE, Document, Key, Scopes
from tagctl.targets import Target
from tagctl.util.files import display_path
from tagctl.util.value_class import value


@value
class Content:
    """A document and its text, read together so that the hash is that text's."""

    document: Document
    text: str | None


@dataclass(frozen=True)
class Page:
    """A document's text, and all else that it is stored with but its tags."""

    text: str | None
    """None to have no such document."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Such as its metadata, under the names that the store takes."""

    @property
    def content_hash(self) -> str:
        """The hash that the store will give it."""
        return NO_PAGE if self.text is None else hashlib.sha256(self.text.encode()).hexdigest()


@value
class Edit:
    """The tags to give one subject, perhaps with observation scopes or a new text."""

    seen: Document
    """The document as it was last read."""
    tags: tuple[str, ...]
    scopes: Scopes | None = None
    page: Page | None = None
    unwanted: frozenset[str] = frozenset()
    """Tags that the guard may give the page, and that it is not to have."""
    places: Mapping[str, str] = field(default_factory=dict)
    """Removed tags, each with the added one that should take its place in a file."""
    as_written: str | None = None
    """For a revert: how the file had its tags. It is put back if it reads as just these."""
    redacted: str | None = None
    """The hash that the store gave the page, once it is known to have blanked parts of it."""

    @property
    def hash_after(self) -> str:
        """The content hash that the subject should have afterwards."""
        if self.page:
            return self.redacted or self.page.content_hash
        return self.seen.content_hash

    def shows_in(self, after: Document) -> bool:
        """Whether the subject, as it was read afterwards, has had this edit."""
        has_tags = change_type(self.seen.kind).reads_back(self.tags, self.seen, after)
        if self.page and after.content_hash != self.hash_after:
            return False
        return has_tags and self.scopes in (None, after.scopes)


@dataclass(frozen=True, slots=True)
class Queue:
    """The documents that the store is about to ingest again, which will replace their tags."""

    ids: frozenset[str] = frozenset()
    unnamed: bool = False
    """Something is queued that could be any document."""
    hidden: bool = False
    """The store will not show its queue to this token."""
    running: frozenset[str] = frozenset()
    """Those of `ids` that it has begun on, and whose tags it may have read already."""

    def may_hold(self, document_id: str) -> bool:
        """Whether a retain of this document may be queued."""
        return self.unnamed or document_id in self.ids


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A file or a folder in a store that is not one of its documents."""

    path: str
    reason: str
    may_have_tags: bool = False


def require_file(path: Path) -> None:
    """Raise unless the store's file exists."""
    if not path.is_file():
        hint = did_you_mean(path.name, [each.name for each in path.parent.glob(f"*{path.suffix}")])
        raise InputError(f"there is no file {display_path(path)}, so nothing was checked.{hint}")


class Reader(ABC):
    """Reads a store's documents, and cannot write. Safe to share between threads."""

    keeps_times = False
    """Whether documents come with the time of their last change."""

    @abstractmethod
    def confirm(self) -> None:
        """Fail unless the store exists and lets us in. Creates nothing."""

    @abstractmethod
    def documents(self) -> Iterator[Document]:
        """Every document once, with no text, even while others write."""

    @abstractmethod
    def read(self, ids: Collection[str]) -> dict[str, Document]:
        """These documents as they are now. One that does not exist is left out."""

    @abstractmethod
    def content(self, document_id: str) -> Content | None:
        """A document with its text, or None if it does not exist."""

    @abstractmethod
    def close(self) -> None:
        """Release its connections and files."""

    def caution(self) -> str | None:
        """What to know before writing to the store, if anything."""
        return None

    def read_labels(self) -> None:  # noqa: B027
        """Have later reads of a document give the labels of its facts, if it can have any."""

    def labelled_documents(self) -> Iterator[Document]:
        """Like `documents`, each with the labels of its facts. Later reads have them too."""
        return self.documents()

    def hazards(self) -> Hazards:
        """Return what would make a write irreversible, as of now."""
        return Hazards()

    def aliases(self) -> list[Target]:
        """Return the store's other addresses. Raises InputError if it was opened by one."""
        return []

    def left_out(self) -> Iterable[LeftOut]:
        """What the store holds besides its documents. Ask after listing those."""
        return ()


class HasSavedSearches(ABC):
    """A reader of a store with files that choose documents by tag, and that tagctl never edits."""

    @abstractmethod
    def saved_searches(self) -> Iterator[Document]:
        """Each such file, with the tags that it names."""


class HasQueue(ABC):
    """A reader of a store that ingests in the background."""

    @abstractmethod
    def queue(self) -> Queue:
        """The documents that are about to be ingested again."""

    @abstractmethod
    def backlog(self) -> int:
        """How many facts await the store's own model."""


class HasFacts(Reader):
    """A reader of a store that derives facts from documents, which a change of tags disturbs."""

    @abstractmethod
    def memory(self) -> Memory:
        """Return what the store has derived. It is read once."""

    @abstractmethod
    def facts_of(self, document_id: str) -> list[Recalled]:
        """Return one document's facts."""

    @abstractmethod
    def labelled(self) -> frozenset[str]:
        """Return the namespaces in which the store gives each fact its own labels."""

    @abstractmethod
    def tags_on_memories(self) -> frozenset[str]:
        """Return every tag that is on a fact or an observation."""

    @abstractmethod
    def observation_scopes(self) -> list[frozenset[str]]:
        """Return the tag sets that observations have."""

    @abstractmethod
    def recall(self, query: str, groups: Sequence[Group], types: Sequence[str]) -> list[Recalled]:
        """Return what a query finds among the memories that pass the groups, the best first."""

    @abstractmethod
    def ask_guard(self) -> str | None:
        """Return what the guard says of this bank, or None if the server has no guard."""

    @abstractmethod
    def predicts_impact(self) -> bool:
        """Whether tagctl knows what a write does to what this store has derived."""


class HasPages(ABC):
    """A reader of a store whose writer can store a text as well as tags."""

    @abstractmethod
    def page(self, document_id: str) -> Page:
        """All that is needed to store a document again. Raises InputError if that cannot be had."""

    @abstractmethod
    def is_redacted(self, live: Document, sent: str | None) -> bool:
        """Whether a document is the sent text, or with None any, less what the store blanked."""

    @abstractmethod
    def why_not_storable(self, document_id: str) -> str | None:
        """Why a page under this id could not be read back, if it could not."""


class HasSettings(ABC):
    """A reader of a store with a config that a contract can govern."""

    @abstractmethod
    def settings(self, keys: Collection[Key]) -> list[Document]:
        """These config keys and named directives. A key that it does not know is left out."""

    @abstractmethod
    def label_groups(self) -> list[LabelGroup]:
        """The store's own vocabulary."""


class HasTagFilters(ABC):
    """A reader of a store in which other things choose documents by tag."""

    @abstractmethod
    def tag_filters(self) -> list[Document]:
        """Every such thing."""


def read_subjects(reader: Reader, keys: Collection[Key]) -> dict[Key, Document]:
    """Read subjects of any kind as they are now. One that the store lacks is left out."""
    ids = [id for kind, id in keys if change_type(kind).is_to_document]
    settings = [(kind, id) for kind, id in keys if change_type(kind).is_to_setting]
    found = list(reader.read(ids).values()) if ids else []
    if len(ids) + len(settings) < len(keys):
        filters = set(keys)
        found += [each for each in read_tag_filters(reader) if each.key in filters]
    if settings and isinstance(reader, HasSettings):
        found += reader.settings(settings)
    return {each.key: each for each in found}


def read_tag_filters(reader: Reader) -> list[Document]:
    """Whatever else in the store chooses documents by tag. In most stores nothing does."""
    return reader.tag_filters() if isinstance(reader, HasTagFilters) else []


def is_redacted(reader: Reader, live: Document, sent: str | None) -> bool:
    """Whether the store has blanked parts of a text that it was sent. Most never do."""
    return isinstance(reader, HasPages) and reader.is_redacted(live, sent)


def read_queue(reader: Reader) -> Queue:
    """The store's queue, which is empty if it has none."""
    return reader.queue() if isinstance(reader, HasQueue) else Queue()


class Writer(ABC):
    """Writes tags to the store that a permit names, for as long as the gate stays open."""

    replaces_a_file = False
    """If so, one `write` should be given all the edits there are. Otherwise give it one."""
    can_overwrite = False
    """Whether a write goes through even if someone changed the subject after it was read."""

    def __init__(self, permit: Permit) -> None:
        self.permit = permit

    def sets_scopes(self) -> bool:
        """Whether an edit's `scopes` can be written."""
        return False

    def require_store(self) -> None:
        """Raise if the store has gone, and a write would make it again."""
        return

    def ask_for_rebuild(self, is_owed: bool) -> None:
        """Have the store derive again what the writes deleted, unless it does so by itself.

        `is_owed` says that an earlier run wrote, and ended before it could ask.
        """
        return

    @final
    def write(self, edits: Iterable[Edit]) -> set[str]:
        """Replace tags. Returns the ids left alone because they were found to have moved.

        Returning proves nothing, and nor does raising: only reading back does.
        """
        self.permit.renew()
        return self._write(edits)

    @abstractmethod
    def _write(self, edits: Iterable[Edit]) -> set[str]:
        """Do what `write` promises. The gate has just been checked."""

    @abstractmethod
    def close(self) -> None:
        """Release its connections and files."""
