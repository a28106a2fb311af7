"""What changed between two registries, and which changes strand tags that are already stored."""

from collections.abc import Iterator
from dataclasses import dataclass

from tagctl.errors import closest
from tagctl.registry.model import Defect, Namespace, Registry
from tagctl.registry.schema import Named, Spec
from tagctl.registry.source import Source

_STILL_KNOWN = (None, Defect.ALIASED, Defect.DEPRECATED)


@dataclass(frozen=True, slots=True)
class Difference:
    """One change to a namespace, a value or a section of the registry."""

    kind: str
    """added, removed, renamed, deprecated or changed."""
    name: str
    detail: str = ""


def differences(old: Registry, new: Registry) -> list[Difference]:
    """List what changed from one registry to another. A name kept as an alias is a rename."""
    found: list[Difference] = []
    counterparts = {name: new.find_namespace(name) for name in old.namespaces}
    for name, counterpart in counterparts.items():
        if counterpart is None:
            found.append(Difference("removed", name))
        else:
            found += _compare(name, old.namespaces[name].spec, counterpart.name, counterpart.spec)
            found += _value_differences(old.namespaces[name], counterpart)
    for name, namespace in new.namespaces.items():
        if namespace not in counterparts.values():
            found.append(Difference("added", name))
    for section in ("bare", "constraints", "rules"):
        if getattr(old.spec, section) != getattr(new.spec, section):
            found.append(Difference("changed", section))
    return found


def _value_differences(old: Namespace, new: Namespace) -> Iterator[Difference]:
    counterparts = {value: new.find_value(value) for value in old.spec.values}
    for value, counterpart in counterparts.items():
        if counterpart is None or counterpart not in new.spec.values:
            yield Difference("removed", old.tag(value))
        else:
            before, after = old.spec.values[value], new.spec.values[counterpart]
            yield from _compare(new.tag(value), before, new.tag(counterpart), after)
    carried_over = set(counterparts.values())
    for value in new.spec.values:
        if value not in carried_over:
            yield Difference("added", new.tag(value))


def _compare(old_name: str, old: Named, new_name: str, new: Named) -> Iterator[Difference]:
    if old_name != new_name:
        yield Difference("renamed", old_name, f"to {new_name}")
    elif new.deprecated and not old.deprecated:
        detail = f"for {new.replaced_by}" if new.replaced_by else ""
        yield Difference("deprecated", old_name, detail)
    elif keys := _changed_keys(old, new):
        yield Difference("changed", old_name, ", ".join(keys))


def _changed_keys(old: Spec, new: Spec) -> list[str]:
    keys = (key for key in type(old).model_fields if key != "values")
    return [key for key in keys if getattr(old, key) != getattr(new, key)]


def lint_changes(old: Registry, new: Registry, source: Source) -> None:
    """Report the changes that would make stored tags or documents invalid.

    Removing what the old registry had already deprecated ends a migration, and is allowed.
    """
    for before in old.namespaces.values():
        after = new.find_namespace(before.name)
        if before.spec.deprecated:
            continue
        if after is None:
            _report_lost_namespace(before, old, new, source)
            continue
        _check_values(before, after, new, source)
        _check_limits(before, after, source)
        for alias in before.spec.aliases:
            if new.find_namespace(alias) is None:
                _report_lost_alias(alias, after, source)
    was_required = {new.find_namespace(namespace.name) for namespace in old.required}
    for namespace in new.required:
        if namespace not in was_required:
            _report_new_requirement(namespace, source)
    for pattern in old.spec.bare_patterns:
        if pattern not in new.spec.bare_patterns:
            message = f'bare: "{pattern}" is gone. Audit first, for tags that only it allowed.'
            source.report("pattern-changed", ("bare",), message, "warning")
    for index, constraint in enumerate(new.spec.constraints):
        if constraint not in old.spec.constraints:
            message = (
                f"the constraint on {constraint.if_} is new. Audit for documents that break it."
            )
            source.report("constraint-added", ("constraints", index), message, "warning")


def _report_lost_namespace(lost: Namespace, old: Registry, new: Registry, source: Source) -> None:
    suggestion = closest(lost.name, new.namespaces.keys() - old.namespaces.keys()) or "NEW"
    message = (
        f'namespace "{lost.name}" was removed, so its stored tags become unknown. Keep it with '
        f'"deprecated: true" (and "replaced_by: {suggestion}"), or give {suggestion} '
        f'"aliases: [{lost.name}]". Then run `tagctl plan` and apply it.'
    )
    source.report("namespace-removed", ("namespaces",), message)


def _check_values(old: Namespace, new: Namespace, registry: Registry, source: Source) -> None:
    place = ("namespaces", new.name, "values")
    for value, spec in old.spec.values.items():
        if spec.deprecated or new.spec.deprecated:
            continue
        if registry.read(old.tag(value)).defect not in _STILL_KNOWN:
            suggestion = closest(value, new.spec.values.keys() - old.spec.values.keys()) or "NEW"
            message = (
                f"{old.tag(value)} was removed, so stored copies become unknown. Keep it as "
                f'"{value}: {{deprecated: true, replaced_by: {suggestion}}}", or give {suggestion} '
                f'"aliases: [{value}]". Then run `tagctl plan` and apply it.'
            )
            source.report("value-removed", place, message)
            continue
        for alias in spec.aliases:
            if new.find_value(alias) not in new.spec.values:
                _report_lost_alias(old.tag(alias), new, source)


def _report_lost_alias(alias: str, namespace: Namespace, source: Source) -> None:
    message = f'alias "{alias}" was removed, so it will no longer be repaired. Apply a plan first.'
    source.report("alias-removed", ("namespaces", namespace.name), message, "warning")


def _check_limits(old: Namespace, new: Namespace, source: Source) -> None:
    path, before, after = ("namespaces", new.name), old.spec, new.spec
    if after.max is not None and (before.max is None or after.max < before.max):
        message = (
            f"{new.name}: max fell from {before.max or 'any number'} to {after.max}, so documents "
            "with more become errors. Find them with `tagctl audit` and remove the extra values, "
            'then add "lint_ignore: [max-tightened]" for this change.'
        )
        source.report("max-tightened", (*path, "max"), message)
    if before.pattern is not None and after.pattern is None and not after.deprecated:
        message = (
            f"{new.name}: the pattern was removed, so every unlisted value becomes unknown. List "
            'those that `tagctl audit` finds, then add "lint_ignore: [pattern-removed]".'
        )
        source.report("pattern-removed", path, message)
    elif before.pattern is not None and after.pattern not in (None, before.pattern):
        message = (
            f"{new.name}: the pattern changed. Audit for values that only the old one allowed."
        )
        source.report("pattern-changed", (*path, "pattern"), message, "warning")


def _report_new_requirement(namespace: Namespace, source: Source) -> None:
    name = namespace.name
    fill = f"`tagctl sweep --namespace {name}`" if namespace.offered else "a rule and `tagctl plan`"
    message = (
        f"{name} is now required, so every document without it becomes an error. Fill it first "
        f'with {fill}, then add "lint_ignore: [required-tightened]" for this change.'
    )
    source.report("required-tightened", ("namespaces", name, "required"), message)
