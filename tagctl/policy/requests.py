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
    """The `--rename` and `--remove` options of one plan."""

    renames: Mapping[str, str] = field(default_factory=dict)
    """Tag to tag, or `old:*` to `new:*`."""
    removals: tuple[str, ...] = ()
    """Globs."""

    def __bool__(self) -> bool:
        return bool(self.renames or self.removals)

    def naming(self, registry: Registry, tag: str) -> str | None:
        """Return the request that covers a tag under any of its spellings, or None.

        A rename of the tag wins over a removal, and a removal over a rename of its namespace.
        No request covers an external tag.
        """
        resolved = registry.read(tag)
        if resolved.external:
            return None
        spellings = (tag, resolved.canonical)
        for spelling in spellings:
            if spelling in self.renames:
                return spelling
        for glob in self.removals:
            if glob and any(glob_matches(glob, spelling) for spelling in spellings):
                return glob
        for spelling in spellings:
            namespace, colon, _ = spelling.partition(":")
            if colon and f"{namespace}:*" in self.renames:
                return f"{namespace}:*"
        return None

    def new_name(self, registry: Registry, tag: str) -> str | None:
        """Return what a tag is to be renamed to, or None if no rename covers it."""
        new = self.renames.get(self.naming(registry, tag) or "")
        if new is None or not new.endswith(":*"):
            return new
        value = registry.read(tag).canonical.partition(":")[2]
        return registry.read(new.removesuffix("*") + value).canonical


def parse_requests(
    registry: Registry, renames: Iterable[tuple[str, str]], removals: Iterable[str]
) -> Requests:
    """Check renames and removals against the registry and each other. Raises InputError."""
    new_names: dict[str, str] = {}
    for old, new in renames:
        _check_rename(registry, old, new)
        if new_names.setdefault(old, new) != new:
            raise InputError(f"--rename: {old} is given two new names. Keep one.")
    removals = tuple(removals)
    for tag in (*new_names, *new_names.values(), *removals):
        if registry.read(tag).external:
            raise InputError(f"{tag} is in an external namespace, which tagctl never changes.")
    if both := new_names.keys() & removals:
        raise InputError(f"{min(both)} is both renamed and removed. Keep one.")
    # Run twice, a=b with b=c would carry a's documents on to c.
    chained = [
        old
        for old, new in product(new_names, new_names.values())
        if glob_matches(new, old) or glob_matches(old, new)
    ]
    if chained:
        raise InputError(f"--rename: {min(chained)} is both an old and a new name. Use two plans.")
    return Requests(new_names, removals)


def _check_rename(registry: Registry, old: str, new: str) -> None:
    if not old or old.endswith(":*") != new.endswith(":*") or "*" in old.removesuffix(":*"):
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
    """Return the change that renames the tags in something that chooses documents by tag.

    A removal is not carried: a filter with one tag fewer would match other documents.
    """
    renames = {}
    for old in dependant.tags:
        new = requests.new_name(registry, old)
        if new and new != old and not registry.read(new).defect:
            renames[old] = new
    why = dict.fromkeys([*renames, *renames.values()], Origin.RENAME)
    return change_to(dependant, [renames.get(tag, tag) for tag in dependant.tags], why, renames)
