"""One exchange with a server, whose reply may not pass a size limit."""

import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
import socksio

from tagctl.errors import Incomplete
from tagctl.util.files import MEGABYTE
from tagctl.util.network import certificates_for, proxy_for

FAILURES = (httpx.HTTPError, socksio.SOCKSError, zlib.error)
"""What an exchange raises when no whole reply came."""
NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout)
"""Those of them that come before anything is sent."""
_PACKINGS = ("gzip", "x-gzip", "deflate")
# zlib then takes either a gzip header or its own.
_ANY_HEADER = zlib.MAX_WBITS | 32


class ReplyTooLarge(Incomplete):
    """The reply went past the size limit, and the rest of it was not read."""


class Connections:
    """Sends JSON to one server, from any number of threads at once."""

    def __init__(
        self, url: str, headers: httpx.Headers, timeout: float, max_reply_bytes: int
    ) -> None:
        self.proxy = proxy_for(url)
        self._max_reply_bytes = max_reply_bytes
        self._lock = threading.Lock()
        self._users = 1  # Its owner, and each exchange in flight.
        self._client = httpx.Client(
            headers=headers,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            limits=httpx.Limits(),
            proxy=self.proxy,
            verify=certificates_for(url),
            trust_env=False,
        )

    def exchange(
        self, method: str, url: str, body: object, given_up: threading.Event
    ) -> httpx.Response:
        """Send one request and read its whole reply, unless it is given up on."""

        def abort_if_given_up(event: str, _: object) -> None:
            # After a slow connection, a write that was given up on must not go out.
            if given_up.is_set() and event.endswith("send_request_headers.started"):
                raise TimeoutError

        trace = {"trace": abort_if_given_up}
        with self._in_use(), self._client.stream(method, url, json=body, extensions=trace) as reply:
            content = self._read(reply.iter_raw(), reply.url, given_up)
        # Not left to httpx, which would unpack a whole inner layer before it could be measured.
        for encoding in reply.headers.pop("content-encoding", "").lower().split(","):
            if encoding.strip() in _PACKINGS:
                content = self._read(self._unpacked(content), reply.url, given_up)
        return httpx.Response(reply.status_code, headers=reply.headers, content=content)

    def close(self) -> None:
        """Close the connections, once no exchange is using one.

        A socket that is closed under a thread frees its number, and that thread would then read
        the replies of whichever connection gets it next.
        """
        with self._lock:
            self._users -= 1
            if self._users <= 0:
                self._client.close()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            self.close()

    def _unpacked(self, content: bytes) -> Iterator[bytes]:
        """Undo one layer of compression, and stop just past the limit."""
        unpacker = zlib.decompressobj(_ANY_HEADER)
        yield unpacker.decompress(content, self._max_reply_bytes + 1)
        if content and not unpacker.eof:
            raise zlib.error("the compressed reply is cut short")

    def _read(self, pieces: Iterable[bytes], url: httpx.URL, given_up: threading.Event) -> bytes:
        content = bytearray()
        for piece in pieces:
            content += piece
            if given_up.is_set():
                raise TimeoutError
            if len(content) > self._max_reply_bytes:
                host, limit = url.netloc.decode(), f"{self._max_reply_bytes / MEGABYTE:g} MB"
                raise ReplyTooLarge(f"the reply from {host} is over the limit of {limit}")
        return bytes(content)
