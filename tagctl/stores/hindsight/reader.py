"""Documents from a bank. An audit needs only the listing, which carries tags and hashes."""

from collections.abc import Collection, Iterator
from functools import partial

from tagctl.bank.labels import LabelGroup, parse_label_groups
from tagctl.bank.memory import Memory
from tagctl.errors import DocumentError, InputError
from tagctl.policy.document import Document, Key
from tagctl.stores.hindsight.api import (
    BankApi,
    Forbidden,
    Json,
    NotFound,
    escape,
    is_too_old,
    version_caution,
)
from tagctl.stores.hindsight.dependants import list_dependants
from tagctl.stores.hindsight.listing import PAGE_ROWS, Page, list_all, total_of
from tagctl.stores.hindsight.memory import parse_scopes, read_memory
from tagctl.stores.hindsight.queue import RetainQueue
from tagctl.stores.hindsight.settings import read_settings
from tagctl.stores.interface import Content, Queue, Reader
from tagctl.targets import BankTarget
from tagctl.util.times import parse_time

MAX_CHUNKS = 1_000
# A GET of such an id reaches another route, however it is escaped. A PATCH works.
SHADOWED_ENDINGS = ("/chunks", "/history")
_UNREACHABLE = (
    "it is listed but unreachable by its id. A proxy is probably rewriting the URL, as nginx does "
    "with a path after the host in proxy_pass: have it pass $request_uri on unchanged"
)


class HindsightReader(Reader):
    keeps_times = True

    def __init__(self, target: BankTarget) -> None:
        self.api = BankApi(target)
        self._queue = RetainQueue(self.api)

    def caution(self) -> str | None:
        return version_caution(self.api)

    def predicts_impact(self) -> bool:
        return not is_too_old(self.api)

    def confirm(self) -> None:
        self._page(0, limit=1)

    def documents(self) -> Iterator[Document]:
        rows = list_all(self._page, f"the documents in {self.api.target}")
        return (_document(row, bool(row.get("text_length", True))) for row in rows)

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

    def label_groups(self) -> list[LabelGroup]:
        return parse_label_groups(self.config().get("entity_labels"))

    def dependants(self) -> list[Document]:
        return list(list_dependants(self.api))

    def settings(self, keys: Collection[Key]) -> list[Document]:
        return list(read_settings(self.api, keys))

    def memory(self) -> Memory:
        return read_memory(self.api, self.config())

    def queue(self) -> Queue:
        return self._queue.read()

    def backlog(self) -> int:
        page = self.api.get("/memories/list", consolidation_state="pending", limit=1)
        return total_of(page) or 0

    def close(self) -> None:
        self.api.close()

    def config(self) -> Json:
        return self.api.get("/config").get("config") or {}

    def require_gone(self, document_id: str) -> None:
        """After a 404, raise unless the listing agrees that the document is not there."""
        rows = list_all(partial(self._page, q=document_id), f"the documents in {self.api.target}")
        if any(row["id"] == document_id for row in rows):
            raise DocumentError(_UNREACHABLE)

    def _page(self, offset: int, limit: int = PAGE_ROWS, **search: str) -> Page:
        # The default order is by updated_at, which every writer's PATCH or append reshuffles.
        page = self.api.get_from_bank(
            "/documents", limit=limit, offset=offset, time_field="created_at", **search
        )
        items = page.get("items")
        if not isinstance(items, list) or not all(map(_is_document, items)):
            raise InputError(f"{self.api.target} did not list documents as Hindsight does.")
        if not (items or offset or search) and is_too_old(self.api):
            self.api.require_listed()  # Such a server lists a bank that it lacks as empty.
        return items, total_of(page)

    def _get(self, document_id: str) -> Content | None:
        try:
            row = self.api.get(f"/documents/{escape(document_id)}")
        except NotFound:
            self.require_gone(document_id)
            return None
        except Forbidden as error:
            raise DocumentError(f"the token may not read it: {error.said}") from None
        if not _is_document(row) or row["id"] != document_id:
            raise DocumentError(_UNREACHABLE)
        text = row.get("original_text")
        has_text = bool(text and text.strip())
        return Content(_document(row, has_text), text if has_text else None)

    def _text_from_chunks(self, document_id: str) -> str | None:
        """Read-only, unlike an export, which is the other way to the text of a shadowed id."""
        chunks = sorted(self._chunks(document_id, MAX_CHUNKS), key=lambda each: each["chunk_index"])
        return "\n".join(chunk["chunk_text"] for chunk in chunks).strip() or None

    def _chunks(self, document_id: str, limit: int) -> list[Json]:
        try:
            page = self.api.get(f"/documents/{escape(document_id)}/chunks", limit=limit)
        except NotFound:
            self.require_gone(document_id)
            return []
        except Forbidden as error:
            raise DocumentError(f"the token may not read it: {error.said}") from None
        chunks: list[Json] = page.get("items", [])
        if any(chunk["document_id"] != document_id for chunk in chunks):
            raise DocumentError(_UNREACHABLE)
        return chunks


def _is_document(row: object) -> bool:
    # A row without its tags must not pass for an untagged one: a write would erase them.
    return (
        isinstance(row, dict)
        and isinstance(row.get("id"), str)
        and "tags" in row
        and isinstance(row["tags"], list | None)
        and all(isinstance(tag, str) for tag in row["tags"] or ())
    )


def _document(row: Json, has_text: bool) -> Document:
    return Document(
        id=row["id"],
        tags=tuple(row["tags"] or ()),
        content_hash=row.get("content_hash") or f"unhashed:{row['id']}",
        has_text=has_text,
        reachable=_reachable(row["id"]),
        metadata=row.get("document_metadata") or {},
        updated=parse_time(row.get("updated_at")),
        date=parse_time(row.get("created_at")),
        scopes=parse_scopes(
            (row.get("retain_params") or {}).get("observation_scopes")
            or row.get("observation_scopes")
        ),
    )


def _reachable(document_id: str) -> bool:
    """The server's routes match no newline, and HTTP stacks refuse very long URLs."""
    return "\n" not in document_id and len(escape(document_id)) < 60_000


def _can_get(document_id: str) -> bool:
    return _reachable(document_id) and not document_id.endswith(SHADOWED_ENDINGS)
