"""Which store a command works on, resolved so that two spellings of one store compare equal."""

import hashlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeGuard, get_args
from urllib.parse import quote, unquote, urlsplit

from tagctl.errors import InputError
from tagctl.util.files import resolve
from tagctl.util.patterns import glob_matches

BANKS_PATH = "/v1/default/banks"
URL_VARIABLE = "HINDSIGHT_API_URL"
TOKEN_VARIABLE = "HINDSIGHT_API_TOKEN"
KEY_VARIABLE = "HINDSIGHT_API_KEY"
FORMS = (
    f"http(s)://HOST{BANKS_PATH}/BANK, hindsight:BANK, jsonl:FILE, markdown:DIR, omg:WORKSPACE, "
    "hippocampus:WORKSPACE or ragzoom:FILE"
)
OMG_FOLDER = "memory/omg"
PathKind = Literal["jsonl", "markdown", "omg", "hippocampus", "ragzoom"]
PATH_KINDS: tuple[PathKind, ...] = get_args(PathKind)


@dataclass(frozen=True)
class BankTarget:
    server: str
    bank: str
    token_variable: str | None = TOKEN_VARIABLE
    is_glob: bool = False
    """It stands for every bank whose name matches. `%2A` in a URL is a plain asterisk."""
    header_variables: tuple[tuple[str, str], ...] = ()
    """Further headers, each with the variable that holds its value."""

    def __str__(self) -> str:
        return f"{self.server}{BANKS_PATH}/{quote(self.bank, safe='*' * self.is_glob)}"

    def member(self, bank: str) -> "BankTarget":
        return replace(self, bank=bank, is_glob=False)

    def covers(self, other: "Target") -> bool:
        if not isinstance(other, BankTarget) or other.server != self.server:
            return False
        return glob_matches(self.bank, other.bank) if self.is_glob else self.bank == other.bank


@dataclass(frozen=True)
class PathTarget:
    kind: PathKind
    path: Path
    root: Path
    """The deployment, which keeps the tags of a store that has no place for them."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.path}"

    @property
    def sidecar(self) -> Path:
        return self.root / "taxonomy" / "sidecars" / f"{storage_name(self, self.root)}.jsonl"

    @property
    def is_one_file(self) -> bool:
        return self.kind in ("jsonl", "ragzoom")


Target = BankTarget | PathTarget


def parse_target(spelling: str, root: Path) -> Target:
    """Resolve a target. A relative path is taken from `root`."""
    kind, _, rest = spelling.strip().partition(":")
    match kind.lower():
        case "http" | "https":
            return _bank_at(spelling)
        case "hindsight" if rest:
            return _bank_named(rest)
    for known in PATH_KINDS:
        if rest and kind.lower() == known:
            path = resolve(root, rest)
            names_omg_folder = known == "omg" and path.as_posix().endswith(f"/{OMG_FOLDER}")
            return PathTarget(known, path.parents[1] if names_omg_folder else path, root)
    hint = f' Did you mean "jsonl:{spelling}"?' if spelling.lower().endswith(".jsonl") else ""
    raise InputError(
        f'"{spelling}" is not a target. Give {FORMS}, or a name from tagctl.toml.{hint}'
    )


def is_glob(target: Target) -> TypeGuard[BankTarget]:
    return isinstance(target, BankTarget) and target.is_glob


def is_target(spelling: str) -> bool:
    """Judged by its form alone, which needs no variable and no file."""
    return (
        re.match(rf"(?i)\s*(https?://|(hindsight|{'|'.join(PATH_KINDS)}):).", spelling) is not None
    )


def clean_url(url: str, what: str) -> str:
    """One spelling of an HTTP URL. A URL that may hold a secret is refused without quoting it."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        raise InputError(f"{what} has a bad host or port. Check the URL.") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"{what} must not hold a user, a password, a query or a fragment. "
            "Pass secrets in an environment variable."
        )
    if parts.scheme not in ("http", "https") or not host:
        raise InputError(f"{what} must start with http:// or https:// and name a host.")
    authority = f"[{host}]" if ":" in host else host
    if port not in (None, 80 if parts.scheme == "http" else 443):
        authority += f":{port}"
    return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"


def with_one_loopback(url: str) -> str:
    """The URL with this machine under one name, however it was written."""
    return re.sub(r"^(https?)://(127\.0\.0\.1|\[::1\])(?=[:/]|$)", r"\1://localhost", url)


def storage_name(target: Target, root: Path) -> str:
    """The name of a target's state folder and skips file. It survives moving the deployment."""
    if isinstance(target, BankTarget):
        label = f"hindsight-{target.bank}"
        identity = with_one_loopback(str(target))
    else:
        label = f"{target.kind}-{target.path.stem}"
        # Near the deployment it is likely in the same repository, and is cloned along with it.
        near = target.path.parts[:2] == root.parts[:2]
        identity = Path(os.path.relpath(target.path, root) if near else target.path).as_posix()
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', label)[:48]}-{digest}"


def _bank_at(url: str) -> BankTarget:
    cleaned = clean_url(url, "the target")
    server, found, bank = cleaned.rpartition(f"{BANKS_PATH}/")
    if not found or "/" in bank:
        raise InputError(f'"{cleaned}" is not the URL of a bank. It must end in {BANKS_PATH}/BANK.')
    return BankTarget(server, unquote(bank), is_glob="*" in bank)


def _bank_named(bank: str) -> BankTarget:
    url = os.environ.get(URL_VARIABLE)
    if not url:
        raise InputError(
            f'"hindsight:{bank}" needs the server\'s address. Set {URL_VARIABLE}, '
            f"or give the bank's URL: http://HOST{BANKS_PATH}/{bank}"
        )
    # The server's routes bring their own /v1, and people often add one to the variable.
    return BankTarget(clean_url(url, URL_VARIABLE).removesuffix("/v1"), bank, is_glob="*" in bank)
