"""An origin, which is a URL's scheme, host and port, and the credentials that are bound to one."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Credentials:
    """The names of the variables whose secrets may go to one origin, and to no other."""

    origin: str | None
    token_variable: str | None = None
    header_variables: tuple[tuple[str, str], ...] = ()
    """Further headers, each with the variable that holds its value."""
    remedy: str = ""
    """With no token variable, how the operator can give this origin one."""


def origin_of(url: str | None) -> str | None:
    """Return a URL's origin in one spelling, or None if there is no URL or it names no host."""
    try:
        parts = urlsplit((url or "").strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host:
        return None
    if ":" in host:
        host = f"[{host}]"
    if port is None:
        port = 443 if parts.scheme == "https" else 80
    return with_one_loopback(f"{parts.scheme}://{host}:{port}")


def with_one_loopback(url: str) -> str:
    """Return the URL with `localhost` in place of 127.0.0.1 or [::1]."""
    return re.sub(r"^(https?)://(127\.0\.0\.1|\[::1\])(?=[:/]|$)", r"\1://localhost", url)
