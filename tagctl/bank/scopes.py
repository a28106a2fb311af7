"""Observation scopes: the tag sets under which a fact is consolidated, and so is recalled."""

from itertools import combinations

from tagctl.policy.change import Change
from tagctl.policy.document import Document, Scopes, renamed_scopes
from tagctl.util.patterns import glob_matches

Spec = Scopes | str | None
"""Lists of tags, the name of a mode, or None for the default."""
TagSets = frozenset[frozenset[str]]
# Past this, the server itself would make thousands of passes for one fact.
_MOST_COMBINED = 12


def resolved(spec: Spec, tags: frozenset[str], has_globs: bool = True) -> TagSets:
    """Return the tags of each observation that a fact with these tags can lead to."""
    found: list[frozenset[str]] = []
    if isinstance(spec, tuple):
        for scope in spec:
            own = frozenset(t for entry in scope for t in _expanded(entry, tags, has_globs))
            if own or not scope:  # A scope whose globs all miss is dropped.
                found.append(own)
    elif spec == "shared":
        found = [frozenset()]
    elif spec == "per_tag":
        found = [frozenset([tag]) for tag in tags]
    elif spec == "all_combinations":
        sizes = range(1, len(tags) + 1) if len(tags) <= _MOST_COMBINED else (1, len(tags))
        found = [frozenset(each) for size in sizes for each in combinations(tags, size)]
    return frozenset(found or [tags])


def spec_after(spec: Spec, change: Change, live: Document) -> Spec:
    """Return the scopes that a document's facts have once a change is written."""
    if not isinstance(spec, tuple):
        return spec
    if change.scopes is not None:
        return change.scopes
    before, after = set(live.tags), set(change.applied_to(live.tags))
    # The server takes one tag out and one in for a rename, whatever was meant.
    if len(before - after) == len(after - before) == 1:
        return renamed_scopes(spec, {min(before - after): min(after - before)})
    return spec


def keeps_scopes(change: Change, document: Document) -> bool:
    """Whether a document's facts are consolidated under the same tag sets after a change."""
    before = resolved(document.scopes, frozenset(document.tags))
    tags = frozenset(change.applied_to(document.tags))
    return before == resolved(spec_after(document.scopes, change, document), tags)


def _expanded(entry: str, tags: frozenset[str], has_globs: bool) -> list[str]:
    """In a scope, a glob stands for those of the fact's own tags that match it."""
    if has_globs and "*" in entry:
        return [tag for tag in tags if glob_matches(entry, tag)]
    return [entry]
