"""A target's decisions log in taxonomy/. It is only appended to, so git can merge it as a union."""

import io
import os
import threading
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tagctl.policy.document import Key
from tagctl.reconcile.decision import Decision
from tagctl.util.files import UnreadableFile, decode, write_atomically
from tagctl.util.jsonlines import Line, LineFile, parse_record

_Stamp = tuple[int, int, int]


class DecisionLog:
    """One target's log. Lines that tagctl wrote are parsed in full only when they are asked for.

    Args:
        path: The file, which need not exist.
        bank: The bank's name, by which the guard tells one log from another.
    """

    def __init__(self, path: Path, bank: str | None = None) -> None:
        self.path = path
        self.was_added_to = False
        self._bank = bank
        self._lock = threading.RLock()
        self._stamp: _Stamp | None = None
        self._unsaved: dict[Key, list[Decision]] = {}
        self._size = self._checksum = 0
        self._start_afresh()

    def of(self, key: Key) -> list[Decision]:
        """Return a subject's lines, in the order of the file."""
        with self._lock:
            saved = [self._parsed(line) for line in self._lines.get(key, ())]
            return [*saved, *self._unsaved.get(key, ())]

    def ids(self) -> set[str]:
        """Return the id of every document that has a line."""
        return {id for kind, id in self._lines if kind == "document"}

    def refresh(self) -> bool:
        """Take in what has changed in the file, and say if any has. Bad lines join `problems`."""
        with self._lock:
            stamp = _stamp_of(self.path)
            if stamp == self._stamp:
                return False
            content = _as_utf8(self.path) if stamp else b""
            start, self._stamp = self._size, stamp
            known = content[:start]
            if zlib.crc32(known) != self._checksum or not known.endswith(b"\n"):
                self._start_afresh()
                start = 0
            self._size, self._checksum = len(content), zlib.crc32(content)
            self._file = LineFile(io.BytesIO(content), self.path)
            for line in self._file.lines():
                if line.offset >= start:
                    self._index(line)
            return True

    def append(self, decisions: Sequence[Decision]) -> None:
        """Add decisions to the file, whole or not at all. Call this under the run's lock."""
        if not decisions:
            return
        lines = "".join(f"{self._as_line(each)}\n" for each in decisions).encode()
        with self._lock:
            self.refresh()
            is_up_to_date = _append(self.path, lines) == self._size
            self.was_added_to = True
            if is_up_to_date:  # Reading it all again for each would make a long run quadratic.
                for raw in lines.splitlines(keepends=True):
                    self._index(Line(0, self._size, raw))
                self._size += len(lines)
                self._checksum = zlib.crc32(lines, self._checksum)
                self._stamp = _stamp_of(self.path)
            self.refresh()

    def assume(self, decisions: Iterable[Decision]) -> None:
        """Count decisions that cannot be saved now, for as long as this log is open."""
        for decision in decisions:
            self._unsaved.setdefault(decision.key, []).append(decision)

    def _start_afresh(self) -> None:
        self.problems: list[UnreadableFile] = []
        self.typed: list[tuple[int, Decision]] = []
        """The lines that a person typed, each with its number."""
        self.texts: dict[str, str] = {}
        """By the hash of its text, each document whose tags a person gave or took."""
        self.banks: set[str] = set()
        """The banks that its lines name."""
        self._lines: dict[Key, list[Line]] = {}
        self._file = LineFile(io.BytesIO(), self.path)

    def _index(self, line: Line) -> None:
        try:
            row = self._file.parse(line)
            if row is None:
                return
            if not (row.get("uid") and row.get("version") == 3 and isinstance(row.get("id"), str)):
                decision = parse_record(Decision, row, self.path, line.number)
                self.typed += [(line.number, decision)] if decision.is_typed else []
                row = dict(decision)
        except UnreadableFile as problem:
            self.problems.append(problem)
            return
        self._note(row, line)

    def _note(self, row: dict[str, Any], line: Line) -> None:
        self._lines.setdefault((row.get("subject", "document"), row["id"]), []).append(line)
        if row.get("hash") and (row.get("add") or row.get("remove") or row.get("sets")):
            self.texts[str(row["hash"])] = row["id"]
        if row.get("bank"):
            self.banks.add(str(row["bank"]))

    def _parsed(self, line: Line) -> Decision:
        return parse_record(Decision, self._file.parse(line) or {}, self.path, line.number)

    def _as_line(self, decision: Decision) -> str:
        named = decision.model_copy(update={"bank": self._bank})
        unset = {
            key for key, value in named if not value or (key, value) == ("subject", "document")
        }
        return named.model_dump_json(exclude=unset)


def _stamp_of(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _as_utf8(path: Path) -> bytes:
    content = path.read_bytes()
    return decode(content, path).encode() if b"\0" in content[:4] else content


def _append(path: Path, lines: bytes) -> int:
    """Add lines to a file in one write, and return where they start."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+", buffering=0) as stream:
        stream.seek(0)
        if b"\0" in stream.read(4):  # An editor has saved it as UTF-16.
            write_atomically(path, _as_utf8(path))
            return _append(path, lines)
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - 1, 0))
        gap = b"" if stream.read(1) in (b"", b"\n") else b"\n"
        try:
            left = gap + lines
            while left:
                left = left[stream.write(left) :]
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(size)  # Half a line would stop every later command.
            raise
    return size + len(gap)
