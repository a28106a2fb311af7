"""A complete listing from an API that has only offsets, while other writers move its rows."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

from tagctl.errors import Incomplete

MAX_PASSES = 5
# One page for most banks, and few enough rows that a page stays below the limit on a reply.
PAGE_ROWS = 50_000
_MOST_OVERLAP = 200

Row = dict[str, Any]
Rows = tuple[list[Row], int | None]
"""Rows, and the total if the server gave one."""


def list_all(fetch: Callable[[int], Rows], what: str) -> list[Row]:
    """Return every row once. `fetch` takes an offset, and should ask for a stable order."""
    return list(each_row(fetch, what))


def each_row(fetch: Callable[[int], Rows], what: str) -> Iterator[Row]:
    """Yield every row once, and hold only one page of them. Pages are read with overlap."""
    # The hash of each id, with the last pass that saw it.
    seen: dict[int, int] = {}
    for number in range(MAX_PASSES):
        if (yield from _one_pass(fetch, seen, number)):
            return
    raise Incomplete(
        f"could not get a complete list of {what}: rows kept going missing. Run again."
    )


def total_of(page: Row) -> int | None:
    """Return how many rows a page says that there are in all, unless it only guesses."""
    total = page.get("total")
    return total if isinstance(total, int) and not page.get("total_is_estimate") else None


def _one_pass(
    fetch: Callable[[int], Rows], seen: dict[int, int], number: int
) -> Generator[Row, None, bool]:
    """Yield the rows that are new. Returns True if nothing can have been missed."""
    offset, last_size, is_unbroken = 0, 0, True
    totals: list[int] = []
    while True:
        items, total = fetch(offset)
        size, repeats = len(items), 0
        for item in items:
            key = hash(item["id"])
            if key not in seen:
                yield item
            repeats += seen.get(key) == number
            seen[key] = number
        del items  # Or two pages would be held while the next is read.
        if total is not None:
            totals.append(total)
        # Deletions pull rows up past the offset. Sharing a row with the pages before rules it out.
        if last_size > 1 and not repeats:
            is_unbroken = False
        at_end = total is not None and offset + size >= total
        if at_end or not size or (total is None and repeats == size):
            # The total is a separate query, so it may be off by a concurrent write.
            return is_unbroken and len(seen) >= min(totals, default=0)
        last_size = size
        offset += max(1, size - min(_MOST_OVERLAP, max(1, size // 4)))
