"""What tagctl's past writes to one subject come to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tagctl.policy.change import Change, Origin
from tagctl.registry.tags import name_of

# These take a tag off because of one text, so it may well come back with the next.
_PASSING = (Origin.REVERT, Origin.RULE, Origin.INGEST)
_RESPELLINGS = (Origin.ALIAS, Origin.DEPRECATED, Origin.RENAME)


class Source(NamedTuple):
    """How a tag first came to a document, whatever restored or respelt it since."""

    origin: str | None
    content_hash: str | None
    is_copied: bool


@dataclass
class History:
    """What tagctl's past writes to one subject come to."""

    added: dict[str, Change] = field(default_factory=dict)
    removed: dict[str, Change] = field(default_factory=dict)
    """Like `added`: each tag whose last write still stands, with that write."""
    sources: dict[str, Source] = field(default_factory=dict)
    """For each tag that tagctl gave, and did not merely respell."""
    erasures: int = 0
    """How often a write found an earlier one undone."""

    def renamed_to(self, tag: str) -> str | None:
        """What a removed tag lives on as, through every rename since. None if nothing."""
        for _ in range(len(self.removed)):
            heir = self.removed[tag].renames.get(tag)
            if heir is None or heir not in self.removed:
                return heir
            tag = heir
        return None

    def is_copied(self, tag: str) -> bool:
        """Whether tagctl took the tag from the text's front matter."""
        return tag in self.added and tag in self.sources and self.sources[tag].is_copied


def replay(writes: Iterable[Change]) -> History:
    """Build a subject's history from its writes, oldest first."""
    history = History()
    # What a removal displaced, in case it is reverted.
    earlier: dict[str, Change] = {}
    for write in writes:
        _forget_what_is_superseded(history, write)
        for tag in write.remove:
            if displaced := history.added.pop(tag, None):
                earlier[tag] = displaced
            history.removed.pop(tag, None)
            if write.why.get(tag) not in _PASSING:
                history.removed[tag] = write
        for tag in (*write.add, *_given_again(write)):
            history.removed.pop(tag, None)
            if write.why.get(tag) != Origin.REVERT:
                history.added[tag] = write
                _note_source(history, write, tag)
            elif tag in earlier:
                history.added[tag] = earlier.pop(tag)
    return history


def _given_again(write: Change) -> list[str]:
    """The tags that came with a page and were there before, so are not in the journal's `add`."""
    if not write.is_to_page:
        return []
    kept = (tag for tag in write.was or () if tag not in write.remove)
    return [tag for tag in kept if write.why.get(tag) == Origin.INGEST]


def _forget_what_is_superseded(history: History, write: Change) -> None:
    before = write.was or ()
    missing = [tag for tag in history.added if tag not in before]
    history.erasures += bool(missing or history.removed.keys() & before)
    # A new value in a namespace takes over from one that had gone missing there, as does a page.
    refilled = {name_of(tag) for tag in write.add}
    for tag in missing:
        if name_of(tag) in refilled or write.is_to_page:
            del history.added[tag]
    if (released := set(write.releases)) and not write.is_revert:
        for record in (history.added, history.removed, history.sources):
            for tag in [tag for tag in record if released & {tag, name_of(tag)}]:
                del record[tag]


def _note_source(history: History, write: Change, tag: str) -> None:
    why = write.why.get(tag)
    if why in _RESPELLINGS:
        old = next((old for old, new in write.renames.items() if new == tag), None)
        if old in history.sources:
            history.sources[tag] = history.sources[old]
    elif why != Origin.RESTORE:
        history.sources[tag] = Source(why, write.hash_after, tag in write.copied)
