"""The one judge of a set of tags: it makes findings, selects work and vets planned results."""

from collections.abc import Iterable
from functools import lru_cache

from tagctl.registry.constraints import breaches
from tagctl.registry.model import Registry, ResolvedTag
from tagctl.util.value_class import value

MISSING_REQUIRED = "missing-required"
TOO_MANY_VALUES = "too-many-values"
BROKEN_CONSTRAINT = "broken-constraint"


@value
class Violation:
    """One way in which a set of tags breaks the registry."""

    code: str
    subject: str
    """The tag, the namespace or the constraint at fault."""
    tags: frozenset[str] = frozenset()
    """The tags that make it so. Without one of them it is milder, or gone."""


def check(registry: Registry, tags: Iterable[str]) -> tuple[Violation, ...]:
    """Find what is wrong with a set of tags.

    A misspelt tag is one violation: for every other purpose it counts as what it means.
    """
    return _check(registry, tuple(tags))


# A large corpus often has far fewer sets of tags than documents.
@lru_cache(maxsize=16_384)
def _check(registry: Registry, tags: tuple[str, ...]) -> tuple[Violation, ...]:
    readings = [registry.read(tag) for tag in dict.fromkeys(tags)]
    violations = [Violation(r.defect, r.tag, frozenset([r.tag])) for r in readings if r.defect]
    # Left out, a session's id or a free keyword no longer makes each set a new one.
    bound = tuple(r.tag for r in readings if _is_bound(registry, r))
    return (*violations, *_check_together(registry, bound))


def _is_bound(registry: Registry, reading: ResolvedTag) -> bool:
    """Whether a tag can matter to the others on its document."""
    namespace = reading.namespace
    if namespace and (namespace.spec.required or namespace.spec.max):
        return True
    return registry.constrained.match(reading.canonical) is not None


@lru_cache(maxsize=16_384)
def _check_together(registry: Registry, tags: tuple[str, ...]) -> list[Violation]:
    readings, violations = [registry.read(tag) for tag in tags], []
    filled: dict[str, set[str]] = {}
    for reading in readings:
        if reading.namespace:
            filled.setdefault(reading.namespace.name, set()).add(reading.canonical)
    for namespace in registry.required:
        if namespace.name not in filled:
            violations.append(Violation(MISSING_REQUIRED, namespace.name))
    for name, values in filled.items():
        if len(values) > (registry.namespaces[name].spec.max or len(values)):
            violations.append(Violation(TOO_MANY_VALUES, name, frozenset(values)))
    for breach in breaches(registry, {reading.canonical for reading in readings}):
        violations.append(Violation(BROKEN_CONSTRAINT, breach.rule, breach.tags))
    return violations


def new_violations(
    registry: Registry, before: Iterable[str], after: Iterable[str]
) -> list[Violation]:
    """The violations in `after` that `before` did not have, or had in a milder form."""
    known = check(registry, before)
    return [
        new
        for new in check(registry, after)
        if not any(
            (old.code, old.subject) == (new.code, new.subject) and new.tags <= old.tags
            for old in known
        )
    ]
