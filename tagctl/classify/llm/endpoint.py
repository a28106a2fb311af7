"""Calls to a model's server, with the retries, budget and pace that a run's threads share.

A question passes through these methods, from the outside in:

    complete            retries a passing failure
    _ask                tries other forms of the request if the server refuses this one
    _exchange           in a subclass: builds the request
    _post               keeps count of refusals, and of any error that stops the run
    _post_when_allowed  waits for the budget and the pace, and waits out a rate limit
    _send               makes one HTTP call, and records what it cost
"""

import logging
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import httpx

from tagctl.classify.llm.completion import error_in, tokens_used
from tagctl.classify.llm.dialect import Dialect
from tagctl.classify.llm.meter import Meter, Reservation, Tokens, estimate_prompt, estimate_tokens
from tagctl.classify.llm.pace import Pace
from tagctl.classify.llm.prompt import Question
from tagctl.classify.llm.refusals import Busy, RateLimited, Rejected, failure_in
from tagctl.classify.llm.reply import BadBatch
from tagctl.classify.llm.stream import body_of
from tagctl.config import ClassifierSettings
from tagctl.errors import Halted, Incomplete, InputError, TagctlError
from tagctl.util.connections import ReplyTooLarge
from tagctl.util.files import MEGABYTE
from tagctl.util.http import Client, Transient, Unreachable, attempts

MAX_REPLY_BYTES = 8 * MEGABYTE
# Enough to halve a batch of ten down to single documents when several of them break the server.
MAX_FAILURES_IN_A_ROW = 8
REFUSALS_BEFORE_A_PROBE = 3
# A batch may be more than the limit allows in a minute, and then no wait helps.
WAITS_BEFORE_HALVING = 4

BuildRequest = Callable[[int], dict[str, Any]]
"""Makes a request's body, given the most reply tokens that the budget allows."""

_log = logging.getLogger(__name__)


class Endpoint(ABC):
    """One model server. A subclass gives the form of its requests and replies."""

    _remedy = "Check the key, the model's name and the account"

    def __init__(self, settings: ClassifierSettings, url: str, client: Client) -> None:
        self.meter = Meter(settings)
        self._settings = settings
        self._url = url
        self._client = client
        self._pace = Pace(settings.requests_per_minute)
        self._dialect = Dialect()
        self._dialect_has_worked = False
        self._fatal_error: TagctlError | None = None
        """Once set, every thread raises it in place of making a call."""
        self._failures_in_a_row = 0
        self._refusals_in_a_row = 0
        self._document_complaints: set[str] = set()
        """The complaints that a probe has shown to be about some document."""
        self._refusal_lock = threading.Lock()
        self._too_large: int | None = None
        """A batch size that no wait has helped. Until an answer comes, such batches are halved."""

    def complete(self, question: Question, probe: Question) -> str:
        """Ask the model a question, and return the text of its reply.

        Raises BadBatch or Transient if only this question failed, and TagctlError if the run must
        stop. `probe` is the same question about a harmless text, which shows whether a refusal is
        the documents' fault.
        """
        try:
            for attempt in attempts(self._settings.retries):
                with attempt:
                    body = self._ask(question, probe)
        except Transient as error:
            self._count_failure(error)
            raise
        return self._content(body)

    def notes(self) -> list[str]:
        """Tell the operator how requests had to be changed or slowed to suit the server."""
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
        """Close the connections to the server."""
        self._client.close()

    @abstractmethod
    def _exchange(self, question: Question, dialect: Dialect) -> Any:
        """Send the question in this dialect, and return the body of the reply."""

    @abstractmethod
    def _content(self, body: Any) -> str:
        """Return the text of a reply. Raises BadBatch if it has none that can be used."""

    def _next_dialect(self, refused: Dialect, question: Question, complaint: str) -> Dialect | None:
        """Return the dialect to try after a refusal, or None if no other would help."""
        return None

    def _failure(self, response: httpx.Response, body: Any) -> Exception | None:
        """Return the error that a reply amounts to, or None if it holds an answer."""
        if response.is_success and not error_in(body):
            return None
        return failure_in(
            response, error_in(body) or body or response.text, self._url, self._client
        )

    def _ask(self, question: Question, probe: Question) -> Any:
        """Ask in the current dialect, and in others if the server refuses that one."""
        # One thread looks into a refusal while the others wait, or each would spend calls on it.
        with self._refusal_lock:
            dialect = self._dialect
        try:
            body = self._exchange(question, dialect)
        except Rejected as rejection:
            with self._refusal_lock:
                return self._ask_in_other_dialects(question, probe, dialect, rejection)
        self._dialect_has_worked = True
        return body

    def _ask_in_other_dialects(
        self, question: Question, probe: Question, refused: Dialect, rejection: Rejected
    ) -> Any:
        """Try dialects until one is answered. If none is, raise the last refusal.

        A dialect is kept only once the server takes it, so one odd document cannot lower it.
        """
        if rejection.diagnosis:
            dialect = None  # The key, the model or the account seems at fault, not the form.
        elif self._dialect != refused:
            dialect = self._dialect  # Another thread has found a better one meanwhile.
        else:
            dialect = self._next_dialect(refused, question, rejection.complaint)
        while dialect is not None:
            _log.info("refused: trying again with %s", ", ".join(dialect.concessions()))
            try:
                body = self._exchange(question, dialect)
            except Rejected as next_rejection:
                refused, rejection = dialect, next_rejection
                dialect = self._next_dialect(refused, question, rejection.complaint)
            else:
                self._dialect = dialect
                self._dialect_has_worked = True
                return body
        if rejection.diagnosis or self._refusals_in_a_row >= REFUSALS_BEFORE_A_PROBE:
            self._stop_if_probe_is_refused(probe, refused, rejection)
        raise rejection

    def _stop_if_probe_is_refused(
        self, probe: Question, dialect: Dialect, rejection: Rejected
    ) -> None:
        """Ask about a harmless text, and stop the run if the server refuses that as well."""
        # Without its counts and request ids, so that the same complaint is probed only once.
        complaint = re.sub(r"\w*\d\w*", "", rejection.complaint)
        if complaint in self._document_complaints:
            return
        _log.info(
            "refused %d times in a row: asking about a harmless text", self._refusals_in_a_row
        )
        try:
            self._exchange(probe, dialect.for_a_probe())
        except Rejected as probe_rejection:
            self._fatal_error = probe_rejection.diagnosis or Halted(
                f"{probe_rejection}, even for a harmless text, so no document is at fault. "
                f"{self._remedy}, then run again."
            )
            raise self._fatal_error from None
        except (BadBatch, Transient):
            return  # A call that fails is not a refusal.
        self._document_complaints.add(complaint)

    def _post(self, question: Question, build_request: BuildRequest) -> Any:
        """Post a request and return the answer's body, keeping track of the server's health."""
        try:
            body = self._post_when_allowed(question, build_request)
        except Rejected:
            self._refusals_in_a_row += 1
            raise
        except (Halted, InputError) as error:
            self._fatal_error = error
            raise
        self._failures_in_a_row = 0
        self._refusals_in_a_row = 0
        self._too_large = None
        self._pace.speed_up()
        return body

    def _post_when_allowed(self, question: Question, build_request: BuildRequest) -> Any:
        """Post once the budget and the pace allow it, and again after each rate limit."""
        requested_waits = 0
        while True:
            with self.meter.reserve(question.messages) as reservation:
                slowdowns_seen = self._pace.wait_for_turn(lambda: self._may_call(question))
                request = build_request(reservation.reply_limit)
                response, body = self._send(question, request, reservation)
            failure = self._failure(response, body)
            if failure is None:
                return body
            if isinstance(failure, RateLimited):
                self._pace.slow_down(slowdowns_seen, failure.wait, str(failure))
                if failure.wait:
                    requested_waits += 1
                waits = max(requested_waits, self._pace.refusals_in_a_row if failure.wait else 0)
                if waits >= WAITS_BEFORE_HALVING and question.documents > 1:
                    self._too_large = question.documents
                    raise BadBatch(str(failure))
            elif isinstance(failure, Busy) and failure.wait is not None:
                self._pace.slow_down(slowdowns_seen, failure.wait, str(failure))
                raise Busy(str(failure))  # With no wait: the pace does that, for every thread.
            else:
                raise failure

    def _may_call(self, question: Question) -> bool:
        """Return whether the answer is still wanted. Raises if the run has been stopped."""
        if self._fatal_error:
            raise self._fatal_error
        if self._too_large and question.documents >= self._too_large:
            raise BadBatch("a batch of this size is over the rate limit")
        return question.is_wanted()

    def _send(
        self, question: Question, request: dict[str, Any], reservation: Reservation
    ) -> tuple[httpx.Response, Any]:
        """Make one HTTP call and record its cost. The body is None if it is not JSON."""
        # A call that is lost on the way may still be billed, so it counts at its worst.
        reservation.spent = reservation.worst_case
        try:
            response = self._client.send("POST", self._url, request)
        except ReplyTooLarge as error:
            raise Rejected(str(error), str(error)) from None
        except Unreachable as error:
            reservation.spent = Tokens()
            raise Busy(str(error)) from None
        body = body_of(response.text)
        estimate = Tokens()
        if response.is_success and not error_in(body):
            reply_tokens = min(reservation.reply_limit, estimate_tokens(response.text))
            estimate = Tokens(estimate_prompt(question.messages), reply_tokens)
        reservation.spent = tokens_used(body, estimate.prompt) or estimate
        return response, body

    def _count_failure(self, error: Transient) -> None:
        """Count a question that failed every retry, and stop the run after too many in a row."""
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise Incomplete(
                f"stopped after {MAX_FAILURES_IN_A_ROW} failed model calls in a row: {error}. "
                "Check the server, then run again."
            ) from None
