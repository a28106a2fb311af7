"""The inverse of a run's writes, less whatever people have changed since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tagctl.policy.change import (
    Change,
    ExactChange,
    Origin,
    PageChange,
    change_to,
    change_type,
    namespace_name,
    set_to,
)
from tagctl.policy.check import TOO_MANY_VALUES, new_violations
from tagctl.policy.document import NO_PAGE, Document, Scopes, renamed_scopes
from tagctl.reconcile.decided import Decided
from tagctl.registry.model import Registry


@dataclass(frozen=True)
class NetWrite:
    """All that one run did to one subject, which can take several writes."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    renames: dict[str, str]
    scopes_before: Scopes | None = None
    scopes_after: Scopes | None = None
    pages: tuple[str, str] | None = None
    """If it stored or deleted the text: the content hashes before and after."""

    @property
    def added(self) -> set[str]:
        """The tags that the run put on."""
        return set(self.after) - set(self.before)

    @property
    def removed(self) -> set[str]:
        """The tags that the run took off."""
        return set(self.before) - set(self.after)


def net_write(writes: Sequence[Change], scopes_before: Scopes | None) -> NetWrite:
    """Sum one run's writes to one subject."""
    before = after = writes[0].was or ()
    for write in writes:
        after = write.applied_to(after)
    renames = {old: new for write in writes for old, new in write.renames.items()}
    first, last = writes[0], writes[-1]
    pages = None if last.page is None else (first.content_hash or NO_PAGE, last.page)
    return NetWrite(before, after, renames, scopes_before, last.scopes, pages)


def inverse(
    registry: Registry, net: NetWrite, live: Document, disturbed: bool, decided: Decided
) -> Change | None:
    """The change that undoes what can still be undone of `net`, if any can.

    `disturbed` says that a write did not hold, so a tag that is gone was not a person's choice.
    `decided` is what people have decided apart from the run, which stands.
    """
    shape = change_type(live.kind)
    why = dict.fromkeys([*net.before, *net.after], Origin.REVERT)
    if issubclass(shape, ExactChange):
        if live.tags != net.after or net.after == net.before:
            return None
        if shape.is_to_setting:
            return set_to(live, net.before, Origin.REVERT)
        return change_to(live, net.before, why, {})
    if net.pages:
        return _page_inverse(net, net.pages, live, decided)
    tags = [
        tag
        for tag in live.tags
        if tag not in net.added or registry.read(tag).external or tag in decided.has
    ]
    for tag in sorted(net.removed - set(tags)):
        # It stays away if a person has taken off what replaced it.
        declined = tag in net.renames and net.renames[tag] not in live.tags and not disturbed
        if not (declined or decided.forbids(tag)) and _has_room(registry, tag, net, tags):
            tags.append(tag)
    renames = {new: old for old, new in net.renames.items() if new in net.added}
    change = change_to(live, tags, why, renames)
    if change is None or net.scopes_after is None:
        return change
    untouched = live.scopes == net.scopes_after
    scopes = (
        net.scopes_before if untouched else renamed_scopes(live.explicit_scopes, change.renames)
    )
    return replace(change, scopes=scopes or None)


def _page_inverse(
    net: NetWrite, pages: tuple[str, str], live: Document, decided: Decided
) -> Change | None:
    """Put the old text back with its tags, unless the page has since been edited or tagged."""
    old, new = pages
    if live.content_hash != new or (old == NO_PAGE and set(live.tags) - set(net.after)):
        return None
    kept = (tag for tag in live.tags if tag not in net.added)
    tags = () if old == NO_PAGE else tuple(dict.fromkeys([*kept, *sorted(net.removed)]))
    change = PageChange.between(live.tags, tags, id=live.id, content_hash=new, page=old)
    why = dict.fromkeys(["page", *change.add, *change.remove], Origin.REVERT)
    change = replace(change, why=why)
    return None if decided.objection(change, {}) else change


def _has_room(registry: Registry, tag: str, net: NetWrite, others: list[str]) -> bool:
    if registry.read(tag).external:
        return False
    crowding = new_violations(registry, net.before, [*others, tag])
    return not any(
        (v.code, v.subject) == (TOO_MANY_VALUES, namespace_name(registry, tag)) for v in crowding
    )


def is_part_of_inverse(change: Change, net: NetWrite) -> bool:
    """Whether a change that claims to be a revert undoes only what the run did."""
    if change.is_to_setting:
        return change.becomes == net.before
    if change.page is not None and (change.page, change.content_hash) != net.pages:
        return False
    if change.page == NO_PAGE:
        return not change.add
    claimed = change.only(Origin.REVERT)
    return set(claimed.add) <= net.removed and set(claimed.remove) <= net.added
