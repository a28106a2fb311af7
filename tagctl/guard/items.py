"""A retain's items, as Hindsight hands them to a validator, and what the guard makes of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tagctl.policy import retain
from tagctl.policy.check import new_violations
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
    """What the items of one document are stored with."""

    merged: Merged
    """The document's tags, which are those of all its items."""
    tags: list[list[str]]
    """Each item's."""
    sent: list[str]
    scopes: Any = None
    """Observation scopes for the items that name none."""

    def applied_to(self, registry: Registry, items: list[Item], may_be_queued: bool) -> list[Item]:
        """The items with these tags. One that needs no change stays equal to what was sent."""
        changed = []
        for item, tags in zip(items, self.tags, strict=True):
            new = dict(item)
            if set(tags) != set(item.get("tags") or ()):
                new["tags"] = list(tags)
            if scopes := _repaired_scopes(registry, item.get("observation_scopes") or self.scopes):
                new["observation_scopes"] = scopes
            if may_be_queued and new != item:
                # By the time a worker takes it, tags carried now would pass for the client's own.
                new[SENT] = {key: item[key] for key in _REWRITTEN if key in item}
            changed.append(new)
        return changed


def as_sent(item: Item) -> Item:
    """An item without what the guard did to it when it was submitted."""
    if not isinstance(item, dict) or SENT not in item:
        return item
    # A reprocess replays the stored parameters, and with them the key of an earlier retain.
    if item.get("force_reextract"):
        return {key: value for key, value in item.items() if key != SENT}
    return {k: v for k, v in item.items() if k not in (SENT, *_REWRITTEN)} | dict(item[SENT])


def decide(
    registry: Registry,
    id: str,
    items: Sequence[Item],
    row: Row | None,
    *,
    is_queued: bool,
    shows_scopes: bool,
) -> Decision:
    """Decide on one document's items: the parts of a batch, or appends that the worker folded.

    `shows_scopes` is False for a server that goes on showing a scope after a rename.
    """
    sent = [_tags_of(item) for item in items]
    every_sent = _union(sent)
    if row and items[0].get("force_reextract"):
        stored = list(row["tags"] or ())
        return Decision(Merged(stored, [], []), [stored] * len(items), every_sent)
    if is_queued:
        # The server stores folded turns under the first one's tags, so each gets them all.
        merged = _merge(registry, id, items, sent[0], row)
        for later in sent[1:]:
            joined = retain.join(registry, merged.tags, later, merged.tags)
            merged = Merged(joined.tags, merged.refused + joined.refused, merged.lost + joined.lost)
        tags = [merged.tags] * len(items)
    else:
        # A part's facts have that part's tags, so one owner's must not spread to another's.
        merged = _merge(registry, id, items, every_sent, row)
        own = [retain.repaired(registry, each) for each in sent]
        shared = set(merged.tags) - set(_union(own))
        shared |= set(retain.kept(registry, row["tags"] or ()) if row else ())
        tags = [[tag for tag in merged.tags if tag in shared or tag in each] for each in own]
    scopes = row.get("observation_scopes") if row and _is_append(items) else None
    is_named = all(item.get("observation_scopes") for item in items)
    if is_named or not (shows_scopes or _are_current(registry, scopes, merged.tags)):
        scopes = None
    return Decision(merged, tags, every_sent, scopes)


def decide_unnamed(registry: Registry, items: Sequence[Item]) -> Decision:
    """Decide on the items that have no id. The server may make one document of them, or several."""
    sent = [_tags_of(item) for item in items]
    tags = [_merge(registry, "", [item], _tags_of(item), None).tags for item in items]
    refused = []
    if new_violations(registry, _union(sent), _union(tags)):
        ruled, tags = _union(tags), [retain.repaired(registry, each) for each in sent]
        refused = [tag for tag in ruled if tag not in _union(tags)]
    return Decision(Merged(_union(tags), refused, []), tags, _union(sent))


def _merge(
    registry: Registry, id: str, items: Sequence[Item], sent: list[str], row: Row | None
) -> Merged:
    now = datetime.now(UTC)
    if not row:
        return retain.for_new(registry, _document(registry, id, items, sent, now), now)
    old = Document(id, tuple(row["tags"] or ()), "")
    if _is_append(items):
        return retain.for_append(registry, sent, old.tags)
    with suppress(Unreadable):
        old = with_front_matter(old, row.get("original_text") or "")
    date = parse_time(row.get("created_at")) or now
    new = _document(registry, id, items, sent, date, needs_front_matter=bool(old.front_matter))
    return retain.for_replacement(registry, new, old, now)


def _is_append(items: Sequence[Item]) -> bool:
    """As on the server, the first item that names a mode decides."""
    return next(filter(None, (item.get("update_mode") for item in items)), None) == "append"


def _union(lists: Sequence[list[str]]) -> list[str]:
    return list(dict.fromkeys(tag for tags in lists for tag in tags))


def _tags_of(item: Item) -> list[str]:
    tags = item.get("tags") or []
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise TypeError("an item's tags are not a list of strings")
    return tags


def _document(
    registry: Registry,
    id: str,
    items: Sequence[Item],
    tags: list[str],
    date: datetime,
    needs_front_matter: bool = False,
) -> Document:
    first, text = items[0], "\n".join(item.get("content") or "" for item in items)
    document = Document(id, tuple(tags), "", metadata=first.get("metadata") or {})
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
