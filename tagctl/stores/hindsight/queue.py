"""Retains that are queued or running. Each will replace its document's tags when it lands."""

from time import monotonic, sleep

from tagctl.errors import DocumentError, Forbidden, Incomplete
from tagctl.stores.hindsight.api import BankApi, NotFound, Reply, escape
from tagctl.stores.interface import Queue

RETAIN_WAIT_SECONDS = 600
_PAGE = 100
_RETAINS = ("retain", "batch_retain", "file_convert_retain")


class _Operation(Reply):
    id: str = ""
    task_type: str | None = None
    document_id: str | None = None


class _Operations(Reply):
    operations: list[_Operation] | None = None


class _Result(Reply):
    extraction_errors_count: int | None = None


class _Outcome(Reply):
    status: str
    error_message: str | None = None
    result_metadata: _Result | None = None


def wait_for_retain(api: BankApi, operation: str) -> None:
    """Wait until a queued retain has been carried out. Raises if it fails or takes too long."""
    deadline, pause = monotonic() + RETAIN_WAIT_SECONDS, 0.05
    while True:
        outcome = api.parse(_Outcome, api.get(f"/operations/{escape(operation)}"), "an operation")
        if outcome.status not in ("pending", "processing"):
            break
        if monotonic() > deadline:
            raise Incomplete("the server has queued the page, and has not stored it yet")
        sleep(pause)
        pause = min(2.0, pause * 1.5)
    if outcome.status != "completed":
        cause = api.quote(outcome.error_message or "") or outcome.status
        raise DocumentError(f"the server could not store it: {cause}")
    if errors := outcome.result_metadata and outcome.result_metadata.extraction_errors_count:
        raise DocumentError(
            f"the server could not extract facts from {errors:,} of its chunks. Check its LLM, "
            "then reprocess the document there"
        )


class RetainQueue:
    """Reads a bank's queue, and remembers which documents each operation holds."""

    def __init__(self, api: BankApi) -> None:
        self._api = api
        self._documents: dict[str, set[str] | None] = {}

    def read(self) -> Queue:
        """The documents that are queued or being retained now."""
        try:
            # Pending first: an operation that starts between the two requests shows in the second.
            pending, processing = self._retains("pending"), self._retains("processing")
        except Forbidden:  # As for every tag-scoped token.
            return Queue(hidden=True)
        named = [self._documents_of(row) for row in (*pending, *processing)]
        return Queue(
            frozenset(id for ids in named for id in ids or ()),
            unnamed=None in named,
            running=frozenset(id for ids in named[len(pending) :] for id in ids or ()),
        )

    def _retains(self, status: str) -> list[_Operation]:
        try:
            page = self._api.get("/operations", status=status, limit=_PAGE)
        except NotFound:
            return []  # A server without the route has no queue to show.
        rows = self._api.parse(_Operations, page, "a list of operations").operations or []
        if len(rows) >= _PAGE:  # Often consolidations that our own writes queued.
            rows = [
                self._api.parse(_Operation, row, "an operation")
                for kind in _RETAINS
                for row in self._api.list_route(
                    "/operations", "operations", status=status, type=kind, limit=_PAGE
                )
            ]
        return [row for row in rows if row.task_type in _RETAINS]

    def _documents_of(self, row: _Operation) -> set[str] | None:
        """An operation's documents, if the server will say. Its row names only a single one."""
        if row.document_id:
            return {row.document_id}
        if row.id not in self._documents:
            self._documents[row.id] = self._from_payload(row.id)
        return self._documents[row.id]

    def _from_payload(self, operation: str) -> set[str] | None:
        try:
            detail = self._api.get(f"/operations/{operation}", include_payload="true")
        except Incomplete:
            return None
        # A parent's children are listed beside it, and one that is over has nothing left to land.
        if detail.get("child_operations") or detail.get("status") in ("completed", "failed"):
            return set()
        payload = detail.get("task_payload") or {}
        items = payload.get("contents", [payload] if "document_id" in payload else None)
        return None if items is None else {i["document_id"] for i in items if i.get("document_id")}
