"""Renames and removals that the operator asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from tagctl.errors import InputError, did_you_mean
from tagctl.policy.change import Change, Origin, change_to
from tagctl.policy.document import Document
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True)
class Requests:
    renames: Mapping[str, str] = field(default_factory=dict)
    """Tag to tag, or `old:*` to `new:*`."""
    removals: tuple[str, ...] = ()
    """Globs."""

    def __bool__(self) -> bool:
        return bool(self.renames or self.removals)

    def naming(self, registry: Registry, tag: str) -> str | None:
        """The request that covers a tag, under any of its spellings. Never an external one."""
        reading = registry.read(tag)
        if reading.external:
            return None
        whole = [f"{each.partition(':')[0]}:*" for each in (tag, reading.canonical) if ":" in each]
        exact, moved = (
            (old for old in each if old in self.renames)
            for each in ((tag, reading.canonical), whole)
        )
        removed = (
            g for g in self.removals if glob_matches(g, tag) or glob_matches(g, reading.canonical)
        )
        return next(exact, None) or next(removed, None) or next(moved, None)

    def new_name(self, registry: Registry, tag: str) -> str | None:
        new = self.renames.get(self.naming(registry, tag) or "")
        if new is None or not new.endswith(":*"):
            return new
        return registry.read(new[:-1] + registry.read(tag).canonical.partition(":")[2]).canonical


def parse_requests(
    registry: Registry, renames: Iterable[tuple[str, str]], removals: Iterable[str]
) -> Requests:
    table: dict[str, str] = {}
    for old, new in renames:
        _check_rename(registry, old, new)
        if table.setdefault(old, new) != new:
            raise InputError(f"--rename: {old} is given two new names. Keep one.")
    removals = tuple(removals)
    for tag in (*table, *table.values(), *removals):
        if registry.read(tag).external:
            raise InputError(f"{tag} is in an external namespace, which tagctl never changes.")
    if both := table.keys() & removals:
        raise InputError(f"{min(both)} is both renamed and removed. Keep one.")
    # Run twice, a=b with b=c would carry a's documents on to c.
    chained = [
        old
        for old, new in product(table, table.values())
        if glob_matches(new, old) or glob_matches(old, new)
    ]
    if chained:
        raise InputError(f"--rename: {min(chained)} is both an old and a new name. Use two plans.")
    return Requests(table, removals)


def _check_rename(registry: Registry, old: str, new: str) -> None:
    if old.endswith(":*") != new.endswith(":*") or "*" in old.removesuffix(":*"):
        raise InputError(
            f'--rename: "{old}={new}" must be TAG=TAG, or old:*=new:* for a namespace.'
        )
    if new.endswith(":*"):
        namespace = registry.namespaces.get(new[:-2])
        if namespace is None or namespace.spec.deprecated:
            hint = did_you_mean(new[:-2], registry.namespaces)
            raise InputError(
                f'--rename: add the namespace "{new[:-2]}" to the registry first.{hint}'
            )
    elif registry.read(new).defect:
        hint = did_you_mean(registry.read(new).canonical, registry.listed_tags())
        raise InputError(f'--rename: "{new}" is not a current tag. Add it to the registry.{hint}')


def carry_renames(registry: Registry, dependant: Document, requests: Requests) -> Change | None:
    """A removal is not carried: a filter with one tag fewer would match other documents."""
    names = ((tag, requests.new_name(registry, tag)) for tag in dependant.tags)
    renames = {
        old: new for old, new in names if new and new != old and not registry.read(new).defect
    }
    why = dict.fromkeys([*renames, *renames.values()], Origin.RENAME)
    return change_to(dependant, [renames.get(tag, tag) for tag in dependant.tags], why, renames)
