"""The only place where HTTP clients are built, secrets are attached and retries are paced."""

import logging
import os
import random
import re
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from urllib.parse import urlsplit

import httpx

from tagctl import __version__
from tagctl.errors import Incomplete, InputError
from tagctl.util.connections import FAILURES, NO_CONNECTION, Connections
from tagctl.util.network import LOOPBACK_HOSTS
from tagctl.util.origins import Credentials, origin_of
from tagctl.util.threads import in_background

FIRST_WAIT_SECONDS = 0.3
LONGEST_BACKOFF_SECONDS = 20
LONGEST_WAIT_SECONDS = 120

# Each with the seconds in its unit. LiteLLM passes a provider's header on under its own name.
_WAIT_HEADERS = {
    "retry-after-ms": 0.001,
    "x-ms-retry-after-ms": 0.001,
    "retry-after": 1,
    "llm_provider-retry-after": 1,
}
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "h": 3_600, "m": 60, "s": 1}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|milli|h|m|s)")
_WAIT_IN_WORDS = re.compile(
    rf"(?i)(?:retry_?delay\W{{1,9}}|try(?: again)? (?:in|after) )((?:{_SPAN.pattern})+)"
)

# A server's words can quote a document, so no log line has them.
_log = logging.getLogger(__name__)


class Transient(Incomplete):
    """A failure that may pass if the request is repeated, after `wait` seconds if given."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Unreachable(Transient):
    """No connection was made, so the server never saw the request."""


class Client:
    """A JSON-over-HTTP client for one origin, with a deadline and a size limit on each reply.

    It follows no redirect, so its credentials cannot be led to another.
    """

    def __init__(
        self,
        url: str,
        credentials: Credentials,
        timeout: float,
        max_reply_bytes: int,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._credentials = credentials
        self._require_own_origin(url)
        variable = credentials.token_variable
        self._token = _secret(variable) if variable else ""
        self._timeout = timeout
        self._secret_headers = _secret_headers(dict(credentials.header_variables))
        sent = httpx.Headers({"User-Agent": f"tagctl/{__version__}", "Accept": "*/*"})
        # Compressing a listing can take Hindsight longer than making it.
        is_near = urlsplit(url).hostname in LOOPBACK_HOSTS
        sent["Accept-Encoding"] = "identity" if is_near else "gzip"
        if self._token:
            sent["Authorization"] = f"Bearer {self._token}"
        sent.update({**(headers or {}), **self._secret_headers})
        self._connections = Connections(url, sent, timeout, max_reply_bytes)
        proxy = self._connections.proxy
        self._route = f" through the proxy {proxy.url.host}" if proxy else ""

    def send(self, method: str, url: str, body: object = None) -> httpx.Response:
        """Send one request and return its whole reply, whatever the status."""
        self._require_own_origin(url)
        started, outcome = time.monotonic(), "no answer"
        given_up = threading.Event()
        try:
            # Each read is timed on its own, so a server that trickles would never time out.
            exchange = in_background(
                partial(self._connections.exchange, method, url, body, given_up)
            )
            response = exchange.result(self._timeout)
            outcome = f"{response.status_code}, {len(response.content):,} bytes"
            return response
        except TimeoutError:
            host = urlsplit(url).netloc
            raise Transient(f"no whole answer from {host} within {self._timeout:g} s") from None
        except (httpx.InvalidURL, UnicodeError) as error:
            raise InputError(f"the URL cannot be used: {self.quote(str(error))}") from None
        except FAILURES as error:
            raise self._connection_error(urlsplit(url).netloc, error) from error
        finally:
            given_up.set()
            _log.info("%s %s: %s, %.2f s", method, url, outcome, time.monotonic() - started)

    def quote(self, text: str) -> str:
        """Shorten a server's words for a message, and blank out any secret that they echo."""
        # The last word too, since "Basic …" may be echoed without its scheme.
        for secret in filter(None, (self._token, *self._secret_headers.values())):
            text = text.replace(secret, "[token]").replace(secret.split()[-1], "[token]")
        text = " ".join(text.encode(errors="replace").decode().split())
        return text if len(text) <= 240 else f"{text[:240]}…"

    def explain_refusal(self, said: str, secret_name: str) -> str:
        """Add the cause and the remedy to a server's refusal of its "token" or its "key"."""
        if self._token or self._secret_headers:
            return f"{said}, so the {secret_name} was refused. {self._remedy()}"
        return f"{said}, and no {secret_name} was sent. {self._remedy()}"

    def _remedy(self) -> str:
        """The sentence that says what to do when the server refuses the credentials."""
        variable = self._credentials.token_variable
        if variable is None and self._secret_headers:
            return "Check the variables in headers_env."
        if variable is None:
            return self._credentials.remedy
        verb = "Check" if self._token else "Set"
        if self._secret_headers:
            return f"{verb} {variable}, and the variables in headers_env."
        return f"{verb} {variable}."

    def _require_own_origin(self, url: str) -> None:
        own, other = self._credentials.origin, origin_of(url)
        if other != own:
            raise ValueError(f"the credentials of {own} cannot be used at {other}")

    def close(self) -> None:
        """Close the connections that were kept open for reuse."""
        self._connections.close()

    def _connection_error(self, host: str, error: Exception) -> Exception:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLCertVerificationError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return InputError(
                f"the certificate of {host} is not trusted: {cause.verify_message.rstrip('.')}. "
                "For a private CA, set SSL_CERT_FILE to a PEM file that holds its certificate."
            )
        detail = self.quote(str(error)) or type(error).__name__
        kind = Unreachable if isinstance(error, NO_CONNECTION) else Transient
        return kind(f"no answer from {host}{self._route} ({detail})")


def _secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds characters that a header cannot. Set it again.")
    return value


def _secret_headers(variables: Mapping[str, str]) -> dict[str, str]:
    headers = {name: _secret(variable) for name, variable in variables.items()}
    for name, value in headers.items():
        if not value:
            raise InputError(f"headers_env takes {name} from {variables[name]}, which is not set.")
    return headers


class Attempt:
    """One try of a block: `with attempt` swallows a failure that is to be tried again."""

    def __init__(self, num: int, is_last: bool) -> None:
        self.num = num
        self.wait: float | None = None
        """The seconds until the next try, if there is to be one."""
        self._is_last = is_last

    def __enter__(self) -> None:
        return None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if self._is_last or not isinstance(error, Transient):
            return False
        if error.wait and error.wait > LONGEST_WAIT_SECONDS:
            return False
        backoff = FIRST_WAIT_SECONDS * (2 ** min(self.num - 1, 30) + random.random())
        self.wait = error.wait or min(backoff, LONGEST_BACKOFF_SECONDS)
        return True


def attempts(retries: int) -> Iterator[Attempt]:
    """Repeat a block that raises Transient, with jittered back-off or the wait that it names.

    By hand, since a retry library's set-up for each request cost a twentieth of a sweep.
    """
    for num in range(1, retries + 2):
        yield (attempt := Attempt(num, is_last=num > retries))
        if attempt.wait is None:
            return
        time.sleep(attempt.wait)
        _log.info("retry %d of %d, after waiting %.1f s", num, retries, attempt.wait)


def requested_wait(response: httpx.Response) -> float | None:
    """Return the seconds that a server asks us to wait, in a header or in its body."""
    for name, unit in _WAIT_HEADERS.items():
        value = response.headers.get(name, "")
        with suppress(ValueError):
            return max(0.0, float(value) * unit)
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    waits = [
        sum(float(count) * _SECONDS_IN[unit] for count, unit in _SPAN.findall(found[1].lower()))
        for found in _WAIT_IN_WORDS.finditer(response.text)
    ]
    return max(waits, default=None)
