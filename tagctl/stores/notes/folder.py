"""Notes on disk: find them without leaving the folder, and turn each failure into a finding."""

import hashlib
import os
import re
import stat
from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from tagctl.errors import InputError, did_you_mean
from tagctl.markup.front_matter import Unreadable
from tagctl.policy.document import Document, Notice
from tagctl.stores.interface import Content, LeftOut, Reader
from tagctl.util.files import (
    MEGABYTE,
    UnreadableFile,
    decode,
    display_path,
    encode_like,
    plain_line_ends,
)
from tagctl.util.times import parse_time

MAX_BYTES = 5 * MEGABYTE
# Not part of anyone's notes, so not worth a line in every audit.
_HOUSEKEEPING = (".git", ".obsidian")


@dataclass(frozen=True)
class Note:
    """One file as it was read. Its id is its path inside the store's folder."""

    id: str
    raw: bytes
    text: str
    """With its own line ends, and without its byte-order mark."""
    modified_ns: int

    @property
    def modified(self) -> datetime:
        """The time of the file's last change."""
        return datetime.fromtimestamp(self.modified_ns / 1e9, UTC)

    @property
    def date_in_name(self) -> datetime | None:
        """The date that the file's name starts with, as a daily note's does."""
        dated = re.match(r"\d{4}-\d\d-\d\d", PurePosixPath(self.id).name)
        return parse_time(dated[0]) if dated else None

    def encoded(self, text: str) -> bytes:
        """Encode new text for this note as the file was: same encoding, byte order and mark."""
        return b"".join(encode_like(self.raw, [text]))


def text_and_hash(*parts: object) -> tuple[str | None, str]:
    """Join the parts that are text, and hash the result, the same however the file was saved."""
    text = "\n\n".join(
        plain_line_ends(p).strip() for p in parts if isinstance(p, str) and p.strip()
    )
    return text or None, hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "node_modules"


class FolderReader(Reader):
    """Reads a folder of notes. A subclass says which files belong, and what each one means."""

    keeps_times = True
    suffixes: tuple[str, ...] = (".md", ".markdown")
    elsewhere = "not part of this store"
    """What to say of a note that `holds` leaves out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def holds(self, path: PurePosixPath, is_folder: bool) -> bool:
        """Whether this file, or something in this folder, may belong to the store."""

    @abstractmethod
    def interpret(self, note: Note) -> Content | None:
        """Turn a note into a document, or None if the store skips it. May raise Unreadable."""

    def confirm(self) -> None:
        if not self.folder.is_dir():
            nearby = [path.name for path in self.folder.parent.glob("*") if path.is_dir()]
            hint = did_you_mean(self.folder.name, nearby)
            raise InputError(
                f"there is no folder {display_path(self.folder)}, so nothing was checked.{hint}"
            )

    def documents(self) -> Iterator[Document]:
        self.confirm()
        contents = map(self._read_note, self._walk(PurePosixPath()))
        return (content.document for content in contents if content)

    def read(self, ids: Collection[str]) -> dict[str, Document]:
        return {
            content.document.id: content.document for content in map(self.content, ids) if content
        }

    def content(self, document_id: str) -> Content | None:
        # An id can come from an edited plan, so it reaches only what a listing would.
        path = PurePosixPath(document_id)
        parents = list(path.parents)[:-1]
        if str(path) != document_id or path.is_absolute() or "\0" in document_id:
            return None
        for parent in parents:
            if (
                not self._belongs_to_store(parent, is_folder=True)
                or (self.folder / parent).is_symlink()
            ):
                return None
        if not self._belongs_to_store(path, is_folder=False):
            return None
        return self._read_note(document_id)

    def close(self) -> None:
        """Nothing stays open between reads."""

    def left_out(self) -> Iterator[LeftOut]:
        listed = set(self._walk(PurePosixPath()))
        for path in self.files():
            if str(path) not in listed and path.name not in _HOUSEKEEPING:
                yield LeftOut(str(path).encode(errors="replace").decode(), self._why_left_out(path))

    def files(self) -> Iterator[PurePosixPath]:
        """Everything below the folder. A hidden folder or a link is one item, not entered."""
        for parent, folders, files in os.walk(self.folder):
            here = Path(parent)
            closed = {name for name in folders if _is_hidden(name) or (here / name).is_symlink()}
            folders[:] = sorted(set(folders) - closed)
            below = PurePosixPath(here.relative_to(self.folder).as_posix())
            yield from (below / name for name in sorted([*files, *closed]))

    def _why_left_out(self, path: PurePosixPath) -> str:
        if _is_hidden(path.name):
            return "hidden, or node_modules"
        if (self.folder / path).is_symlink():
            return "linked"
        return self.elsewhere if path.suffix.lower() in self.suffixes else "not Markdown"

    def load(self, document_id: str) -> Note:
        """Read a note's file, or raise Unreadable if it is not a plain file of text."""
        path = self.folder / document_id
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is a link or a special file, or a folder that cannot be listed")
        if status.st_size > MAX_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_BYTES // MEGABYTE} MB")
        raw = path.read_bytes()
        try:
            text = decode(raw, path)
        except UnreadableFile as error:
            raise Unreadable(f"line {error.line} is not valid UTF-8: save it as UTF-8") from None
        if re.search(r"[\x00-\x06]|\A\ufeff", text):
            raise Unreadable(
                "it holds control characters or two byte-order marks: save it as UTF-8"
            )
        return Note(document_id, raw, text, status.st_mtime_ns)

    def _belongs_to_store(self, path: PurePosixPath, is_folder: bool) -> bool:
        return (
            not _is_hidden(path.name)
            and (is_folder or path.suffix.lower() in self.suffixes)
            and self.holds(path, is_folder)
        )

    def _walk(self, below: PurePosixPath) -> Iterator[str]:
        try:
            entries = sorted(os.scandir(self.folder / below), key=lambda entry: entry.name)
        except OSError:
            if not below.name:
                raise
            yield str(below)
            return
        for entry in entries:
            path, is_folder = below / entry.name, os.path.isdir(entry.path)  # noqa: PTH112
            if not self._belongs_to_store(path, is_folder):
                continue
            if entry.is_symlink():
                # What a link inside the folder points at is listed under its own name.
                if not Path(os.path.realpath(entry.path)).is_relative_to(self.folder):
                    yield str(path)
            elif is_folder:
                yield from self._walk(path)
            else:
                yield str(path)

    def _read_note(self, document_id: str) -> Content | None:
        """Read one document. A file that cannot be read becomes one with a notice saying why."""
        clean_id = document_id.encode(errors="replace").decode()
        try:
            if clean_id != document_id:
                raise Unreadable("its name is not valid UTF-8")
            return self.interpret(self.load(document_id))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, Unreadable) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            notice = Notice("unreadable-file", f"it was not checked: {cause}")
            document = Document(clean_id, (), "", False, False, readable=False, notices=(notice,))
            return Content(document, None)
