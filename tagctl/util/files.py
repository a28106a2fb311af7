"""Reading files as people save them, and replacing files without ever leaving half of one."""

import codecs
import io
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from tagctl.errors import InputError

MEGABYTE = 1_000_000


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
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the file's place, mode and owner, only if the block succeeds."""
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


def _copy_access(original: Path, draft: Path) -> None:
    shutil.copymode(original, draft)
    # Only root can give a file away, and only root would otherwise take one over unnoticed.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = original.stat()
        os.chown(draft, owner.st_uid, owner.st_gid)
