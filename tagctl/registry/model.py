"""The registry resolved for its consumers: ask it what any tag means."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import product

from tagctl.registry.pattern import Pattern
from tagctl.registry.schema import BareSpec, Named, NamespaceSpec, RegistrySpec
from tagctl.registry.tags import value_of
from tagctl.util.patterns import any_glob, fold, literal_text

# Hindsight answers 500 to a tag that overflows its index row, at about 2,700 bytes.
MAX_TAG_BYTES = 2_000

# Any language's, but not a GUID in braces.
_PLACEHOLDER = re.compile(r"\{(?![0-9A-Fa-f-]{36}\})[^{}]*\}|\$[A-Z_]{2,}|%\(\w+\)s|<%")


class Defect(StrEnum):
    """What can be wrong with one tag. The values are finding codes."""

    ALIASED = "aliased-tag"
    DEPRECATED = "deprecated-tag"
    MALFORMED = "malformed-tag"
    UNKNOWN_NAMESPACE = "unknown-namespace"
    UNKNOWN_VALUE = "unknown-value"
    UNKNOWN_BARE = "unknown-bare-tag"


def well_formed(part: str) -> bool:
    """Whether a tag, or a part of one, is text that a store can hold and a person can see."""
    return (
        bool(part.strip())
        and (part.isprintable() or not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", part))
        and len(part.encode()) <= MAX_TAG_BYTES
    )


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


class _NameIndex:
    """Finds a registered name by itself, by an alias, or by a loose spelling of either."""

    def __init__(self, specs: Mapping[str, Named | BareSpec]) -> None:
        self._exact = {alias: name for name, spec in specs.items() for alias in spec.aliases}
        self._exact |= {name: name for name in specs}
        self._loose: dict[str, set[str]] = {}
        for spelling, name in self._exact.items():
            self._loose.setdefault(fold(spelling), set()).add(name)

    def find(self, spelling: str) -> str | None:
        """Return the registered name, or None if no name fits, or several do."""
        if spelling in self._exact:
            return self._exact[spelling]
        names = self._loose.get(fold(spelling), ())
        return next(iter(names)) if len(names) == 1 else None


class Namespace:
    """One namespace of a registry, which can look up its values by any spelling."""

    def __init__(self, name: str, spec: NamespaceSpec) -> None:
        self.name = name
        self.spec = spec
        self._values = _NameIndex(spec.values)
        self.pattern = None if spec.pattern is None else Pattern(spec.pattern)

    def tag(self, value: str) -> str:
        """Join this namespace's name and a value, as in `scope:global`."""
        return f"{self.name}:{value}"

    def find_listed(self, spelling: str) -> str | None:
        """Return the listed value that a spelling or an alias stands for, or None."""
        return self._values.find(spelling)

    def find_value(self, spelling: str) -> str | None:
        """Return the value that a spelling stands for, listed or allowed by the pattern."""
        if known := self.find_listed(spelling):
            return known
        if self.pattern is None:
            return None
        if self.pattern.matches(spelling):
            return spelling
        stripped = spelling.strip()
        if stripped != spelling and self.pattern.matches(stripped):
            return stripped
        if spelling in self.pattern.too_slow_for:
            return None
        # If several letter cases fit, the pattern shuts this value out for another reason.
        cases = {stripped.lower(), stripped.upper(), stripped.capitalize()} - {stripped}
        fitting = list(filter(self.pattern.matches, cases))
        return fitting[0] if len(fitting) == 1 else None

    @property
    def unclassified_tag(self) -> str | None:
        """The tag that means "evaluated, and no value fits", if the namespace has one."""
        return None if self.spec.unclassified is None else self.tag(self.spec.unclassified)

    @cached_property
    def offered(self) -> dict[str, str]:
        """The values that a model may choose, with their descriptions."""
        if self.spec.set_by != "model" or self.spec.deprecated:
            return {}
        return {
            value: spec.description.strip()
            for value, spec in self.spec.values.items()
            if not (spec.deprecated or spec.reserved) and value != self.spec.unclassified
        }

    @cached_property
    def question(self) -> str:
        """A digest of all that a model is told of this namespace. Verdicts last as long as it."""
        return _digest([self.name, self.spec.description.strip(), self.spec.max, self.offered])[:16]


@dataclass(frozen=True, slots=True)
class ResolvedTag:
    """What the registry makes of one tag."""

    tag: str
    defect: Defect | None = None
    namespace: Namespace | None = None
    """The namespace that the tag fills, even with a wrong value."""
    replacement: str | None = None
    external: bool = False

    @property
    def canonical(self) -> str:
        """The tag as it should be written."""
        return self.replacement or self.tag

    @property
    def repairable(self) -> bool:
        """Whether it has a replacement that tagctl is allowed to write."""
        return self.replacement is not None and not (self.external or self.is_template)

    @property
    def is_current(self) -> bool:
        """Whether it is a current tag, or a spelling of one."""
        return self.defect is None or self.replacement is not None

    @property
    def is_reserved(self) -> bool:
        """Whether only a person may give it."""
        values = self.namespace.spec.values if self.namespace else {}
        spec = values.get(value_of(self.canonical))
        return spec is not None and spec.reserved

    @property
    def is_template(self) -> bool:
        """Whether it has a placeholder such as `{project}`, and so must never be written."""
        if _PLACEHOLDER.search(self.tag) is None:
            return False
        return not (self.namespace and value_of(self.canonical) in self.namespace.spec.values)


class Registry:
    """A loaded taxonomy: the namespaces, bare patterns, constraints and rules."""

    def __init__(self, spec: RegistrySpec) -> None:
        self.spec = spec
        self.namespaces = {name: Namespace(name, each) for name, each in spec.namespaces.items()}
        self.required = [ns for ns in self.namespaces.values() if ns.spec.required]
        self.classifiable = [ns for ns in self.namespaces.values() if ns.offered]
        self._names = _NameIndex(spec.namespaces)
        self.bare = [Pattern(each) for each in spec.bare_patterns]
        self._bare_names = _NameIndex(spec.bare_tags)
        literals = filter(None, map(literal_text, spec.bare_patterns))
        self._bare_literals = _NameIndex(dict.fromkeys(literals, BareSpec()))
        self.read = lru_cache(maxsize=65_536)(self._read)
        """Resolve any tag: its namespace, what is wrong with it, and what should replace it."""

    @cached_property
    def digest(self) -> str:
        """A hash that changes with the registry's meaning, not its comments or encoding."""
        return f"sha256:{_digest(self.spec.model_dump(exclude_defaults=True))}"

    @cached_property
    def constrained(self) -> re.Pattern[str]:
        """A pattern that matches each tag that some constraint names."""
        constraints = self.spec.constraints
        return any_glob(
            g for each in constraints for g in (each.if_, *each.requires, *each.excludes)
        )

    @cached_property
    def hidden(self) -> list[str]:
        """The tags whose memories the guard leaves out of recalls."""
        return [
            namespace.tag(value)
            for namespace in self.namespaces.values()
            for value, spec in namespace.spec.values.items()
            if spec.hidden
        ]

    def keeps(self, namespace: Namespace | None) -> bool:
        """Whether the guard carries a namespace's stored tags through a retain.

        By default it does where tagctl itself gives tags. Any other namespace may name owners.
        """
        if namespace is None:
            return False
        if namespace.spec.keep is not None:
            return namespace.spec.keep
        return namespace.spec.set_by == "model" or namespace in self._filled_by_rules

    @cached_property
    def _filled_by_rules(self) -> set[Namespace | None]:
        return {self.read(tag).namespace for rule in self.spec.rules for tag in rule.gives}

    def find_namespace(self, spelling: str) -> Namespace | None:
        """Return the namespace that a name, an alias or a loose spelling stands for, or None."""
        name = self._names.find(spelling)
        return None if name is None else self.namespaces[name]

    def listed_tags(self) -> Iterator[str]:
        """Yield every tag that the registry spells out and has not deprecated."""
        for namespace in self.namespaces.values():
            for value, spec in namespace.spec.values.items():
                if not (spec.deprecated or namespace.spec.deprecated):
                    yield namespace.tag(value)

    def spellings(self, tag: str) -> list[str]:
        """The tag, and every other that the registry names and that means the same."""
        meaning = self.read(tag)
        if not meaning.is_current:
            return [tag]
        if meaning.namespace is None:
            aliases = self.spec.bare_tags.get(meaning.canonical, BareSpec()).aliases
            return list(dict.fromkeys([tag, meaning.canonical, *aliases]))
        values = {value_of(tag), value_of(meaning.canonical)}
        # A pattern's values are listed nowhere, but their namespace may have other names.
        unlisted = (f"{name}:{value}" for name in self._namespace_names for value in sorted(values))
        named = (*self._listed_spellings.get(meaning.canonical, ()), *unlisted)
        alike = (each for each in named if self.read(each).canonical == meaning.canonical)
        return list(dict.fromkeys([tag, meaning.canonical, *alike]))

    @cached_property
    def _namespace_names(self) -> list[str]:
        return [name for ns in self.namespaces.values() for name in (ns.name, *ns.spec.aliases)]

    @cached_property
    def _listed_spellings(self) -> dict[str, list[str]]:
        """Each listed value and alias, under each name for its namespace, by what it means."""
        spellings: dict[str, list[str]] = {}
        for namespace in self.namespaces.values():
            names = [
                name
                for name in self._namespace_names
                if (found := self.find_namespace(name))
                and namespace.name in (found.name, found.spec.replaced_by)
            ]
            for value, spec in namespace.spec.values.items():
                for name, spelling in product(names, (value, *spec.aliases)):
                    tag = f"{name}:{spelling}"
                    spellings.setdefault(self.read(tag).canonical, []).append(tag)
        return spellings

    def successor(self, namespace: Namespace, value: str) -> str | None:
        """Return the tag that the registry names in place of a deprecated one, or None."""
        spec = namespace.spec.values.get(value)
        if spec and spec.replaced_by:
            is_tag = ":" in spec.replaced_by and spec.replaced_by not in namespace.spec.values
            return spec.replaced_by if is_tag else namespace.tag(spec.replaced_by)
        return f"{namespace.spec.replaced_by}:{value}" if namespace.spec.replaced_by else None

    def _read(self, tag: str, trail: tuple[str, ...] = ()) -> ResolvedTag:
        """Resolve a tag. `trail` has the replacements followed so far, to stop at a cycle."""
        name, colon, spelling = tag.partition(":")
        namespace = self.find_namespace(name) if colon else None
        if namespace is None:
            return self._read_without_namespace(tag)
        external = namespace.spec.set_by == "external"
        if not spelling.strip():
            return ResolvedTag(tag, Defect.MALFORMED, external=external)
        value = namespace.find_value(spelling)
        if value is None and namespace.spec.deprecated:
            value = spelling.strip()
        if value is None or not well_formed(namespace.tag(value)):
            closed = namespace.spec.pattern is None and well_formed(tag)
            defect = Defect.UNKNOWN_VALUE if closed else Defect.MALFORMED
            return ResolvedTag(tag, defect, namespace, external=external)
        listed = namespace.spec.values.get(value)
        if namespace.spec.deprecated or (listed and listed.deprecated):
            return self._read_deprecated(tag, namespace, value, trail)
        if tag != namespace.tag(value):
            return ResolvedTag(tag, Defect.ALIASED, namespace, namespace.tag(value), external)
        return ResolvedTag(tag, None, namespace, external=external)

    def _read_deprecated(
        self, tag: str, namespace: Namespace, value: str, trail: tuple[str, ...]
    ) -> ResolvedTag:
        external = namespace.spec.set_by == "external"
        successor = self.successor(namespace, value)
        if successor is not None and successor not in trail:
            end = self._read(successor, (*trail, successor))
            if end.defect is None or end.replacement:
                external = external or end.external
                return ResolvedTag(tag, Defect.DEPRECATED, end.namespace, end.canonical, external)
        return ResolvedTag(tag, Defect.DEPRECATED, namespace, external=external)

    def _read_without_namespace(self, tag: str) -> ResolvedTag:
        if not well_formed(tag):
            return ResolvedTag(tag, Defect.MALFORMED)
        if known := self._find_bare(tag):
            if known == tag:
                return ResolvedTag(tag)
            return ResolvedTag(tag, Defect.ALIASED, replacement=known)
        if tag.startswith("#"):
            plain = self._read(tag.lstrip("#"))
            if plain.is_current:
                defect = plain.defect or Defect.ALIASED
                return replace(plain, tag=tag, defect=defect, replacement=plain.canonical)
            if plain.namespace:
                return replace(plain, tag=tag)
        name, colon, value = tag.partition(":")
        if not colon:
            return ResolvedTag(tag, Defect.UNKNOWN_BARE)
        is_whole = name.strip() and value.strip()
        return ResolvedTag(tag, Defect.UNKNOWN_NAMESPACE if is_whole else Defect.MALFORMED)

    def _find_bare(self, tag: str) -> str | None:
        """Return the allowed tag with no namespace that a spelling stands for, or None."""
        if named := self._bare_names.find(tag):
            return named
        if any(pattern.matches(tag) for pattern in self.bare):
            return tag
        return self._bare_literals.find(tag)
