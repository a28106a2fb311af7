"""Read from the environment which proxy to use for a server, and which certificates to trust."""

import os
import ssl
from functools import cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from tagctl.errors import InputError

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> httpx.Proxy | None:
    """Return the proxy for one server, or None to connect directly.

    Left to itself, httpx would read every proxy variable, and raise for any odd entry.
    """
    parts, proxies = urlsplit(url), getproxies()
    host = parts.hostname or ""
    scheme = parts.scheme if parts.scheme in proxies else "all"
    # A proxy would look for "localhost" on its own machine.
    if host in LOOPBACK_HOSTS or scheme not in proxies or proxy_bypass(parts.netloc):
        return None
    if any(_covers(entry.strip(), host) for entry in proxies.get("no", "").split(",")):
        return None
    address = proxies[scheme]
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        # The address is not quoted, since it may hold a password.
        raise InputError(
            f"{scheme.upper()}_PROXY is not an http, https, socks5 or socks5h URL. "
            f"Mend it, or add {host} to NO_PROXY."
        ) from None


def _covers(entry: str, host: str) -> bool:
    """Whether an entry of NO_PROXY covers a host, in the forms that `proxy_bypass` passes over."""
    if entry == "*" or entry.partition("://")[2] == host:
        return True
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return False


def certificates_for(url: str) -> ssl.SSLContext:
    """Return the certificate authorities to trust. Loading is slow, so plain HTTP gets none."""
    if urlsplit(url).scheme != "https":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return _authorities(os.environ.get("SSL_CERT_FILE"))


@cache
def _authorities(file: str | None) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise InputError(
            f"SSL_CERT_FILE names {file}, which cannot be read as PEM certificates: "
            f"{error.strerror}."
        ) from None
