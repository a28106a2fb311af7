"""One listing of a store, to be gone through as often as a command needs."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from tagctl.policy.document import Document
from tagctl.spool import Spool


class Listing:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._listed = Spool(Document, attrgetter("id"), documents)
        self._moved: dict[str, Document | None] = {}

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[Document]:
        return filter(None, (self._moved.get(each.id, each) for each in self._listed))

    def get(self, id: str) -> Document | None:
        return self._moved[id] if id in self._moved else self._listed.find(id)

    def refresh(self, fresh: Document) -> None:
        # The listed one may have its front matter read, so it stays unless it is out of date.
        if fresh != self.get(fresh.id):
            self._moved[fresh.id] = fresh

    def forget(self, id: str) -> None:
        self._moved[id] = None
