"""What every store offers. Failures are InputError when lasting, and Incomplete when not."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import final

from tagctl.gate import Permit
from tagctl.policy.document import Document
from tagctl.registry.labels import LabelGroup


@dataclass(frozen=True, slots=True)
class Content:
    """A document and its text, read together so that the hash is that text's."""

    document: Document
    text: str | None


@dataclass(frozen=True, slots=True)
class Edit:
    seen: Document
    """The document as it was last read."""
    tags: tuple[str, ...]


class Reader(ABC):
    """Safe to share between threads."""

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

    @abstractmethod
    def close(self) -> None: ...


class Writer(ABC):
    group_size: int
    """The most edits that one `write` should be given."""

    def __init__(self, permit: Permit) -> None:
        self.permit = permit

    @final
    def write(self, edits: Sequence[Edit]) -> set[str]:
        """Replace tags. Returns the ids left alone because they were found to have moved.

        Returning proves nothing, and nor does raising: only reading back does.
        """
        self.permit.renew()
        return self._write(edits)

    @abstractmethod
    def _write(self, edits: Sequence[Edit]) -> set[str]: ...

    @abstractmethod
    def close(self) -> None: ...
