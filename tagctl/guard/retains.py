"""Take one retain through the guard. Whatever goes wrong, its items come back, and soon."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tagctl.guard import log
from tagctl.guard.items import Decision, Item, Row, decide, decide_unnamed
from tagctl.registry.model import Registry

SECONDS_FOR_A_DOCUMENT = 3.0
_AS_SENT = "bank %r, document %.200r goes through as it was sent"


@dataclass(frozen=True)
class Retain:
    """One call of the server's hook."""

    bank: str
    items: list[Item]
    read: Callable[[str], Awaitable[Row | None]]
    """Fetches a stored document."""
    document_id: str | None = None
    """For the items that name none."""
    may_be_queued: bool = True
    """False in the worker, after which no validator sees the items again."""
    writable: Sequence[str] | None = None
    """The globs of the tags that the caller may write, if the server limits them."""
    shows_scopes: bool = True


async def guard_retain(registry: Registry, retain: Retain, *, is_guarded: bool) -> list[Item]:
    """Return the items to store. Unless `is_guarded`, only log what would change."""
    items = list(retain.items)
    for id, places in _by_document(retain).items():
        own = [items[at] for at in places]
        try:
            async with asyncio.timeout(SECONDS_FOR_A_DOCUMENT):
                row = await retain.read(id) if id else None
                # On a thread, so that a slow pattern or a long text holds up nothing else.
                decision, new = await asyncio.to_thread(_rewrite, registry, retain, id, own, row)
        except TimeoutError as error:
            log.failed(error, f"{_AS_SENT}, and so does the rest of its batch", retain.bank, id)
            break
        except Exception as error:
            log.failed(error, _AS_SENT, retain.bank, id)
            continue
        if not _may_be_written(decision, retain.writable):
            log.warn(f"{_AS_SENT}: its caller may not write the right tags", retain.bank, id)
            continue
        _log(retain, id, decision, is_changed=new != own, is_guarded=is_guarded)
        for at, item in zip(places, new if is_guarded else own, strict=True):
            items[at] = item
    return items


def _by_document(retain: Retain) -> dict[str, list[int]]:
    """Where each document's items are. Those with no id are under the empty one."""
    places: dict[str, list[int]] = {}
    for at, item in enumerate(retain.items):
        if isinstance(item, dict):
            id = item.get("document_id") or retain.document_id or ""
            places.setdefault(str(id), []).append(at)
    return places


def _rewrite(
    registry: Registry, retain: Retain, id: str, items: list[Item], row: Row | None
) -> tuple[Decision, list[Item]]:
    if id:
        is_queued, shows_scopes = not retain.may_be_queued, retain.shows_scopes
        decision = decide(registry, id, items, row, is_queued=is_queued, shows_scopes=shows_scopes)
    else:
        decision = decide_unnamed(registry, items)
    return decision, decision.applied_to(registry, items, retain.may_be_queued)


def _may_be_written(decision: Decision, writable: Sequence[str] | None) -> bool:
    """The server would refuse the whole retain for one tag of ours that is out of bounds."""
    added = set(decision.merged.tags) - set(decision.sent)
    return writable is None or all(any(fnmatchcase(t, glob) for glob in writable) for t in added)


def _log(
    retain: Retain, id: str, decision: Decision, *, is_changed: bool, is_guarded: bool
) -> None:
    # A queued retain is seen twice: when it is submitted, and by the worker.
    where = "" if retain.may_be_queued else ", in the worker"
    merged, subject = decision.merged, f"bank %r, document %.200r{where}: "
    if is_changed:
        added = [tag for tag in merged.tags if tag not in decision.sent]
        removed = [tag for tag in decision.sent if tag not in merged.tags]
        verb = "changed" if is_guarded else "would change"
        scopes = ", and its observation scopes are kept" if decision.scopes else ""
        words = f"{subject}{verb} what was sent by +%.2000r -%.2000r{scopes}"
        log.tell(words, retain.bank, id, added, removed)
    if is_guarded and merged.refused:
        words = f"{subject}%.2000r is left out, since it conflicts with the document's other tags"
        log.warn(words, retain.bank, id, merged.refused)
    if is_guarded and merged.lost:
        words = f"{subject}loses %.2000r, which this retain replaces, withdraws or conflicts with"
        log.warn(words, retain.bank, id, merged.lost)
