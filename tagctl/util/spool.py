"""A collection as large as the corpus, kept in a temporary file so that memory stays flat."""

import pickle
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import islice
from operator import attrgetter
from typing import Any, Generic, TypeVar

from tagctl.errors import Incomplete

Item = TypeVar("Item")

# Two parameters for each, and an old SQLite takes 999 in a statement.
ROWS_AT_ONCE = 400


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield the items in lists of `size`. The last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Spool(Generic[Item]):
    """Instances of one dataclass, in order of arrival or by a key. Safe to share between threads.

    A subclass that adds no field keeps its type. SQLite makes the file only when its cache
    overflows, and unlinks it at once, so a kill leaves nothing behind and no other program can
    reach the pickles.
    """

    def __init__(
        self,
        shape: Callable[..., Item],
        key: Callable[[Item], str] = lambda _: "",
        items: Iterable[Item] = (),
    ) -> None:
        self._types: list[Callable[..., Item]] = [shape]
        self._key = key
        # Several times as quick as pickling the instance.
        self._values = attrgetter(*(each.name for each in fields(shape)))  # type: ignore[arg-type]
        self._unsaved: list[bytearray] = []
        self._count = 0
        self._indexed = False
        self._lock = threading.Lock()
        self._sql = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._sql.close).atexit = False
        self._query("PRAGMA journal_mode = OFF")
        self._query("CREATE TABLE items (key, item)")
        self.extend(items)

    def add(self, item: Item) -> None:
        """Append one item. Items are saved to the file in batches."""
        if type(item) not in self._types:
            self._types.append(type(item))
        packed = pickle.dumps((self._types.index(type(item)), self._values(item)))
        row = _encoded(self._key(item)), bytearray(packed)
        with self._lock:
            self._unsaved += row
            self._count += 1
        if len(self._unsaved) >= 2 * ROWS_AT_ONCE:
            self._query("")  # Any query first saves what is waiting.

    def extend(self, items: Iterable[Item]) -> None:
        """Append several items, in order."""
        for item in items:
            self.add(item)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return self._items("ORDER BY rowid")

    def sorted(self) -> Iterator[Item]:
        """Iterate in order of key. Items with one key stay in their order of arrival."""
        # The unary plus makes SQLite sort, where following the index would read at random.
        return self._items("ORDER BY +key, rowid")

    def find(self, key: str) -> Item | None:
        """Return an item with this key, or None."""
        self._ensure_index()
        rows = self._query("SELECT item FROM items WHERE key = ? LIMIT 1", _encoded(key))[1]
        return self._unpack(rows[0][0]) if rows else None

    def below(self, prefix: str) -> Iterator[Item]:
        """Iterate over the items whose key starts with `prefix`, in order of arrival."""
        self._ensure_index()
        start = _encoded(prefix)
        return self._items("WHERE key >= ? AND key < ? ORDER BY rowid", start, start + b"\xff")

    def first_repeat(self) -> tuple[Item, Item] | None:
        """Return the first two items of the earliest key that repeats, or None if none does."""
        self._ensure_index()
        repeated = "SELECT key FROM items GROUP BY key HAVING count(*) > 1 ORDER BY min(rowid)"
        pair = list(self._items(f"WHERE key = ({repeated} LIMIT 1) ORDER BY rowid LIMIT 2"))
        return (pair[0], pair[1]) if pair else None

    def _unpack(self, packed: bytes) -> Item:
        number, values = pickle.loads(packed)
        shape: Callable[..., Item] = self._types[number]
        return shape(*values)

    def _ensure_index(self) -> None:
        """Index the keys on first need, since one sort is far quicker than many insertions."""
        if not self._indexed:
            self._query("CREATE INDEX IF NOT EXISTS by_key ON items (key)")
            self._indexed = True

    def _items(self, clauses: str, *parameters: bytearray) -> Iterator[Item]:
        cursor, rows = self._query(f"SELECT item FROM items {clauses}", *parameters)
        while rows:
            for (packed,) in rows:
                yield self._unpack(packed)
            try:
                with self._lock:
                    rows = cursor.fetchmany(ROWS_AT_ONCE)
            except sqlite3.Error as error:
                raise _disk_error(error) from None

    def _query(self, query: str, *parameters: bytearray) -> tuple[sqlite3.Cursor, list[Any]]:
        """Save what is waiting, then return the query's cursor and its first rows."""
        try:
            with self._lock:
                if self._unsaved:
                    rows = ", ".join(["(?, ?)"] * (len(self._unsaved) // 2))
                    self._sql.execute(f"INSERT INTO items VALUES {rows}", self._unsaved)
                    self._unsaved.clear()
                cursor = self._sql.execute(query, parameters)
                return cursor, cursor.fetchmany(ROWS_AT_ONCE)
        except sqlite3.Error as error:
            raise _disk_error(error) from None


def _encoded(key: str) -> bytearray:
    """Encode a key as UTF-8, which sorts as Python does. sqlite3 binds `bytes` more slowly."""
    return bytearray(key, "utf-8", "surrogatepass")


def _disk_error(error: sqlite3.Error) -> Incomplete:
    return Incomplete(
        f"a temporary file could not be written ({error}). "
        "Free some space, or set TMPDIR to a folder that has some, then run again."
    )
