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
    def __init__(self, path: Path | str, problem: str, line: int | None = None) -> None:
        super().__init__(f"{display_path(path)}{f':{line}' if line else ''}: {problem}")
        self.problem = problem
        self.line = line


def display_path(path: Path | str) -> str:
    """A path as short as the user would type it."""
    path, here = Path(path), Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def resolve(root: Path, given: Path | str) -> Path:
    """A path as a user gave it, made absolute, with `~` and links followed."""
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
    encoding = json.detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):
        # Under these names Python writes the processor's byte order, which may not be the file's.
        encoding += "-le" if original.startswith(codecs.BOM_UTF16_LE) else "-be"
        pieces = chain(["\ufeff"], pieces)
    return codecs.iterencode(pieces, encoding, "surrogateescape")


def read_text(path: Path, limit: int | None = None) -> str:
    """A whole file with `\\n` line ends, refused unread if it holds more than `limit` bytes."""
    with path.open("rb") as stream:
        raw = stream.read(-1 if limit is None else limit + 1)
    if limit is not None and len(raw) > limit:
        raise UnreadableFile(path, f"the file is over the limit of {limit / MEGABYTE:g} MB.")
    return plain_line_ends(decode(raw, path))


def plain_line_ends(text: str) -> str:
    return io.StringIO(text, newline=None).read()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream that takes the file's place, with its mode and owner, only if the block succeeds."""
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
    return any(folder.glob(".*.tmp"))


def remove_drafts(path: Path) -> None:
    """A killed run leaves its draft behind, as large as the file. Call this under the run lock."""
    path = path.resolve()
    own = re.compile(rf"\.{re.escape(path.name[:40])}\.\d+\.tmp")
    for draft in path.parent.glob(".*.tmp"):
        if own.fullmatch(draft.name):
            draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def _copy_access(original: Path, draft: Path) -> None:
    shutil.copymode(original, draft)
    # Only root can give a file away, and only root would otherwise take one over unnoticed.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = original.stat()
        os.chown(draft, owner.st_uid, owner.st_gid)
