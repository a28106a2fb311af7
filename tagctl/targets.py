"""Which store a command works on, resolved so that two spellings of one store compare equal."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeGuard, get_args
from urllib.parse import quote, unquote, urlsplit

from tagctl.errors import InputError
from tagctl.util.files import resolve
from tagctl.util.origins import Credentials, with_one_loopback
from tagctl.util.patterns import glob_matches

RECORD_FOLDERS = ("skips", "decisions", "sidecars")
BANKS_PATH = "/v1/default/banks"
URL_VARIABLE = "HINDSIGHT_API_URL"
FORMS = (
    f"http(s)://HOST{BANKS_PATH}/BANK, hindsight:BANK, jsonl:FILE, markdown:DIR, omg:WORKSPACE, "
    "hippocampus:WORKSPACE or ragzoom:FILE"
)
OMG_FOLDER = "memory/omg"
PathKind = Literal["jsonl", "markdown", "omg", "hippocampus", "ragzoom"]
PATH_KINDS: tuple[PathKind, ...] = get_args(PathKind)
ProgramName = Literal["plain", "obsidian", "jekyll"]


class RowKeys(NamedTuple):
    """Where a JSONL row has each part, if the target says. A dot leads into an object."""

    id: str | None = None
    text: str | None = None
    tags: str | None = None


@dataclass(frozen=True)
class BankTarget:
    """A bank on a Hindsight server, or a glob of banks. As a string, it is the bank's URL."""

    server: str
    bank: str
    is_glob: bool = False
    """It stands for every bank whose name matches. `%2A` in a URL is a plain asterisk."""
    credentials: Credentials | None = field(default=None, compare=False)
    """It has none until a deployment, which knows what the operator named, gives it some."""

    def __str__(self) -> str:
        unescaped = "*" if self.is_glob else ""
        return f"{self.server}{BANKS_PATH}/{quote(self.bank, safe=unescaped)}"

    def member(self, bank: str) -> "BankTarget":
        """Return the target for one named bank on this server, with the same credentials."""
        return replace(self, bank=bank, is_glob=False)

    def covers(self, other: "Target") -> bool:
        """Return whether `other` is this bank, or one that this glob matches."""
        if not isinstance(other, BankTarget) or other.server != self.server:
            return False
        return glob_matches(self.bank, other.bank) if self.is_glob else self.bank == other.bank


@dataclass(frozen=True)
class PathTarget:
    """A store in a local file or folder. As a string, it is `kind:path`."""

    kind: PathKind
    path: Path
    root: Path
    """The deployment, which keeps the tags of a store that has no place for them."""
    program: ProgramName | None = field(default=None, compare=False)
    """The program that keeps a folder of notes, if the target says."""
    keys: RowKeys = field(default=RowKeys(), compare=False)

    def __str__(self) -> str:
        return f"{self.kind}:{self.path}"

    @property
    def sidecar(self) -> Path:
        """The file in the deployment that holds the tags, if the store cannot."""
        return record_path(self.root, "sidecars", storage_name(self, self.root))

    @property
    def is_one_file(self) -> bool:
        """Whether the path is a file, and not a folder of notes."""
        return self.kind in ("jsonl", "ragzoom")


Target = BankTarget | PathTarget


def parse_target(spelling: str, root: Path) -> Target:
    """Resolve a target. A relative path is taken from `root`."""
    kind, _, rest = spelling.strip().partition(":")
    match kind.lower():
        case "http" | "https":
            return _bank_from_url(spelling)
        case "hindsight" if rest:
            return _bank_from_name(rest)
    for known in PATH_KINDS:
        if rest and kind.lower() == known:
            path = resolve(root, rest)
            if known == "omg" and path.as_posix().endswith(f"/{OMG_FOLDER}"):
                path = path.parents[1]  # The target is the workspace that holds that folder.
            return PathTarget(known, path, root)
    hint = f' Did you mean "jsonl:{spelling}"?' if spelling.lower().endswith(".jsonl") else ""
    raise InputError(
        f'"{spelling}" is not a target. Give {FORMS}, or a name from tagctl.toml.{hint}'
    )


def is_glob(target: Target) -> TypeGuard[BankTarget]:
    """Return whether a target stands for many banks."""
    return isinstance(target, BankTarget) and target.is_glob


def is_target(spelling: str) -> bool:
    """Return whether a string has the form of a target. No variable or file is looked at."""
    return (
        re.match(rf"(?i)\s*(https?://|(hindsight|{'|'.join(PATH_KINDS)}):).", spelling) is not None
    )


def clean_url(url: str, what: str) -> str:
    """Return an HTTP URL in its normal form. `what` names it in an error.

    A URL that may hold a secret is refused without being quoted.
    """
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
    default_port = 80 if parts.scheme == "http" else 443
    if port not in (None, default_port):
        authority += f":{port}"
    return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"


def storage_name(target: Target, root: Path) -> str:
    """The name of a target's state folder and skips file. It survives moving the deployment."""
    if isinstance(target, BankTarget):
        label = f"hindsight-{target.bank}"
        identity = with_one_loopback(str(target))
    else:
        label = f"{target.kind}-{target.path.stem}"
        identity = _portable_path(target, root)
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', label)[:48]}-{digest}"


def record_path(root: Path, folder: str, name: str) -> Path:
    """Return the file in one of RECORD_FOLDERS that has a storage name."""
    return root / "taxonomy" / folder / f"{name}.jsonl"


def record_paths(root: Path, folder: str, glob: str) -> list[Path]:
    """Return the files in one of RECORD_FOLDERS whose storage names match a glob."""
    pattern = record_path(root, folder, glob)
    return sorted(pattern.parent.glob(pattern.name))


def is_storage_name(text: str) -> bool:
    """Return whether a string has the form that `storage_name` gives."""
    kinds = "|".join(("hindsight", *PATH_KINDS))
    return re.fullmatch(rf"({kinds})-[A-Za-z0-9_-]*-[0-9a-f]{{10}}", text) is not None


def portable_spelling(target: Target, root: Path) -> str:
    """Spell a target so that it means the same in a clone of the deployment."""
    if isinstance(target, BankTarget):
        return with_one_loopback(str(target))
    return f"{target.kind}:{_portable_path(target, root)}"


def _portable_path(target: PathTarget, root: Path) -> str:
    # Near the deployment it is likely in the same repository, and is cloned along with it.
    near = target.path.parts[:2] == root.parts[:2]
    return Path(os.path.relpath(target.path, root) if near else target.path).as_posix()


def _bank_from_url(url: str) -> BankTarget:
    cleaned = clean_url(url, "the target")
    server, found, bank = cleaned.rpartition(f"{BANKS_PATH}/")
    if not found or "/" in bank:
        raise InputError(f'"{cleaned}" is not the URL of a bank. It must end in {BANKS_PATH}/BANK.')
    return BankTarget(server, unquote(bank), is_glob="*" in bank)


def _bank_from_name(bank: str) -> BankTarget:
    url = os.environ.get(URL_VARIABLE)
    if not url:
        raise InputError(
            f'"hindsight:{bank}" needs the server\'s address. Set {URL_VARIABLE}, '
            f"or give the bank's URL: http://HOST{BANKS_PATH}/{bank}"
        )
    # The server's routes bring their own /v1, and people often add one to the variable.
    return BankTarget(clean_url(url, URL_VARIABLE).removesuffix("/v1"), bank, is_glob="*" in bank)
