"""Tags, settings and pages to a bank. Tags alone go by PATCH, which costs no new extraction."""

import uuid
from collections.abc import Callable, Iterable

from tagctl.errors import DocumentError, Forbidden, Incomplete
from tagctl.gate import Permit
from tagctl.policy.change import change_type
from tagctl.policy.document import Kind
from tagctl.stores.hindsight import settings
from tagctl.stores.hindsight.api import (
    RETRIES,
    BankApi,
    Json,
    NotFound,
    Request,
    escape,
    follows_scopes,
    is_too_old,
)
from tagctl.stores.hindsight.hazards import waits_to_be_asked
from tagctl.stores.hindsight.memory import count_observations
from tagctl.stores.hindsight.pages import as_item
from tagctl.stores.hindsight.queue import wait_for_retain
from tagctl.stores.hindsight.reader import HindsightReader
from tagctl.stores.interface import Edit, Page, Writer, read_subjects
from tagctl.targets import BankTarget
from tagctl.util.http import Transient, attempts


class _WritingApi(BankApi):
    """The only client that may change a bank. Only a writer, and so a permit, has one."""

    methods = ("GET", "PATCH", "POST", "DELETE")

    def send_once(self, method: str, path: str, body: Json | None) -> Json:
        """Send with no retry: only the caller can tell whether a lost reply had committed."""
        return self._send(method, f"{self._url}{path}", body)


class HindsightWriter(Writer):
    """Writes to one bank. There is no ETag, so each subject is read just before its request."""

    can_overwrite = True

    def __init__(self, target: BankTarget, permit: Permit) -> None:
        super().__init__(permit)
        self._api = _WritingApi(target)
        self._reader = HindsightReader(self._api)
        self._had_observations: bool | None = None

    def sets_scopes(self) -> bool:
        return follows_scopes(self._api)

    def require_store(self) -> None:
        if is_too_old(self._api):
            self._api.require_listed()

    def ask_for_rebuild(self, is_owed: bool) -> None:
        # In a bank that had no observations, it would start work that its owner has put off.
        if (is_owed or self._had_observations) and waits_to_be_asked(self._reader.config()):
            self.permit.renew()
            for attempt in attempts(RETRIES):
                with attempt:
                    self._api.send_once("POST", "/consolidate", None)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        # Hindsight deadlocks on parallel PATCHes when an observation cites several documents.
        moved = set()
        for edit in edits:
            if self._had_observations is None and edit.seen.kind == "document":
                self._had_observations = count_observations(self._api) > 0
            if edit.page and edit.page.text is not None:
                self._retain(edit, edit.page)
            elif not self._patch(edit):
                moved.add(edit.seen.id)
        return moved

    def close(self) -> None:
        self._reader.close()

    def _retain(self, edit: Edit, page: Page) -> None:
        """Store a text with its tags, and wait until the server has done so."""
        item = as_item(page.fields)
        item |= {"document_id": edit.seen.id, "content": page.text, "tags": edit.tags}
        # Queued, since extraction can outlast a request. Under one id, a retry is not run twice.
        body = {"async": True, "operation_id": str(uuid.uuid4()), "items": [item]}
        for attempt in attempts(RETRIES):
            with attempt:
                try:
                    reply = self._api.send_once("POST", "/memories", body)
                except Forbidden as error:
                    raise DocumentError(f"the token may not write it: {error.said}") from None
        if operation := reply.get("operation_id"):
            wait_for_retain(self._api, str(operation))
        if edit.unwanted:
            self._overrule_the_guard(edit, page)

    def _overrule_the_guard(self, edit: Edit, page: Page) -> None:
        """The guard adds an old page's tags and the rules', unless a PATCH says otherwise."""
        live = self._reader.read([edit.seen.id]).get(edit.seen.id)
        if live is None or edit.unwanted.isdisjoint(live.tags):
            return
        if live.content_hash == page.content_hash or self._reader.is_redacted(live, page.text):
            others = (tag for tag in live.tags if tag not in edit.unwanted)
            self.permit.renew()
            self._patch(Edit(live, tuple(dict.fromkeys([*edit.tags, *others]))))

    def _patch(self, edit: Edit) -> bool:
        """Send one edit. False if the subject moved or went away, and was left alone."""
        seen = edit.seen
        is_document = change_type(seen.kind).is_to_document
        if not seen.reachable:
            return False
        for attempt in attempts(RETRIES):
            if attempt.num > 1:
                # The failed PATCH may have committed, or another writer may have come since.
                live = read_subjects(self._reader, [seen.key]).get(seen.key)
                if live is None and edit.page:
                    return True
                if live is None or live.tags != seen.tags or live.content_hash != seen.content_hash:
                    return live is not None and edit.shows_in(live)
            with attempt:
                try:
                    reply = self._api.send_once(*_REQUESTS[seen.kind](edit))
                except NotFound as error:
                    # A retain under way deletes the document's row, and inserts another.
                    if is_document and attempt.num <= RETRIES:
                        raise Transient(str(error)) from None
                    if is_document:
                        self._reader.require_gone(seen.id)
                    return False
                except Forbidden as error:
                    raise DocumentError(f"the token may not write it: {error.said}") from None
        if is_document and reply.get("success") is not True:
            raise Incomplete("the PATCH was answered, but not by the document's own route")
        return True


def _document_request(edit: Edit) -> Request:
    if edit.page:
        return "DELETE", f"/documents/{escape(edit.seen.id)}", None
    scopes = {} if edit.scopes is None else {"observation_scopes": edit.scopes}
    return "PATCH", f"/documents/{escape(edit.seen.id)}", {"tags": edit.tags, **scopes}


_REQUESTS: dict[Kind, Callable[[Edit], Request]] = {
    "document": _document_request,
    "directive": settings.directive_tags_request,
    "mental_model": settings.model_tags_request,
    "tag_group": settings.tag_group_request,
    "config_tags": settings.config_tags_request,
    "config": settings.config_request,
    "contract_directive": settings.directive_request,
}
