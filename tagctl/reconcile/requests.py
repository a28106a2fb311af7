"""Renames and removals that the operator asks for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from tagctl.errors import InputError, did_you_mean
from tagctl.markup.program import ANY_PROGRAM, OBSIDIAN, Program
from tagctl.policy.typed_tags import from_vault_spelling
from tagctl.registry.model import Registry
from tagctl.registry.tags import value_of
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True)
class Requests:
    """The `--rename` and `--remove` options of one plan."""

    renames: Mapping[str, str] = field(default_factory=dict)
    """A tag or a glob to a tag, or `old:*` to `new:*`."""
    removals: tuple[str, ...] = ()
    """Globs."""
    program: Program = ANY_PROGRAM
    """The one in whose spelling they may be given, and whose nested tags follow a rename."""

    def __bool__(self) -> bool:
        return bool(self.renames or self.removals)

    def in_terms_of(self, program: Program) -> "Requests":
        """The same requests, for a document that this program reads."""
        return self if program == self.program else replace(self, program=program)

    def naming(self, registry: Registry, tag: str) -> str | None:
        """Return the request that covers a tag under any of its spellings, or None.

        A rename of the tag wins over a removal, and a removal over a rename of a glob, of a tag
        that it is nested in, or of its namespace. No request covers an external tag.
        """
        resolved = registry.read(tag)
        if resolved.external or not self:
            return None
        return next(self._covering((tag, resolved.canonical)), None)

    def new_name(self, registry: Registry, tag: str) -> str | None:
        """Return what a tag is to be renamed to, or None if no rename covers it."""
        old = self.naming(registry, tag) or ""
        if old not in self.renames:
            return None
        program, new, canonical = self.program, self.renames[old], registry.read(tag).canonical
        if new.endswith(":*"):
            return registry.read(new.removesuffix("*") + value_of(canonical)).canonical
        for spelling in (tag, canonical):
            for parent in program.parents(spelling):
                if program.comparable(parent) == program.comparable(old):
                    child = program.spelling_of(new) + program.spelling_of(spelling)[len(parent) :]
                    return registry.read(program.tag_for(child)).canonical
        return program.tag_for(new)

    def _covering(self, spellings: tuple[str, str]) -> Iterator[str]:
        """Yield the requests that cover a tag with these spellings, the strongest first."""
        comparable, olds = self.program.comparable, self._olds
        forms = [comparable(spelling) for spelling in spellings]
        yield from (olds[form] for form in forms if form in olds)
        for glob in (*self.removals, *self._merges):
            if glob and any(glob_matches(comparable(glob), form) for form in forms):
                yield glob
        for spelling in spellings:
            for parent in map(comparable, self.program.parents(spelling)):
                new = self.renames.get(olds.get(parent, ""))
                # Moved below itself, a tag's children would move further with each plan.
                if new and not comparable(new).startswith(f"{parent}/"):
                    yield olds[parent]
        for spelling in spellings:
            namespace, colon, _ = spelling.partition(":")
            if colon and comparable(f"{namespace}:*") in olds:
                yield olds[comparable(f"{namespace}:*")]

    @cached_property
    def _olds(self) -> dict[str, str]:
        return {self.program.comparable(old): old for old in self.renames}

    @cached_property
    def _merges(self) -> list[str]:
        return [old for old, new in self.renames.items() if "*" in old and not new.endswith(":*")]


def parse_requests(
    registry: Registry, renames: Iterable[tuple[str, str]], removals: Iterable[str]
) -> Requests:
    """Check renames and removals against the registry and each other. Raises InputError."""
    new_names: dict[str, str] = {}
    for old, new in renames:
        if old.endswith(("/*", ":*")) and new.endswith(("/*", ":*")):
            old, new = OBSIDIAN.tag_for(old), OBSIDIAN.tag_for(new)
        new = from_vault_spelling(registry, new)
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
        if old == new or (new_names[old] != new and _overlap(old, new))
    ]
    if chained:
        raise InputError(f"--rename: {min(chained)} is both an old and a new name. Use two plans.")
    return Requests(new_names, removals)


def _overlap(old: str, new: str) -> bool:
    """Whether an old name and a new one can mean the same tag, in a vault or outside one."""
    olds = (old, OBSIDIAN.tag_for(old))
    return any(glob_matches(new, each) or glob_matches(each, new) for each in olds)


def _check_rename(registry: Registry, old: str, new: str) -> None:
    is_move = new.endswith(":*")
    has_stray_glob = "*" in (old if is_move else new).removesuffix(":*")
    if not old.strip("*") or old.endswith(":*") != is_move or has_stray_glob:
        raise InputError(
            f'--rename: "{old}={new}" must be TAG=TAG, GLOB=TAG to merge some tags, or '
            "old:*=new:* for a namespace."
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
