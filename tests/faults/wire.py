"""What passes between one run and its servers: the faults put in, and the record of the rest."""

import json
import threading
from collections import Counter
from contextlib import contextmanager

from tests.faults.faults import KINDS
from tests.support.loopback import DROP, Reply, Request
from tests.support.scripted_model import completion, documents_in

_REFUSALS = {
    "dropped-request": DROP,
    "429": Reply({"detail": "Too many requests"}, 429, {"Retry-After": "0.01"}),
    "500": Reply({"detail": "Internal Server Error"}, 500),
    "deadlock": Reply({"detail": "deadlock detected\nDETAIL: Process 7 waits for ShareLock"}, 500),
}
_LOST_REPLIES = {
    "dropped-reply": DROP,
    "commit-then-500": _REFUSALS["500"],
    "commit-then-timeout": DROP,
}


class _OurOwn(Request):
    """The campaign's request, which is neither counted nor struck."""


class Wire:
    def __init__(self, fault):
        self.fired = False
        self.answered = []
        """The texts of each model call whose answer was sent."""
        self.committed = 0
        """The writes that the bank took."""
        self._fault = fault
        self._counts = Counter()
        self._doomed = {}
        self._operations = set()
        self._lock = threading.Lock()
        self._over = threading.Event()

    @contextmanager
    def between(self, server, model):
        self._server, untouched = server, server.intercept
        server.intercept, model.bend = self._to_bank, self._to_model
        try:
            # A killed run can leave a write on its way, which must be counted before anyone looks.
            with server.served_out():
                try:
                    yield self
                finally:
                    self._over.set()
        finally:
            server.intercept = untouched
            server.requests.clear()
            model.requests.clear()

    def _strikes(self, request):
        """The kind of fault that this request meets, if any."""
        fault, seam = self._fault, f"before-{request.method}"
        with self._lock:
            self._counts[seam] += 1
            if fault and fault.seam == seam and 0 <= self._counts[seam] - fault.count < fault.size:
                self.fired |= fault.kind in _REFUSALS | _LOST_REPLIES
                return fault.kind
        return None

    def _to_model(self, request, good):
        if failure := (_REFUSALS | _LOST_REPLIES).get(self._strikes(request)):
            return failure
        self.answered.append([document["text"] for document in documents_in(request)])
        return completion(good)

    def _to_bank(self, request, proceed):
        if isinstance(request, _OurOwn):
            return proceed()
        if request.method in ("PATCH", "POST") and request.body is None:
            return DROP  # The run was killed between the head and the body.
        return self._exchange(request, proceed, self._strikes(request))

    def _exchange(self, request, proceed, kind):
        if kind in _REFUSALS:
            return _REFUSALS[kind]
        if kind and KINDS[kind].tampers and "/documents/" in request.path:
            self._doom(request, kind)
        reply = proceed()
        if request.method != "GET" and reply.status < 300:
            # The server takes a retain that is sent again under its id only once.
            operation = (request.body or {}).get("operation_id") or object()
            with self._lock:
                self.committed += operation not in self._operations
                self._operations.add(operation)
        if request.method == "GET" and request.path in self._doomed:
            # The read-back has its answer already, so only a later look can notice.
            self._behind_its_back(request, "PATCH", {"tags": self._doomed.pop(request.path)})
            self.fired = True
        if kind == "commit-then-timeout":
            self._over.wait()
        return _LOST_REPLIES.get(kind, reply)

    def _doom(self, request, kind):
        before, after = self._behind_its_back(request, "GET")["tags"], request.body["tags"]
        if kind == "write-undone-late":
            self._doomed[request.path] = before
        elif added := sorted(set(after) - set(before)):
            self._doomed[request.path] = [tag for tag in after if tag != added[0]]

    def _behind_its_back(self, request, method, body=None):
        reply = self._server.answer(_OurOwn(method, request.path, {}, request.headers, body))
        return json.loads(reply.body) if isinstance(reply.body, str) else reply.body
