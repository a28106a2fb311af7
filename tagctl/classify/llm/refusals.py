"""What a model's server means when it does not answer: whose fault it is, and what may help."""

import re
from contextlib import suppress
from typing import Any

import httpx
import orjson

from tagctl.classify.llm.dialect import names_a_field
from tagctl.classify.llm.reply import BadBatch
from tagctl.errors import Halted, InputError, TagctlError
from tagctl.util.http import Client, Transient, requested_wait

# Known words only save a few calls and choose the remedy. Any refusal is put to the test.
_BAD_KEY = re.compile(
    r"(?i)api.?key.{0,12}(not valid|invalid)|(invalid|incorrect|pass a valid).{0,3}api.?key"
)
_NO_MODEL = re.compile(r"(?i)model.not.(found|exist)|not a valid model|invalid model")
_NO_CREDIT = re.compile(r"(?i)insufficient.(quota|balance)|credit balance is too low")
_RATE_LIMIT = re.compile(r"(?i)rate.?limit|too many requests")
_TOO_LARGE = re.compile(r"(?i)request too large")


class Busy(Transient):
    """The server as a whole is away or overloaded, so a smaller batch would not help."""


class RateLimited(Busy):
    """The server wants fewer calls. That is no failure, of the call or of its documents."""


class Rejected(BadBatch):
    """The server would not take the request: for its form, its documents, or the account."""

    def __init__(self, message: str, complaint: str, diagnosis: TagctlError | None = None) -> None:
        super().__init__(message)
        self.complaint = complaint
        """The server's own words, whole and not fit to print."""
        self.diagnosis = diagnosis
        """What the words seem to mean. They may only echo a document, so a probe must agree."""


def failure_in(response: httpx.Response, error: Any, url: str, client: Client) -> Exception:
    """Return the error to raise for a reply with no answer. `error` is what its body reports."""
    details = error if isinstance(error, dict) else {"message": error}
    words = ": ".join(
        str(part) for part in (details.get("message"), _provider_message(details)) if part
    )
    codes = (details.get(key) for key in ("param", "code", "type"))
    complaint = " ".join(str(part) for part in (words, *codes) if part) or str(error)
    status = response.status_code
    if response.is_success and re.fullmatch(r"[45][0-9][0-9]", str(details.get("code"))):
        status = int(details["code"])
    message = f"{url} answered {status} ({client.quote(words or complaint)})"
    diagnosis = _diagnosis(status, complaint, message, client)
    if diagnosis and status in (200, 400, 403, 422):
        # A document can cause these too, so the diagnosis waits for a probe to confirm it.
        return Rejected(message, complaint, diagnosis)
    if diagnosis:
        return diagnosis
    wait = requested_wait(response)
    words_say_rate_limit = _RATE_LIMIT.search(complaint) and (wait is not None or status >= 500)
    if (status == 429 or words_say_rate_limit) and not _TOO_LARGE.search(complaint):
        return RateLimited(message, wait)
    if response.status_code in (503, 529):
        return Busy(message, wait)
    if status in (408, 409) or (status >= 500 and not names_a_field(complaint)):
        return Transient(message, wait)
    return Rejected(message, complaint)


def _diagnosis(status: int, complaint: str, message: str, client: Client) -> TagctlError | None:
    """Return the error that stops the whole run, if the status or the words call for one."""
    is_limit = _RATE_LIMIT.search(complaint)
    if status == 401 or (status == 403 and not is_limit) or _BAD_KEY.search(complaint):
        return InputError(client.explain_refusal(message, "key"))
    if status == 402 or _NO_CREDIT.search(complaint):
        return Halted(f"{message}. Add credit, then run again.")
    if status == 407:
        return InputError(f"{message}: the proxy wants a login. Put it in the URL in HTTP_PROXY.")
    no_route = status in (404, 405) and not names_a_field(complaint)
    if no_route or 300 <= status < 400 or _NO_MODEL.search(complaint):
        return InputError(f"{message}. Check --model, and --base-url, which often ends in /v1.")
    return None


def _provider_message(details: dict[str, Any]) -> Any:
    """Return the provider's own error from inside a router's, which says little.

    OpenRouter has it in `metadata.raw`.
    """
    metadata = details.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    with suppress(orjson.JSONDecodeError):
        parsed = orjson.loads(raw) if isinstance(raw, str) else raw
        match parsed:
            case {"error": {"message": message}} | {"message": message}:
                return message
    return raw
