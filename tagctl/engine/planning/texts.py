"""Give documents what the rules look for in their texts, reading as few of them as possible."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from tagctl.engine.fanout import READ_THREADS
from tagctl.engine.session import Session
from tagctl.errors import DocumentError
from tagctl.findings import Finding
from tagctl.markup.front_matter import Unreadable
from tagctl.policy.document import Document
from tagctl.policy.rules import (
    front_matter_keys,
    reads_front_matter,
    tested_front_matter,
    text_globs,
    with_front_matter,
    with_text_tested,
)
from tagctl.state.extracts import Extract
from tagctl.stores.interface import Content
from tagctl.util.spool import batched
from tagctl.util.threads import in_background


class TextReader:
    """Reads texts for the rules. `warn` and `note_unread` are told what could not be read."""

    def __init__(
        self,
        session: Session,
        warn: Callable[[Finding], None],
        note_unread: Callable[[str, DocumentError], None],
    ) -> None:
        self._session = session
        self._warn = warn
        self._note_unread = note_unread
        self._globs = text_globs(session.registry)
        sought = json.dumps([self._globs, front_matter_keys(session.registry)])
        self._sought = hashlib.sha256(sought.encode()).hexdigest()[:12]

    def read(
        self, documents: Iterable[Document], is_wanted: Callable[[Document], bool] = lambda _: True
    ) -> Iterator[Document]:
        """Pass the documents on, those that are wanted with their front matter and text tests."""
        cache = self._session.state.extracts
        for batch in batched(documents, READ_THREADS):
            wanted = [each for each in batch if is_wanted(each) and self._needs_text(each)]
            extracts = {each.id: cache.lookup(each.id, self._basis(each)) for each in wanted}
            fresh = self._read_texts([id for id, extract in extracts.items() if extract is None])
            for listed in batch:
                document, extract = fresh.get(listed.id, (listed, extracts.get(listed.id)))
                yield self._with_extract(document, extract) if extract else document

    def _needs_text(self, document: Document) -> bool:
        is_known = document.front_matter is not None and not self._globs
        return document.has_text and not is_known and document.id not in self._session.skips

    def _basis(self, document: Document) -> str:
        return f"{document.content_hash} {self._sought}"

    def _read_texts(self, ids: list[str]) -> dict[str, tuple[Document, Extract]]:
        """Return each document that could be read, as it is now, with its extract."""
        session = self._session
        pending = {id: in_background(partial(session.reader.content, id)) for id in ids}
        fresh = {}
        for id, future in pending.items():
            content = self._result(id, future)
            if content and content.text is not None:
                session.privacy.notice(content.document, content.text)
                fresh[id] = content.document, self._extract(content.document, content.text)
        if fresh and session.is_locked:
            session.state.extracts.save({(d.id, self._basis(d)): e for d, e in fresh.values()})
        return fresh

    def _result(self, id: str, future: "Future[Content | None]") -> Content | None:
        try:
            return future.result()
        except DocumentError as error:
            self._note_unread(id, error)
            return None

    def _extract(self, document: Document, text: str) -> Extract:
        registry = self._session.registry
        globs = sorted(with_text_tested(registry, document, text).found_in_text)
        try:
            return Extract(globs, tested_front_matter(registry, with_front_matter(document, text)))
        except Unreadable as error:
            is_json = text.lstrip().startswith("{")  # A transcript, for one.
            return Extract(globs, None, None if is_json else str(error))

    def _with_extract(self, document: Document, extract: Extract) -> Document:
        if extract.problem and reads_front_matter(self._session.registry):
            message = f"no rule can read its front matter: {extract.problem}"
            self._warn(Finding("unreadable-front-matter", "warning", message, document.id))
        front_matter = document.front_matter or extract.front_matter
        return replace(document, found_in_text=frozenset(extract.globs), front_matter=front_matter)
