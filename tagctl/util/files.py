"""Reading files as people save them, and replacing files without ever leaving half of one."""

import codecs
import io
import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from tagctl.errors import InputError

MEGABYTE = 1_000_000
_ACL = "system.posix_acl_access"


class UnreadableFile(InputError):
    """A file's content cannot be used. The message names the file, and the line if known."""

    def __init__(self, path: Path | str, problem: str, line: int | None = None) -> None:
        place = f"{display_path(path)}:{line}" if line else display_path(path)
        super().__init__(f"{place}: {problem}")
        self.problem = problem
        self.line = line


def display_path(path: Path | str) -> str:
    """Shorten a path for a message: relative to the current folder, if it lies inside it."""
    path, here = Path(path), Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def resolve(root: Path, given: Path | str) -> Path:
    """Make a path that a user gave absolute from `root`, following `~` and links."""
    try:
        return (root / Path(given).expanduser()).resolve()
    except (RuntimeError, ValueError) as error:
        raise InputError(f'"{given}" is not a path that can be used: {error}') from None


def decode(raw: bytes, origin: Path | str) -> str:
    """Turn UTF-8, UTF-16 or UTF-32 into text, dropping a byte-order mark and keeping line ends."""
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        problem = f"this is not valid {error.encoding.upper()}. Save the file as UTF-8."
        raise UnreadableFile(origin, problem, before.count("\n") + 1) from None


def encode_like(original: bytes, pieces: Iterable[str]) -> Iterator[bytes]:
    """Encode text with the encoding, byte order and mark of the file that starts as `original`."""
    encoding: str = json.detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):
        # Under these names Python writes the processor's byte order, which may not be the file's.
        encoding += "-le" if original.startswith(codecs.BOM_UTF16_LE) else "-be"
        pieces = chain(["\ufeff"], pieces)
    return codecs.iterencode(pieces, encoding, "surrogateescape")


def read_text(path: Path, limit: int | None = None) -> str:
    """Read a whole file as text with `\\n` line ends, refusing one of over `limit` bytes."""
    with path.open("rb") as stream:
        raw = stream.read(-1 if limit is None else limit + 1)
    if limit is not None and len(raw) > limit:
        raise UnreadableFile(path, f"the file is over the limit of {limit / MEGABYTE:g} MB.")
    return plain_line_ends(decode(raw, path))


def plain_line_ends(text: str) -> str:
    """Turn every CRLF and bare CR into LF."""
    return io.StringIO(text, newline=None).read()


@contextmanager
def replacing(
    path: Path, last_look: Callable[[], None] | None = None, modified_ns: int | None = None
) -> Iterator[BinaryIO]:
    """Open a draft that takes the file's place, owner and permissions, if the block succeeds.

    `last_look` runs just before the rename, and may raise to call it off. `modified_ns` is the
    time to give the file, if not the present.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:40]}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            if path.exists():
                _copy_access(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if modified_ns is not None:
            os.utime(draft, ns=(modified_ns, modified_ns))
        if last_look:
            last_look()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def has_drafts(folder: Path) -> bool:
    """Whether a folder may hold a draft that an interrupted `replacing` left behind."""
    return any(folder.glob(".*.tmp"))


def remove_drafts(path: Path) -> None:
    """Delete the drafts of a file that killed runs left behind. Call this under the run lock."""
    path = path.resolve()
    own = re.compile(rf"\.{re.escape(path.name[:40])}\.\d+\.tmp")
    for draft in path.parent.glob(".*.tmp"):
        if own.fullmatch(draft.name):
            draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file's content in one step, so that no reader ever sees half of it."""
    with replacing(path) as stream:
        stream.write(content)


def why_not_replaceable(path: Path) -> str | None:
    """Say what a new copy of another program's file would lose or defeat, if anything."""
    status = path.stat()
    # Replacing a file needs only its folder's permission.
    if not os.access(path, os.W_OK):
        return "the file is read-only"
    if status.st_nlink > 1:
        return "the file has hard links, which would keep the old content"
    is_open_to_all = status.st_mode & 0o666 == 0o666
    if not hasattr(os, "geteuid") or os.geteuid() == 0 or is_open_to_all:
        return None
    if status.st_uid != os.geteuid():
        return f"its owner, user {status.st_uid}, could be locked out. Run as that user or as root"
    if status.st_gid not in (os.getegid(), *os.getgroups(), _inherited_group(path.parent)):
        return f"its group, {status.st_gid}, would be locked out. Join that group, or run as root"
    return None


def _inherited_group(folder: Path) -> int | None:
    status = folder.stat()
    return status.st_gid if status.st_mode & stat.S_ISGID else None


def _copy_access(original: Path, draft: Path) -> None:
    status = original.stat()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(draft, status.st_uid, status.st_gid)
    elif hasattr(os, "chown"):
        with suppress(PermissionError):  # Only a member can give a file to a group.
            os.chown(draft, -1, status.st_gid)
    if hasattr(os, "removexattr"):
        with suppress(OSError):  # It has one only if its folder has a default ACL.
            os.removexattr(draft, _ACL)
    shutil.copystat(original, draft)  # With extended attributes, which on Linux hold the ACL.
    os.utime(draft)
