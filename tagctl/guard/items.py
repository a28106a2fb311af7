"""A retain's items, as Hindsight hands them to a validator, and the tags that they should have."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from tagctl.bank.labels import is_in
from tagctl.bank.probe import OVERRULED
from tagctl.markup.front_matter import Unreadable
from tagctl.policy.check import new_violations
from tagctl.policy.document import Document
from tagctl.policy.rules import reads_front_matter, with_front_matter, with_text_tested
from tagctl.reconcile import retain
from tagctl.reconcile.decided import UNDECIDED, Decided
from tagctl.reconcile.dependants import glob_under_new_name
from tagctl.registry.model import Registry
from tagctl.util.times import parse_time

Item = dict[str, Any]
Row = Mapping[str, Any]
"""A stored document, as the engine's `get_document` gives it."""

SENT = "tagctl_sent"
"""The key under which an item keeps what its client sent, from the submit to the worker."""
_REWRITTEN = ("tags", "observation_scopes", OVERRULED)


class Rewriter:
    """Gives items their tags: what each was sent with, respelt, and what the guard adds.

    Args:
        registry: What tags mean, and which are kept.
        labelled: Namespaces in which nothing is added, since a fact could never lose it again.
        decided: What people have decided about the document, which overrides all else.
    """

    def __init__(
        self,
        registry: Registry,
        labelled: frozenset[str] = frozenset(),
        decided: Decided = UNDECIDED,
    ) -> None:
        self._registry = registry
        self._labelled = labelled
        self._decided = decided
        self._now = datetime.now(UTC)

    def rewrite(self, id: str, items: Sequence[Item], row: Row | None) -> list[Item]:
        """Rewrite one document's items. A part's facts have that part's tags, so none spreads."""
        if row and items[0].get("force_reextract"):
            # A reprocess sends the tags that the document had when it was queued.
            return [_with_tags(item, row["tags"] or ()) for item in items]
        added = self._added(id, items, row)
        if self._decided:
            stored = tags_of([dict(row or {})])
            rewritten = [self._as_decided(item, added, stored) for item in items]
        else:
            rewritten = [self._rewritten(item, added) for item in items]
        if row and _is_append(items):
            return self._with_stored_scopes(rewritten, row)
        return rewritten

    def rewrite_queued(self, id: str, items: Sequence[Item], row: Row | None) -> list[Item]:
        """Rewrite items in the worker, which stores queued turns under the first one's tags."""
        first, *later = items
        if later and _is_append(items):
            registry = self._registry
            newest_first = tags_of(reversed(later))
            offered = [tag for tag in newest_first if not registry.read(tag).external]
            joined = retain.added_to_append(registry, self._respelt([first]), offered)
            first = self._rewritten(first, joined)
        return self.rewrite(id, [first, *later], row)

    def rewrite_unnamed(self, items: Sequence[Item]) -> list[Item]:
        """Rewrite the items that have no id. The server may make one document of them."""
        rewritten = [self._rewritten(item, self._added("", [item], None)) for item in items]
        if new_violations(self._registry, self._respelt(items), tags_of(rewritten)):
            return [self._rewritten(item, []) for item in items]
        return rewritten

    def _added(self, id: str, items: Sequence[Item], row: Row | None) -> list[str]:
        registry, now = self._registry, self._now
        if not row:
            return retain.added_to_new(registry, self._document(id, items, now), now)
        old = Document(id, tuple(row["tags"] or ()), "")
        with suppress(Unreadable):
            old = with_front_matter(old, row.get("original_text") or "")
        if _is_append(items):
            sent = self._respelt(items)
            added = retain.added_to_append(registry, sent, old.tags)
            return added + retain.copied_again(registry, old, [*sent, *added], now)
        date = parse_time(row.get("created_at")) or now
        new = self._document(id, items, date, needs_front_matter=bool(old.front_matter))
        return retain.added_to_replacement(registry, new, old, now)

    def _rewritten(self, item: Item, added: Iterable[str]) -> Item:
        safe = [tag for tag in added if not is_in(self._labelled, tag)]
        rewritten = _with_tags(item, [*self._respelt([item]), *safe])
        if scopes := item.get("observation_scopes"):
            rewritten["observation_scopes"] = self._respelt_scopes(scopes)
        return rewritten

    def _as_decided(self, item: Item, added: list[str], stored: Sequence[str]) -> Item:
        """Return an item with its tags as people have decided, whatever it was sent with."""
        safe = [tag for tag in added if not is_in(self._labelled, tag)]
        tags = retain.as_decided(self._registry, self._decided, tags_of([item]), safe, stored)
        own = {*self._respelt([item]), *tags_of([item])}
        tags = [tag for tag in tags if tag in own or not is_in(self._labelled, tag)]
        rewritten = _with_tags(self._rewritten(item, []), tags)
        if overruled := [tag for tag in self._respelt([item]) if tag not in tags]:
            rewritten[OVERRULED] = overruled
        return rewritten

    def _with_stored_scopes(self, items: list[Item], row: Row) -> list[Item]:
        """Give the document's observation scopes to the turns that name none and change no tag.

        A turn with other tags may be for other readers, whom the old scopes would not keep apart.
        """
        stored = set(self._respelt([dict(row)]))
        scopes = self._respelt_scopes(row.get("observation_scopes"))
        if not scopes or any(set(tags_of([item])) != stored for item in items):
            return items
        # Hindsight 0.10.2 goes on showing a scope's old tag after a rename.
        if not stored.issuperset(_tags_named_by(scopes)):
            return items
        return [
            item | {"observation_scopes": item.get("observation_scopes") or scopes}
            for item in items
        ]

    def _respelt(self, items: Iterable[Item]) -> list[str]:
        return list(dict.fromkeys(retain.respelt(self._registry, tag) for tag in tags_of(items)))

    def _respelt_scopes(self, scopes: Any) -> Any:
        if not isinstance(scopes, list):
            return scopes  # The name of a mode.
        return [list(map(self._respelt_entry, scope)) for scope in scopes]

    def _respelt_entry(self, entry: str) -> str:
        if "*" in entry:
            return glob_under_new_name(self._registry, entry)
        return retain.respelt(self._registry, entry)

    def _document(
        self, id: str, items: Sequence[Item], date: datetime, needs_front_matter: bool = False
    ) -> Document:
        text = "\n".join(item.get("content") or "" for item in items)
        metadata = items[0].get("metadata") or {}
        document = Document(id, tuple(self._respelt(items)), "", metadata=metadata)
        document = with_text_tested(self._registry, replace(document, date=date), text)
        if needs_front_matter or reads_front_matter(self._registry):
            with suppress(Unreadable):  # A plan warns of it.
                return with_front_matter(document, text)
        return document


def tags_of(items: Iterable[Item]) -> list[str]:
    """Return every tag of these items, once each and in order."""
    found: list[str] = []
    for item in items:
        tags = item.get("tags") or []
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise TypeError("an item's tags are not a list of strings")
        found += tags
    return list(dict.fromkeys(found))


def remembering(sent: Item, rewritten: Item) -> Item:
    """Return the rewritten item with a note of what was sent, which `as_sent` reads.

    Without it, the tags that are carried now would pass in the worker for the client's own.
    """
    if rewritten == sent:
        return sent
    return rewritten | {SENT: {key: sent[key] for key in _REWRITTEN if key in sent}}


def as_sent(item: Item) -> Item:
    """Return an item without what the guard did to it when it was submitted."""
    if not isinstance(item, dict) or SENT not in item:
        return item
    # A reprocess replays the stored parameters, and with them the key of an earlier retain.
    if item.get("force_reextract"):
        return {key: value for key, value in item.items() if key != SENT}
    return {k: v for k, v in item.items() if k not in (SENT, *_REWRITTEN)} | dict(item[SENT])


def _with_tags(item: Item, tags: Iterable[str]) -> Item:
    """Return a copy with these tags. One that has them already stays equal to what was sent."""
    unique = list(dict.fromkeys(tags))
    if set(unique) == set(tags_of([item])):
        return dict(item)
    return item | {"tags": unique}


def _is_append(items: Sequence[Item]) -> bool:
    """Whether the items append. As on the server, the first that names a mode decides."""
    return next(filter(None, (item.get("update_mode") for item in items)), None) == "append"


def _tags_named_by(scopes: Any) -> list[str]:
    if not isinstance(scopes, list):
        return []
    return [entry for scope in scopes for entry in scope if "*" not in entry]
