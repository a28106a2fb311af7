"""A complete listing from an API that has only offsets, while other writers move its rows."""

from collections.abc import Callable
from typing import Any

from tagctl.errors import Incomplete

MAX_PASSES = 5
# One page for most banks, and few enough rows that a page stays below the limit on a reply.
PAGE_ROWS = 50_000

Row = dict[str, Any]
Rows = tuple[list[Row], int | None]
"""Rows, and the total if the server gave one."""


def list_all(fetch: Callable[[int], Rows], what: str) -> list[Row]:
    """Every row once. `fetch` takes an offset, and should ask for PAGE_ROWS in a stable order.

    One page is the usual case. More are read with overlap.
    """
    rows: dict[str, Row] = {}
    for _ in range(MAX_PASSES):
        if _one_pass(fetch, rows):
            return list(rows.values())
    raise Incomplete(
        f"could not get a complete list of {what}: rows kept going missing. Run again."
    )


def total_of(page: Row) -> int | None:
    """How many rows a page says that there are in all, unless it only guesses."""
    total = page.get("total")
    return total if isinstance(total, int) and not page.get("total_is_estimate") else None


def _one_pass(fetch: Callable[[int], Rows], rows: dict[str, Row]) -> bool:
    """Add what the pages hold to `rows`. True if nothing can have been missed."""
    offset, unbroken = 0, True
    totals: list[int] = []
    seen: set[str] = set()
    last_page: set[str] | None = None
    while True:
        items, total = fetch(offset)
        ids = {item["id"] for item in items}
        rows.update((item["id"], item) for item in items)
        if total is not None:
            totals.append(total)
        # Deletions pull rows up past the offset. Sharing a row with the pages before rules it out.
        if offset and len(last_page or ()) > 1 and not ids & seen:
            unbroken = False
        at_end = total is not None and offset + len(items) >= total
        if at_end or not items or (total is None and ids <= seen):
            # The total is a separate query, so it may be off by a concurrent write.
            return unbroken and len(rows) >= min(totals, default=0)
        seen |= ids
        last_page = ids
        offset += max(1, len(items) - max(1, len(items) // 4))
