"""A model's server, shared by a run's threads: its pace, its health and what its errors mean."""

import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import httpx

from tagctl.classify.completion import error_in, tokens_used
from tagctl.classify.dialect import names_a_field
from tagctl.classify.meter import Meter, estimate_prompt, estimate_tokens
from tagctl.classify.prompt import Messages
from tagctl.classify.reply import BadBatch
from tagctl.config import ClassifierSettings
from tagctl.errors import Incomplete, InputError, TagctlError
from tagctl.http import LONGEST_WAIT_SECONDS, Client, Transient, attempts, requested_wait

# Enough to halve a batch of ten down to single documents when several of them break the server.
MAX_FAILURES_IN_A_ROW = 8

_BAD_KEY = re.compile(r"(?i)api.?key.{0,12}(not valid|invalid)|(invalid|incorrect).{0,3}api.?key")
_NO_MODEL = re.compile(r"(?i)model_not_found|not a valid model|invalid model")
_NO_CREDIT = re.compile(r"(?i)insufficient_quota")
_MODERATED = re.compile(r"(?i)moderation|flagged")


class Busy(Transient):
    """The server as a whole is away or overloaded, so a smaller batch would not help."""


class Rejected(BadBatch):
    """The server would not take the request as it was put."""


class Endpoint(ABC):
    def __init__(self, settings: ClassifierSettings, url: str, token_variable: str) -> None:
        self._settings = settings
        self._url = url
        self._client = Client(url, token_variable, settings.timeout_seconds)
        self.meter = Meter(settings)
        self._lock = threading.Lock()
        self._quiet_until = 0.0
        self._failures_in_a_row = 0

    def complete(self, messages: Messages, schema: dict[str, Any]) -> str:
        """The reply's text. Raises BadBatch or Transient for this request, or else for the run."""
        try:
            for attempt in attempts(self._settings.retries):
                with attempt:
                    content = self._exchange(messages, schema)
        except Transient as error:
            self._count_failure(error)
            raise
        return content

    def close(self) -> None:
        self._client.close()

    def notes(self) -> list[str]:
        return []

    @abstractmethod
    def _exchange(self, messages: Messages, schema: dict[str, Any]) -> str:
        """One try, in this server's own form."""

    def _post(self, messages: Messages, request: Callable[[int], dict[str, Any]]) -> Any:
        """`request` is given the most reply tokens that the budget allows."""
        while (pause := self._quiet_until - time.monotonic()) > 0:
            time.sleep(pause)
        with self.meter.call(messages) as ticket:
            try:
                response = self._client.send("POST", self._url, request(ticket.reply_tokens))
            except Transient as error:
                # A call that was lost on the way may still be billed, so its ticket stands.
                if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                    ticket.prompt_tokens = ticket.reply_tokens = 0
                    raise Busy(str(error)) from None
                raise
            try:
                body = response.json()
            except (ValueError, RecursionError):
                body = None
            guess = (
                estimate_prompt(messages),
                min(ticket.reply_tokens, estimate_tokens(response.text)),
            )
            spent = tokens_used(body) or (guess if response.is_success else (0, 0))
            ticket.prompt_tokens, ticket.reply_tokens = spent
        if not response.is_success or error_in(body):
            raise self._failure(response, error_in(body) or response.text)
        self._failures_in_a_row = 0
        return body

    def _failure(self, response: httpx.Response, error: Any) -> Exception:
        details = error if isinstance(error, dict) else {"message": error}
        named = (details.get(key) for key in ("message", "param", "code", "type"))
        complaint = " ".join(str(part) for part in named if part)
        status = response.status_code
        if response.is_success and str(details.get("code")).isdecimal():
            status = int(details["code"])
        words = self._client.quote(str(details.get("message") or complaint))
        said = f"{self._url} answered {status} ({words})"
        if fatal := self._fatal(status, complaint, said):
            return fatal
        if status in (400, 422) or (status in (404, 500, 501) and names_a_field(complaint)):
            return Rejected(complaint)
        if status in (408, 409, 429) or status >= 500:
            wait = self._hold_back(requested_wait(response), said)
            overloaded = response.status_code in (429, 503, 529)
            return Busy(said, wait) if overloaded else Transient(said, wait)
        return BadBatch(said)

    def _fatal(self, status: int, complaint: str, said: str) -> TagctlError | None:
        forbidden = status == 403 and not _MODERATED.search(complaint)
        if status == 401 or forbidden or _BAD_KEY.search(complaint):
            return InputError(f"{said}, so the key was refused. {self._client.token_remedy}")
        if status == 402 or _NO_CREDIT.search(complaint):
            return Incomplete(f"{said}. Add credit, then run again.")
        no_route = status in (404, 405) and not names_a_field(complaint)
        if no_route or 300 <= status < 400 or _NO_MODEL.search(complaint):
            return InputError(f"{said}. Check --model, and --base-url, which often ends in /v1.")
        return None

    def _hold_back(self, wait: float | None, said: str) -> float | None:
        """Make every thread honour Retry-After, not only the one that was told."""
        if wait is not None and wait > LONGEST_WAIT_SECONDS:
            raise Incomplete(f"{said}, and asks for a wait of {wait:,.0f} s. Run again after that.")
        with self._lock:
            self._quiet_until = max(self._quiet_until, time.monotonic() + (wait or 0))
        return wait

    def _count_failure(self, error: Transient) -> None:
        with self._lock:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise Incomplete(
                    f"stopped after {MAX_FAILURES_IN_A_ROW} failed model calls in a row: {error}. "
                    "Check the server, then run again."
                ) from None
