"""A retain's items, as Hindsight hands them to a validator, and what the guard makes of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tagctl.policy import retain
from tagctl.policy.document import Document
from tagctl.policy.front_matter import Unreadable
from tagctl.policy.retain import Merged
from tagctl.policy.rules import reads_front_matter, with_front_matter, with_text_tested
from tagctl.registry.model import Registry
from tagctl.util.times import parse_time

Item = dict[str, Any]
Row = Mapping[str, Any]
"""A stored document, as the engine's `get_document` gives it."""

SENT = "tagctl_sent"
"""The key under which an item keeps what its client sent, from the submit to the worker."""
_REWRITTEN = ("tags", "observation_scopes")


@dataclass(frozen=True)
class Decision:
    """What all the items of one document are stored with."""

    merged: Merged
    sent: list[str]
    scopes: Any = None
    """Observation scopes for the items that name none."""

    def applied_to(self, registry: Registry, item: Item, *, may_be_queued: bool) -> Item:
        """The item with these tags. One that needs no change is returned as it is."""
        new = dict(item)
        if set(self.merged.tags) != set(item.get("tags") or ()):
            new["tags"] = list(self.merged.tags)
        scopes = _repaired_scopes(registry, item.get("observation_scopes") or self.scopes)
        if scopes:
            new["observation_scopes"] = scopes
        if may_be_queued and new != item:
            # By the time a worker takes it, tags carried now would pass for the client's own.
            new[SENT] = {key: item[key] for key in _REWRITTEN if key in item}
        return new


def as_sent(item: Item) -> Item:
    """An item without what the guard did to it when it was submitted."""
    if not isinstance(item, dict) or SENT not in item:
        return item
    # A reprocess replays the stored parameters, and with them the key of an earlier retain.
    if item.get("force_reextract"):
        return {key: value for key, value in item.items() if key != SENT}
    return {k: v for k, v in item.items() if k not in (SENT, *_REWRITTEN)} | dict(item[SENT])


def decide(
    registry: Registry, id: str, items: Sequence[Item], row: Row | None, *, shows_scopes: bool
) -> Decision:
    """Decide on one document's items. Several are appends that the worker has folded together.

    `shows_scopes` is False for a server that goes on showing a scope after a rename.
    """
    first, now = items[0], datetime.now(UTC)
    sent = [_tags_of(item) for item in items]
    stored, scopes = list(row["tags"] or ()) if row else [], None
    if row and first.get("force_reextract"):
        return Decision(Merged(stored, [], []), sent[0])
    if row and first.get("update_mode") == "append":
        merged, scopes = retain.for_append(registry, sent[0], stored), row.get("observation_scopes")
    elif row:
        old = Document(id, tuple(stored), "")
        with suppress(Unreadable):
            old = with_front_matter(old, row.get("original_text") or "")
        date = parse_time(row.get("created_at")) or now
        new = _document(registry, id, items, date, needs_front_matter=bool(old.front_matter))
        merged = retain.for_replacement(registry, new, old, now)
    else:
        merged = retain.for_new(registry, _document(registry, id, items, now), now)
    # The server stores folded turns under the first one's tags, so each gets them all.
    for later in sent[1:]:
        joined = retain.join(registry, merged.tags, later, merged.tags)
        merged = Merged(joined.tags, merged.refused + joined.refused, merged.lost + joined.lost)
    if not (shows_scopes or _are_current(registry, scopes, merged.tags)):
        scopes = None
    return Decision(merged, list(dict.fromkeys(tag for tags in sent for tag in tags)), scopes)


def _tags_of(item: Item) -> list[str]:
    tags = item.get("tags") or []
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise TypeError("an item's tags are not a list of strings")
    return tags


def _document(
    registry: Registry,
    id: str,
    items: Sequence[Item],
    date: datetime,
    needs_front_matter: bool = False,
) -> Document:
    first, text = items[0], "\n".join(item.get("content") or "" for item in items)
    document = Document(id, tuple(_tags_of(first)), "", metadata=first.get("metadata") or {})
    document = with_text_tested(registry, replace(document, date=date), text)
    if needs_front_matter or reads_front_matter(registry):
        with suppress(Unreadable):  # A plan warns of it.
            return with_front_matter(document, text)
    return document


def _repaired_scopes(registry: Registry, scopes: Any) -> Any:
    """Explicit scopes follow their tags' repairs. The name of a mode stays as it is."""
    if not isinstance(scopes, list):
        return scopes
    readings = ([registry.read(tag) for tag in scope] for scope in scopes)
    return [[each.canonical if each.repairable else each.tag for each in row] for row in readings]


def _are_current(registry: Registry, scopes: Any, tags: Sequence[str]) -> bool:
    """Whether scopes name only the document's tags. Others may be from before a rename."""
    if not isinstance(scopes, list):
        return True
    return all(tag in tags for scope in _repaired_scopes(registry, scopes) for tag in scope)
