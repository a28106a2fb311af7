"""A model's server, shared by a run's threads: its pace, its budget, its dialect and its health."""

import logging
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from tagctl.classify.llm.completion import error_in, tokens_used
from tagctl.classify.llm.dialect import Dialect
from tagctl.classify.llm.meter import Meter, Ticket, Tokens, estimate_prompt, estimate_tokens
from tagctl.classify.llm.pace import Pace
from tagctl.classify.llm.prompt import Question
from tagctl.classify.llm.refusals import Busy, RateLimited, Rejected, failure_in
from tagctl.classify.llm.reply import BadBatch
from tagctl.config import ClassifierSettings
from tagctl.errors import Halted, Incomplete, InputError, TagctlError
from tagctl.util.files import MEGABYTE
from tagctl.util.http import Client, ReplyTooLarge, Transient, attempts

MAX_REPLY_BYTES = 8 * MEGABYTE
# Enough to halve a batch of ten down to single documents when several of them break the server.
MAX_FAILURES_IN_A_ROW = 8
REFUSALS_BEFORE_A_PROBE = 3
# A batch may be more than the limit allows in a minute, and then no wait helps.
WAITS_BEFORE_HALVING = 4

_log = logging.getLogger(__name__)


class Endpoint(ABC):
    """One server. A subclass gives the form of its requests and replies."""

    def __init__(self, settings: ClassifierSettings, url: str, client: Client) -> None:
        self.meter = Meter(settings)
        self._settings = settings
        self._url = url
        self._client = client
        self._pace = Pace(settings.requests_per_minute)
        self._dialect = Dialect()
        self._proven = False
        """Whether the server has answered in that dialect."""
        self._stopped: TagctlError | None = None
        self._failures_in_a_row = self._refusals_in_a_row = 0
        self._escapable: set[str] = set()
        """The complaints that a probe has shown to be about some document."""
        self._looking_into_a_refusal = threading.Lock()

    def complete(self, question: Question, probe: Question) -> str:
        """The reply's text. Raises BadBatch or Transient for this request, or else for the run.

        `probe` asks the same of a harmless text, to learn whether a refusal is of the documents.
        """
        try:
            for attempt in attempts(self._settings.retries):
                with attempt:
                    content = self._try(question, probe)
        except Transient as error:
            self._count_failure(error)
            raise
        return content

    def notes(self) -> list[str]:
        notes = []
        if concessions := ", ".join(self._dialect.concessions()):
            notes.append(f"The server refused a field, so requests used {concessions}.")
        if self._pace.slowdowns:
            notes.append(
                "The server limited the rate of calls, so they were slowed. "
                "--requests-per-minute sets a rate from the start."
            )
        return notes

    def close(self) -> None:
        self._client.close()

    @abstractmethod
    def _exchange(self, question: Question, dialect: Dialect) -> str:
        """One try, in this server's own form."""

    def _another_dialect(
        self, refused: Dialect, question: Question, complaint: str
    ) -> Dialect | None:
        """The form to try next, or None when the request's form is not to blame."""
        return None

    def _failure(self, response: httpx.Response, body: Any) -> Exception | None:
        """What is wrong with a reply, if it holds no answer."""
        if response.is_success and not error_in(body):
            return None
        return failure_in(
            response, error_in(body) or body or response.text, self._url, self._client
        )

    def _try(self, question: Question, probe: Question) -> str:
        # One thread looks into a refusal while the others wait, or each would spend calls on it.
        with self._looking_into_a_refusal:
            dialect = self._dialect
        try:
            content = self._exchange(question, dialect)
        except Rejected as rejection:
            with self._looking_into_a_refusal:
                return self._after_refusal(question, probe, dialect, rejection)
        self._proven = True
        return content

    def _after_refusal(
        self, question: Question, probe: Question, refused: Dialect, rejection: Rejected
    ) -> str:
        """A dialect is kept only once it has worked, so one odd document cannot lower it."""
        dialect: Dialect | None = self._dialect
        if rejection.diagnosis:
            dialect = None
        elif dialect == refused:  # Otherwise another thread has found a better one meanwhile.
            dialect = self._another_dialect(refused, question, rejection.complaint)
        while dialect is not None:
            _log.info("refused: trying again with %s", ", ".join(dialect.concessions()))
            try:
                content = self._exchange(question, dialect)
            except Rejected as again:
                refused, rejection = dialect, again
                dialect = self._another_dialect(refused, question, rejection.complaint)
            else:
                self._dialect, self._proven = dialect, True
                return content
        self._stop_if_nothing_escapes(probe, refused, rejection)
        raise rejection

    def _stop_if_nothing_escapes(
        self, probe: Question, dialect: Dialect, rejection: Rejected
    ) -> None:
        kind = re.sub(r"\w*\d\w*", "", rejection.complaint)  # Without its counts and request ids.
        is_due = rejection.diagnosis or self._refusals_in_a_row >= REFUSALS_BEFORE_A_PROBE
        if not is_due or kind in self._escapable:
            return
        _log.info(
            "refused %d times in a row: asking about a harmless text", self._refusals_in_a_row
        )
        with suppress(BadBatch, Transient):  # A poor answer, or none, is not a refusal.
            try:
                self._exchange(probe, dialect.for_a_probe())
            except Rejected as again:
                self._stopped = again.diagnosis or Halted(
                    f"{again}, even for a harmless text, so no document is at fault. "
                    "Check the key, the model's name and the account, then run again."
                )
                raise self._stopped from None
            self._escapable.add(kind)

    def _post(self, question: Question, request: Callable[[int], dict[str, Any]]) -> Any:
        """The body of an answer. `request` is given the reply limit that the budget allows."""
        try:
            body = self._post_in_turn(question, request)
        except Rejected:
            self._refusals_in_a_row += 1
            raise
        except (Halted, InputError) as error:
            self._stopped = error
            raise
        self._failures_in_a_row = self._refusals_in_a_row = 0
        self._pace.speed_up()
        return body

    def _post_in_turn(self, question: Question, request: Callable[[int], dict[str, Any]]) -> Any:
        named_waits = 0
        while True:
            with self.meter.call(question.messages) as ticket:
                mark = self._pace.wait_for_turn(lambda: self._may_call(question))
                response, body = self._send(question, request(ticket.allowance), ticket)
            match self._failure(response, body):
                case None:
                    return body
                case RateLimited(wait=wait) as limit:
                    self._pace.slow_down(mark, wait, str(limit))
                    named_waits += bool(wait)
                    if named_waits >= WAITS_BEFORE_HALVING and question.documents > 1:
                        raise BadBatch(str(limit))
                case Busy(wait=float(wait)) as busy:
                    self._pace.slow_down(mark, wait, str(busy))
                    raise Busy(str(busy))  # The pace does the waiting, for every thread.
                case Exception() as failure:
                    raise failure

    def _may_call(self, question: Question) -> bool:
        if self._stopped:
            raise self._stopped
        return question.is_wanted()

    def _send(
        self, question: Question, request: dict[str, Any], ticket: Ticket
    ) -> tuple[httpx.Response, Any]:
        # A call that is lost on the way may still be billed, so it counts at its worst.
        ticket.spent = ticket.worst
        try:
            response = self._client.send("POST", self._url, request)
        except ReplyTooLarge as error:
            raise Rejected(str(error), str(error)) from None
        except Transient as error:
            if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                ticket.spent = Tokens()
                raise Busy(str(error)) from None
            raise
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        guess = Tokens()
        if response.is_success and not error_in(body):
            reply = min(ticket.allowance, estimate_tokens(response.text))
            guess = Tokens(estimate_prompt(question.messages), reply)
        ticket.spent = tokens_used(body, guess.prompt) or guess
        return response, body

    def _count_failure(self, error: Transient) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise Incomplete(
                f"stopped after {MAX_FAILURES_IN_A_ROW} failed model calls in a row: {error}. "
                "Check the server, then run again."
            ) from None
