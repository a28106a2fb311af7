"""What constraints mean: which ones a set of tags breaks, and whether any set can meet them."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass

from tagctl.registry.model import Registry
from tagctl.registry.tags import name_of
from tagctl.util.patterns import glob_matches

# Past this many tries a constraint is given the benefit of the doubt.
_MAX_TRIES = 2_000
_ANYTHING = "…"


@dataclass(frozen=True, slots=True)
class Breach:
    """A constraint that is broken, in words, and the tags that break it."""

    rule: str
    tags: frozenset[str]
    wanted: str | None = None
    """The glob that one more tag could match to mend it. None when a tag has to go."""


def breaches(registry: Registry, tags: Set[str]) -> Iterator[Breach]:
    """Yield each way in which one document's tags break the registry's constraints."""
    for constraint in registry.spec.constraints:
        triggers = frozenset(tag for tag in tags if glob_matches(constraint.if_, tag))
        if not triggers:
            continue
        for glob in constraint.requires:
            if not any(glob_matches(glob, tag) for tag in tags):
                yield Breach(f"{constraint.if_} requires {glob}", triggers, glob)
        for glob in constraint.excludes:
            # A tag does not exclude itself, so "a:x excludes a:*" means that a:x stands alone.
            excluded = {tag for tag in tags if glob_matches(glob, tag) and triggers != {tag}}
            if excluded:
                yield Breach(f"{constraint.if_} excludes {glob}", triggers | excluded)


def can_never_hold(registry: Registry, glob: str) -> str | None:
    """Return a tag that matches the glob and that no valid document could have, or None."""
    search = _Search(registry)
    return next((tag for tag in search.matching(glob) if not search.can_complete({tag})), None)


def can_hold_together(registry: Registry, tags: set[str]) -> bool:
    """Whether some valid document could have all of these tags."""
    return _Search(registry).can_complete(tags)


def examples_of(registry: Registry, glob: str) -> list[str]:
    """List the registry's tags that match a glob, or one that is made up if none does."""
    return _Search(registry).matching(glob) or [glob.replace("*", _ANYTHING)]


class _Search:
    """A bounded search for a set of tags that meets every constraint, max and requirement."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._tries = 0
        self._tags = dict.fromkeys(registry.listed_tags())
        # What a pattern allows cannot be listed, so one made-up tag stands for each glob's share.
        globs = [f"{ns.name}:*" for ns in registry.namespaces.values()]
        globs += [g for each in registry.spec.constraints for g in (each.if_, *each.requires)]
        for glob in globs:
            owner = registry.namespaces.get(name_of(glob))
            is_open = owner.spec.pattern if owner else registry.spec.bare
            if is_open:
                self._tags[glob.replace("*", _ANYTHING)] = None

    def matching(self, glob: str) -> list[str]:
        """List the candidate tags that match a glob."""
        return [tag for tag in self._tags if glob_matches(glob, tag)]

    def can_complete(self, tags: set[str]) -> bool:
        """Whether adding tags can make this set valid."""
        self._tries += 1
        if self._tries > _MAX_TRIES or len(tags) > 200:
            return True
        specs = self._registry.spec.namespaces
        counts = Counter(name_of(tag) for tag in tags)
        for name, count in counts.items():
            limit = specs[name].max if name in specs else None
            if limit is not None and count > limit:
                return False
        wanted = [breach.wanted for breach in breaches(self._registry, tags)]
        if None in wanted:
            return False
        wanted += [f"{ns.name}:*" for ns in self._registry.required if ns.name not in counts]
        # A glob that nothing can match is another finding, and not a reason for this one.
        options = [found for glob in wanted if glob and (found := self.matching(glob))]
        if not options:
            return True
        return any(self.can_complete(tags | {tag}) for tag in min(options, key=len))
