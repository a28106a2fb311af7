"""What every store offers. Failures are InputError when lasting, and Incomplete when not."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import final

from tagctl.bank.labels import LabelGroup
from tagctl.bank.memory import Memory
from tagctl.errors import InputError, did_you_mean
from tagctl.gate import Permit
from tagctl.policy.document import DEPENDANTS, SETTINGS, Document, Key, Scopes
from tagctl.util.files import display_path
from tagctl.util.value_class import value


@value
class Content:
    """A document and its text, read together so that the hash is that text's."""

    document: Document
    text: str | None


@value
class Edit:
    seen: Document
    """The document as it was last read."""
    tags: tuple[str, ...]
    scopes: Scopes | None = None

    def shows_in(self, after: Document) -> bool:
        if self.seen.kind == "tag_group":
            return (after.tags, after.content_hash) == (self.tags, self.seen.content_hash)
        return set(after.tags) == set(self.tags) and self.scopes in (None, after.scopes)


@dataclass(frozen=True, slots=True)
class Queue:
    """The documents that the store is about to ingest again, which will replace their tags."""

    ids: frozenset[str] = frozenset()
    unnamed: bool = False
    """Something is queued that could be any document."""
    hidden: bool = False
    """The store will not show its queue to this token."""

    def may_hold(self, document_id: str) -> bool:
        return self.unnamed or document_id in self.ids


def require_file(path: Path) -> None:
    if not path.is_file():
        hint = did_you_mean(path.name, [each.name for each in path.parent.glob(f"*{path.suffix}")])
        raise InputError(f"there is no file {display_path(path)}, so nothing was checked.{hint}")


class Reader(ABC):
    """Safe to share between threads. The methods with a body suit a store of plain documents."""

    keeps_times = False

    def caution(self) -> str | None:
        """What to know before writing to it."""
        return None

    def predicts_impact(self) -> bool:
        """Whether tagctl knows what a write does to what the store has derived."""
        return True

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
        """None when the document does not exist."""

    def label_groups(self) -> list[LabelGroup]:
        """The store's own vocabulary, if it keeps one."""
        return []

    def dependants(self) -> list[Document]:
        """Whatever else in the store chooses documents by tag."""
        return []

    def settings(self, keys: Collection[Key]) -> list[Document]:
        """A bank's config keys and named directives. A key that it does not know is left out."""
        return []

    def memory(self) -> Memory | None:
        """What the store has derived from its documents, if it derives anything."""
        return None

    def queue(self) -> Queue:
        return Queue()

    def backlog(self) -> int:
        """How many facts await the store's own model."""
        return 0

    @final
    def subjects(self, keys: Collection[Key]) -> dict[Key, Document]:
        """Like `read`, for subjects of every kind."""
        ids = [id for kind, id in keys if kind == "document"]
        found = list(self.read(ids).values()) if ids else []
        if dependants := {key for key in keys if key[0] in DEPENDANTS}:
            found += [each for each in self.dependants() if each.key in dependants]
        if settings := [key for key in keys if key[0] in SETTINGS]:
            found += self.settings(settings)
        return {each.key: each for each in found}

    @abstractmethod
    def close(self) -> None: ...


class Writer(ABC):
    replaces_a_file = False
    """If so, one `write` should be given all the edits there are. Otherwise give it one."""
    can_overwrite = False
    """Whether a write goes through even if someone changed the subject after it was read."""

    def __init__(self, permit: Permit) -> None:
        self.permit = permit

    def sets_scopes(self) -> bool:
        """Whether an edit's `scopes` can be written."""
        return False

    def require_harmless(self, subject: Document) -> None:
        """Raise if writing to this subject would destroy something else for good."""
        return

    @final
    def write(self, edits: Iterable[Edit]) -> set[str]:
        """Replace tags. Returns the ids left alone because they were found to have moved.

        Returning proves nothing, and nor does raising: only reading back does.
        """
        self.permit.renew()
        return self._write(edits)

    @abstractmethod
    def _write(self, edits: Iterable[Edit]) -> set[str]: ...

    @abstractmethod
    def close(self) -> None: ...
