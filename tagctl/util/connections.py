"""Kept connections to one server, and one exchange on them.

It uses httpx's lower layer, httpcore. httpx's client does as much work again for each request, on
cookies, redirects and URLs, and tagctl wants none of them.
"""

import json
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from urllib.parse import quote, urlsplit

import httpcore
import httpx
import socksio

from tagctl.errors import Incomplete
from tagctl.util.files import MEGABYTE
from tagctl.util.network import certificates_for, proxy_for

FAILURES = (
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    httpcore.TimeoutException,
    httpcore.UnsupportedProtocol,
    httpx.HTTPError,
    socksio.SOCKSError,
    zlib.error,
)
"""What an exchange raises when no whole reply came."""
NO_CONNECTION = (httpcore.ConnectError, httpcore.ConnectTimeout)
"""Those of them that come before anything is sent."""
_KEEP_SECONDS = 5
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
        self._certificates = certificates_for(url)
        self._headers = headers.raw
        self._timeouts = {"connect": min(timeout, 10), "read": timeout, "write": timeout}
        self._max_reply_bytes = max_reply_bytes
        # A pool for each connection, since a shared one polls all of its sockets on every request.
        self._idle: list[httpcore.ConnectionPool] = []
        self._all: list[httpcore.ConnectionPool] = []

    def exchange(
        self, method: str, url: str, body: object, given_up: threading.Event
    ) -> httpx.Response:
        """Send one request and read its whole reply, unless it is given up on."""
        request = self._request(method, url, body, given_up)
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = self._new_pool()
        try:
            with closing(pool.handle_request(request)) as reply:
                content = self._read(reply.iter_stream(), url, given_up)
        finally:
            self._idle.append(pool)
        headers = httpx.Headers(reply.headers)
        # Not left to httpx, which would unpack a whole inner layer before it could be measured.
        for encoding in headers.pop("content-encoding", "").lower().split(","):
            if encoding.strip() in _PACKINGS:
                content = self._read(self._unpacked(content), url, given_up)
        return httpx.Response(reply.status, headers=headers, content=content)

    def close(self) -> None:
        """Close the connections."""
        for pool in self._all:
            pool.close()

    def _request(
        self, method: str, url: str, body: object, given_up: threading.Event
    ) -> httpcore.Request:
        def abort_if_given_up(event: str, _: object) -> None:
            # After a slow connection, a write that was given up on must not go out.
            if given_up.is_set() and event.endswith("send_request_headers.started"):
                raise TimeoutError

        parts = urlsplit(url)
        scheme, host, port, netloc = _origin(parts.scheme, parts.netloc)
        path = f"{parts.path or '/'}?{parts.query}".removesuffix("?")
        target = quote(path, safe="%/?:@!$&'()*+,;=")
        headers, content = [(b"Host", netloc), *self._headers], b""
        if body is not None:
            content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
            headers += [(b"Content-Type", b"application/json")]
            headers += [(b"Content-Length", b"%d" % len(content))]
        return httpcore.Request(
            method,
            httpcore.URL(scheme=scheme, host=host, port=port, target=target),
            headers=headers,
            content=content,
            extensions={"timeout": self._timeouts, "trace": abort_if_given_up},
        )

    def _new_pool(self) -> httpcore.ConnectionPool:
        proxy = httpcore.Proxy(str(self.proxy.url), self.proxy.raw_auth) if self.proxy else None
        pool = httpcore.ConnectionPool(self._certificates, proxy, keepalive_expiry=_KEEP_SECONDS)
        self._all.append(pool)
        return pool

    def _unpacked(self, content: bytes) -> Iterator[bytes]:
        """Undo one layer of compression, and stop just past the limit."""
        unpacker = zlib.decompressobj(_ANY_HEADER)
        yield unpacker.decompress(content, self._max_reply_bytes + 1)
        if content and not unpacker.eof:
            raise zlib.error("the compressed reply is cut short")

    def _read(self, pieces: Iterable[bytes], url: str, given_up: threading.Event) -> bytes:
        content = bytearray()
        for piece in pieces:
            content += piece
            if given_up.is_set():
                raise TimeoutError
            if len(content) > self._max_reply_bytes:
                limit = f"{self._max_reply_bytes / MEGABYTE:g} MB"
                raise ReplyTooLarge(
                    f"the reply from {urlsplit(url).netloc} is over the limit of {limit}"
                )
        return bytes(content)


@lru_cache
def _origin(scheme: str, netloc: str) -> tuple[bytes, bytes, int | None, bytes]:
    """A server's scheme, host, port and Host header, checked and in ASCII."""
    url = httpx.URL(f"{scheme}://{netloc}")
    return url.raw_scheme, url.raw_host, url.port, url.netloc
