"""Documents from a bank. An audit needs only the listing, which carries tags and hashes."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from tagctl.bank.filters import Group
from tagctl.bank.irreversible import Hazards
from tagctl.bank.labels import LabelGroup, labelled_namespaces, parse_label_groups
from tagctl.bank.memory import Memory, Recalled
from tagctl.bank.probe import OVERRULED
from tagctl.errors import DocumentError, Forbidden, Incomplete, InputError
from tagctl.policy.document import Document, Key
from tagctl.stores.hindsight.api import (
    BankApi,
    Json,
    NotFound,
    OutOfCredit,
    Reply,
    escape,
    is_too_old,
    version_caution,
)
from tagctl.stores.hindsight.hazards import read_hazards
from tagctl.stores.hindsight.listing import PAGE_ROWS, Rows, list_all, total_of
from tagctl.stores.hindsight.memory import (
    fact_tags,
    facts_of,
    observation_scopes,
    parse_scopes,
    read_memory,
)
from tagctl.stores.hindsight.pages import is_redaction, retained_with
from tagctl.stores.hindsight.queue import RetainQueue
from tagctl.stores.hindsight.recall import ask_guard, recall
from tagctl.stores.hindsight.settings import list_config_tags, list_tag_filters, read_settings
from tagctl.stores.interface import (
    Content,
    HasFacts,
    HasPages,
    HasQueue,
    HasSettings,
    HasTagFilters,
    Page,
    Queue,
)
from tagctl.targets import Target
from tagctl.util.http import Transient
from tagctl.util.threads import in_background
from tagctl.util.times import parse_time

MAX_CHUNKS = 1_000
# A GET of such an id reaches another route, however it is escaped. A PATCH works.
SHADOWED_ENDINGS = ("/chunks", "/history")
_UNREACHABLE = (
    "it is listed but unreachable by its id. A proxy is probably rewriting the URL, as nginx does "
    "with a path after the host in proxy_pass: have it pass $request_uri on unchanged"
)


class _Row(Reply):
    """A document, in the listing or at its own route."""

    id: str
    # Required: a row without its tags must not pass for an untagged one, or a write erases them.
    tags: list[str] | None
    content_hash: str | None = None
    text_length: float | None = 1
    original_text: str | None = None
    document_metadata: dict[str, Any] | None = None
    retain_params: dict[str, Any] | None = None
    observation_scopes: Any = None
    created_at: Any = None
    updated_at: Any = None
    attachments: Any = None


class _Rows(Reply):
    items: list[_Row]


class _Config(Reply):
    config: Json | None = None


class _Chunk(Reply):
    document_id: str
    chunk_index: int
    chunk_text: str


class _Chunks(Reply):
    items: tuple[_Chunk, ...] = ()


class HindsightReader(HasFacts, HasQueue, HasPages, HasSettings, HasTagFilters):
    """Reads one bank, through an API that it is given and closes."""

    keeps_times = True

    def __init__(self, api: BankApi) -> None:
        self.api = api
        self._queue = RetainQueue(self.api)
        self._hazards: tuple[Json, Hazards] | None = None
        self._memory: Memory | None = None
        self._has_labels = False
        self._memory_lock = threading.Lock()

    def caution(self) -> str | None:
        return version_caution(self.api)

    def predicts_impact(self) -> bool:
        return not is_too_old(self.api)

    def confirm(self) -> None:
        self._list(0, limit=1)
        self.aliases()

    def documents(self) -> Iterator[Document]:
        rows = list_all(self._list, f"the documents in {self.api.target}")
        self.aliases()
        return (_document(row, bool(row.text_length)) for row in map(_Row.model_validate, rows))

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        listed = {each for each in ids if not _can_get(each)}
        found = [doc for doc in self.documents() if doc.id in listed] if listed else []
        for document in found:
            if document.reachable:  # A PATCH of its id must not land on another document.
                self._chunks(document.id, limit=1)
        contents = (self._get(each) for each in ids if each not in listed)
        found += [content.document for content in contents if content]
        return {document.id: document for document in found}

    def content(self, document_id: str) -> Content | None:
        if _can_get(document_id):
            return self._get(document_id)
        document = self.read([document_id]).get(document_id)
        if document is None:
            return None
        readable = document.reachable and document.has_text
        return Content(document, self._text_from_chunks(document_id) if readable else None)

    def page(self, document_id: str) -> Page:
        row = self._row(document_id)
        if row is None:
            return Page(None)
        if row.attachments or not row.original_text:
            lack = "has attachments" if row.attachments else "is stored without its text"
            raise InputError(
                f'"{document_id}" {lack}, so it could not be put back, and is not replaced. '
                "Delete it on the server first, or choose another id."
            )
        params = {"metadata": row.document_metadata, **(row.retain_params or {})}
        return Page(row.original_text, retained_with(self.api, document_id, params))

    def is_redacted(self, live: Document, sent: str | None) -> bool:
        content = self.content(live.id)
        if content is None or content.document.content_hash != live.content_hash:
            return False
        if content.text is not None and not is_redaction(content.text, sent):
            return False
        return bool((self.config().get("memory_defense") or {}).get("enabled"))

    def why_not_storable(self, document_id: str) -> str | None:
        if _can_get(document_id):
            return None
        endings = " or ".join(SHADOWED_ENDINGS)
        return (
            f"Hindsight cannot fetch an id that is very long, has a line break or ends in {endings}"
        )

    def label_groups(self) -> list[LabelGroup]:
        return parse_label_groups(self.config().get("entity_labels"))

    def tag_filters(self) -> list[Document]:
        return [*list_tag_filters(self.api), *list_config_tags(self.config())]

    def settings(self, keys: Collection[Key]) -> list[Document]:
        return list(read_settings(self.api, keys))

    def memory(self) -> Memory:
        with self._memory_lock:
            self._memory = self._memory or read_memory(self.api, self.config())
            return self._memory

    def read_labels(self) -> None:
        with suppress(Forbidden):  # Every write is then refused, which says why.
            self._has_labels = bool(self.labelled())

    def labelled_documents(self) -> Iterator[Document]:
        labels = in_background(self.read_labels)  # Beside the listing, so that it adds no time.
        documents = self.documents()
        labels.result()
        return map(self._with_labels, documents)

    def facts_of(self, document_id: str) -> list[Recalled]:
        return facts_of(self.api, document_id)

    def labelled(self) -> frozenset[str]:
        return labelled_namespaces(self.config())

    def tags_on_memories(self) -> frozenset[str]:
        return fact_tags(self.api)

    def observation_scopes(self) -> list[frozenset[str]]:
        return observation_scopes(self.api)

    def recall(self, query: str, groups: Sequence[Group], types: Sequence[str]) -> list[Recalled]:
        return recall(self.api, query, groups, types)

    def ask_guard(self) -> str | None:
        return ask_guard(self.api)

    def hazards(self) -> Hazards:
        try:
            config = self.config()
            if self._hazards is None or self._hazards[0] != config:
                self._hazards = config, read_hazards(self.api, config, self.documents, self.memory)
        except Forbidden as error:
            return Hazards(unknown=f"the token may not read what decides that. {error.said}")
        return self._hazards[1]

    def aliases(self) -> list[Target]:
        return [self.api.target.member(name) for name in self.api.aliases]

    def queue(self) -> Queue:
        return self._queue.read()

    def backlog(self) -> int:
        page = self.api.get("/memories/list", consolidation_state="pending", limit=1)
        return total_of(page) or 0

    def close(self) -> None:
        self.api.close()

    def config(self) -> Json:
        """The bank's config, with the server's defaults filled in."""
        try:
            reply = self.api.get("/config")
        except NotFound:
            raise self.api.unknown_bank() from None
        except (Transient, OutOfCredit):
            raise
        except Incomplete as error:  # An older server or a proxy can turn the route off.
            raise Forbidden(str(error), str(error)) from None
        return self.api.parse(_Config, reply, "a config").config or {}

    def require_gone(self, document_id: str) -> None:
        """After a 404, raise unless the listing agrees that the document is not there."""
        rows = list_all(partial(self._list, q=document_id), f"the documents in {self.api.target}")
        if any(row["id"] == document_id for row in rows):
            raise DocumentError(_UNREACHABLE)

    def _with_labels(self, document: Document) -> Document:
        if not self._has_labels:
            return document
        return replace(document, labels=self.memory().labels_of(document.id))

    def _list(self, offset: int, limit: int = PAGE_ROWS, **search: str) -> Rows:
        # The default order is by updated_at, which every writer's PATCH or append reshuffles.
        page = self.api.get_from_bank(
            "/documents", limit=limit, offset=offset, time_field="created_at", **search
        )
        try:
            self.api.parse(_Rows, page, "a list of documents")
        except Incomplete as error:
            raise InputError(
                f"{self.api.target} did not list documents as Hindsight does: {error}."
            ) from None
        items = page["items"]
        if not (items or offset or search) and is_too_old(self.api):
            self.api.require_listed()  # Such a server lists a bank that it lacks as empty.
        return items, total_of(page)

    def _get(self, document_id: str) -> Content | None:
        row = self._row(document_id)
        if row is None:
            return None
        text = row.original_text
        has_text = bool(text and text.strip())
        return Content(self._with_labels(_document(row, has_text)), text if has_text else None)

    def _row(self, document_id: str) -> _Row | None:
        try:
            reply = self.api.get(f"/documents/{escape(document_id)}")
        except NotFound:
            self.require_gone(document_id)
            return None
        except Forbidden as error:
            raise DocumentError(f"the token may not read it: {error.said}") from None
        if reply.get("id") != document_id:
            raise DocumentError(_UNREACHABLE)
        try:
            return self.api.parse(_Row, reply, "a document")
        except Incomplete as error:
            raise DocumentError(str(error)) from None

    def _text_from_chunks(self, document_id: str) -> str | None:
        """Join a shadowed id's chunks. An export would give its text too, but is not read-only."""
        chunks = sorted(self._chunks(document_id, MAX_CHUNKS), key=lambda each: each.chunk_index)
        return "\n".join(chunk.chunk_text for chunk in chunks).strip() or None

    def _chunks(self, document_id: str, limit: int) -> Sequence[_Chunk]:
        try:
            page = self.api.get(f"/documents/{escape(document_id)}/chunks", limit=limit)
        except NotFound:
            self.require_gone(document_id)
            return []
        except Forbidden as error:
            raise DocumentError(f"the token may not read it: {error.said}") from None
        try:
            chunks = self.api.parse(_Chunks, page, "a document's chunks").items
        except Incomplete as error:
            raise DocumentError(str(error)) from None
        if any(chunk.document_id != document_id for chunk in chunks):
            raise DocumentError(_UNREACHABLE)
        return chunks


def _document(row: _Row, has_text: bool) -> Document:
    params = row.retain_params or {}
    scopes = params.get("observation_scopes") or row.observation_scopes
    return Document(
        id=row.id,
        tags=tuple(row.tags or ()),
        content_hash=row.content_hash or f"unhashed:{row.id}",
        has_text=has_text,
        reachable=_reachable(row.id),
        metadata=row.document_metadata or {},
        updated=parse_time(row.updated_at),
        date=parse_time(row.created_at),
        scopes=parse_scopes(scopes),
        other_tags=tuple(map(str, params.get(OVERRULED) or ())),
    )


def _reachable(document_id: str) -> bool:
    """The server's routes match no newline, and HTTP stacks refuse very long URLs."""
    is_short = len(document_id) < 5_000 or len(escape(document_id)) < 60_000
    return is_short and "\n" not in document_id


def _can_get(document_id: str) -> bool:
    return _reachable(document_id) and not document_id.endswith(SHADOWED_ENDINGS)
