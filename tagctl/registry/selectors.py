"""Check a tag or a glob that a setting selects memories by, such as an observation scope's."""

from tagctl.errors import did_you_mean
from tagctl.registry.lint import can_match
from tagctl.registry.model import Registry
from tagctl.registry.similar import lookalikes
from tagctl.registry.tags import value_of


def why_unmatched(registry: Registry, glob: str) -> str | None:
    """Return a message if a glob matches no tag that the registry allows."""
    if can_match(registry, glob):
        return None
    globs = [namespace.tag("*") for namespace in registry.namespaces.values()]
    return f'"{glob}" matches no tag that the registry allows.{did_you_mean(glob, globs)}'


def why_likely_typo(registry: Registry, tag: str) -> str | None:
    """Return a message if only a pattern allows a tag, and it is very like a listed one."""
    namespace, value = registry.read(tag).namespace, value_of(tag)
    if namespace is None or value in namespace.spec.values:
        return None
    for pair in lookalikes([value, *namespace.spec.values]):
        if value in pair:
            (listed,) = set(pair) - {value}
            return f'"{tag}" is very like {namespace.tag(listed)}. If it is meant, list it.'
    return None
