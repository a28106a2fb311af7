"""Take one retain through the guard. Whatever goes wrong, its items come back."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tagctl.guard import log
from tagctl.guard.items import Item, Rewriter, Row, remembering, tags_of
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.retain import kept
from tagctl.registry.model import Registry
from tagctl.state.decisions import DecisionLog

# Giving up erases the document's repairs, so this is for a read that hangs, not a busy server.
SECONDS_FOR_A_DOCUMENT = 20.0

_AS_SENT = "bank %r, document %.200r goes through as it was sent"


@dataclass(frozen=True)
class Retain:
    """One call of the server's hook, with what is known of its bank."""

    bank: str
    items: list[Item]
    read: Callable[[str], Awaitable[Row | None]]
    """Fetches a stored document."""
    document_id: str | None = None
    """The id of the items that name none."""
    may_be_queued: bool = True
    """False in the worker, after which no validator sees the items again."""
    writable: Sequence[str] | None = None
    """The globs of the tags that the caller may write, if the server limits them."""
    skipped: Container[str] = ()
    """The ids of the documents to leave alone."""
    decisions: DecisionLog | None = None
    labelled: frozenset[str] = frozenset()
    """The namespaces in which an added tag could never be taken off the facts."""


async def guard_retain(registry: Registry, retain: Retain, *, is_guarded: bool) -> list[Item]:
    """Return the items to store. Unless `is_guarded`, only log what would change."""
    items = list(retain.items)
    for id, places in _by_document(retain).items():
        if id and id in retain.skipped:
            continue
        sent = [items[at] for at in places]
        try:
            async with asyncio.timeout(SECONDS_FOR_A_DOCUMENT):
                row = await retain.read(id) if id else None
                # On a thread, so that a slow pattern or a long text holds up nothing else.
                rewritten = await asyncio.to_thread(_rewrite, registry, retain, id, sent, row)
        except TimeoutError as error:
            log.failed(error, f"{_AS_SENT}, and so does the rest of its batch", retain.bank, id)
            break
        except Exception as error:
            log.failed(error, _AS_SENT, retain.bank, id)
            continue
        if not _may_be_written(sent, rewritten, retain.writable):
            log.warn(f"{_AS_SENT}: its caller may not write the right tags", retain.bank, id)
            continue
        _log_change(retain, id, sent, rewritten, is_guarded)
        if not is_guarded:
            continue
        _log_loss(registry, retain, id, row, rewritten)
        for at, item in zip(places, rewritten, strict=True):
            items[at] = remembering(items[at], item) if retain.may_be_queued else item
    return items


def _by_document(retain: Retain) -> dict[str, list[int]]:
    """Return where each document's items are. Those with no id are under the empty one."""
    places: dict[str, list[int]] = {}
    for at, item in enumerate(retain.items):
        if isinstance(item, dict):
            id = item.get("document_id") or retain.document_id or ""
            places.setdefault(str(id), []).append(at)
    return places


def _rewrite(
    registry: Registry, retain: Retain, id: str, items: list[Item], row: Row | None
) -> list[Item]:
    lines = retain.decisions.of(("document", id)) if retain.decisions else []
    rewriter = Rewriter(registry, retain.labelled, Decided(registry, lines))
    if not id:
        return rewriter.rewrite_unnamed(items)
    if retain.may_be_queued:
        return rewriter.rewrite(id, items, row)
    return rewriter.rewrite_queued(id, items, row)


def _may_be_written(
    sent: list[Item], rewritten: list[Item], writable: Sequence[str] | None
) -> bool:
    """Whether our tags are within bounds. The server would refuse the whole retain for one."""
    if writable is None:
        return True
    added = set(tags_of(rewritten)) - set(tags_of(sent))
    return all(any(fnmatchcase(tag, glob) for glob in writable) for tag in added)


def _log_change(
    retain: Retain, id: str, sent: list[Item], rewritten: list[Item], is_guarded: bool
) -> None:
    if rewritten == sent:
        return
    before, after = tags_of(sent), tags_of(rewritten)
    added = [tag for tag in after if tag not in before]
    removed = [tag for tag in before if tag not in after]
    verb = "changed" if is_guarded else "would change"
    words = f"{_subject(retain)}: {verb} what was sent by +%.2000r -%.2000r"
    if rewritten[0].get("observation_scopes") != sent[0].get("observation_scopes"):
        words += ", and its observation scopes"
    log.tell(words, retain.bank, id, added, removed)


def _log_loss(
    registry: Registry, retain: Retain, id: str, row: Row | None, rewritten: list[Item]
) -> None:
    stored = kept(registry, row["tags"] or ()) if row else []
    if lost := [tag for tag in stored if tag not in tags_of(rewritten)]:
        words = f"{_subject(retain)}: loses %.2000r, which this retain replaces or withdraws"
        log.warn(words, retain.bank, id, lost)


def _subject(retain: Retain) -> str:
    # A queued retain is seen twice: when it is submitted, and by the worker.
    where = "" if retain.may_be_queued else ", in the worker"
    return f"bank %r, document %.200r{where}"
