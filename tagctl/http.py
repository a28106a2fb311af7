"""The only place where HTTP clients are built, secrets are attached and retries are paced."""

import logging
import os
import ssl
import time
from collections.abc import Iterable
from email.utils import parsedate_to_datetime
from functools import cache
from urllib.parse import urlsplit

import httpx
import stamina

from tagctl import __version__
from tagctl.errors import Incomplete, InputError
from tagctl.targets import LOOPBACK_HOSTS

FIRST_WAIT_SECONDS = 0.3
LONGEST_WAIT_SECONDS = 120

# tagctl reports failures in its own words, so stamina's log must not fall through to stderr.
logging.getLogger("stamina").addHandler(logging.NullHandler())


class Transient(Incomplete):
    """A failure that the same request may not meet again."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Client:
    """JSON over HTTP with an optional bearer token, read from the named variable."""

    def __init__(self, url: str, token_variable: str | None, timeout: float) -> None:
        self._token_variable = token_variable
        self._token = os.environ.get(token_variable, "").strip() if token_variable else ""
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError(
                f"{token_variable} holds characters that a token cannot. Set it again."
            )
        headers = {"User-Agent": f"tagctl/{__version__}"}
        is_local = urlsplit(url).hostname in LOOPBACK_HOSTS
        if is_local:  # Compressing a listing can take Hindsight longer than making it.
            headers["Accept-Encoding"] = "identity"
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        self._client = httpx.Client(
            headers=headers,
            verify=_certificates(urlsplit(url).scheme),
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            limits=httpx.Limits(max_connections=None),
            # A proxy would look for "localhost" on its own machine.
            trust_env=not is_local,
        )

    def send(self, method: str, url: str, body: object = None) -> httpx.Response:
        try:
            return self._client.request(method, url, json=body)
        except httpx.InvalidURL as error:
            raise InputError(f"the URL cannot be used: {self.quote(str(error))}") from None
        except httpx.HTTPError as error:
            cause = self.quote(str(error)) or type(error).__name__
            raise Transient(f"no answer from {urlsplit(url).netloc} ({cause})") from error

    def quote(self, text: str) -> str:
        """A server's words, short and fit for a log: some servers echo the token."""
        if self._token:
            text = text.replace(self._token, "[token]")
        text = " ".join(text.encode(errors="replace").decode().split())
        return text if len(text) <= 240 else f"{text[:240]}…"

    @property
    def token_remedy(self) -> str:
        if self._token_variable is None:
            return "No token is sent to a server that only a plan names: add it to tagctl.toml."
        return f"{'Check' if self._token else 'Set'} {self._token_variable}."

    def close(self) -> None:
        self._client.close()


@cache
def _certificates(scheme: str) -> ssl.SSLContext:
    """Loading them is slow, so plain HTTP gets a context that trusts nothing."""
    return (
        httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )


def attempts(retries: int) -> Iterable[stamina.Attempt]:
    """Repeat a block that raises Transient, with jittered back-off or the wait that it names."""
    return stamina.retry_context(
        on=_backoff,
        attempts=retries + 1,
        timeout=None,
        wait_initial=FIRST_WAIT_SECONDS,
        wait_jitter=FIRST_WAIT_SECONDS,
        wait_max=20,
    )


def _backoff(error: BaseException) -> bool | float:
    if not isinstance(error, Transient):
        return False
    if not error.wait:
        return True
    return error.wait if error.wait <= LONGEST_WAIT_SECONDS else False


def requested_wait(response: httpx.Response) -> float | None:
    """The seconds that Retry-After asks for. LiteLLM passes the header on under its own name."""
    value = response.headers.get("retry-after") or response.headers.get("llm_provider-retry-after")
    if not value:
        return None
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except ValueError:
            return None
