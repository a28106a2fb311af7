"""Does a registry agree with itself? These are the checks on its namespaces and values."""

import re
import warnings
from collections.abc import Callable, Mapping

from tagctl.errors import did_you_mean
from tagctl.patterns import fold
from tagctl.registry.model import Defect, Namespace, Registry, well_formed
from tagctl.registry.schema import Named
from tagctl.registry.source import KeyPath, Source


def lint_vocabulary(registry: Registry, source: Source, dropped: set[KeyPath]) -> None:
    if not registry.namespaces and not registry.spec.bare:
        message = "there are no namespaces, so nothing would be checked. Add one."
        source.report("empty-namespace", ("namespaces",), message)
    _check_names(registry.spec.namespaces, ("namespaces",), "namespace", source)
    for index, pattern in enumerate(registry.spec.bare):
        _check_pattern(pattern, ("bare", index), "bare", source)
    for namespace in registry.namespaces.values():
        path = ("namespaces", namespace.name)
        _check_names(namespace.spec.values, (*path, "values"), namespace.name, source)
        if namespace.spec.pattern is not None:
            _check_pattern(namespace.spec.pattern, (*path, "pattern"), namespace.name, source)
        # What was dropped for its shape has been reported, and its absence is not news.
        if not any(gone[:2] == path for gone in dropped):
            _check_namespace(namespace, path, source)
            _check_namespace_replacement(registry, namespace, path, source)
            _check_value_replacements(registry, namespace, path, source)


def _check_names(specs: Mapping[str, Named], path: KeyPath, label: str, source: Source) -> None:
    forbids_colon = path == ("namespaces",)
    owners = {fold(name): name for name in specs}
    for name, spec in specs.items():
        for spelling in (name, *spec.aliases):
            has_colon = forbids_colon and ":" in spelling
            if has_colon or spelling != spelling.strip() or not well_formed(spelling):
                fault = "a colon" if has_colon else "no text, outer spaces or a control character"
                message = f'{label}: "{spelling}" has {fault}, so no tag can match it. Rename it.'
                source.report("invalid-name", (*path, name), message)
        for alias in spec.aliases:
            owner = owners.setdefault(fold(alias), name)
            if owner != name:
                message = f'{label}: alias "{alias}" points at both {owner} and {name}. Keep one.'
                source.report("alias-collision", (*path, name, "aliases", alias), message)
        if spec.replaced_by is not None and not spec.deprecated:
            message = f'{label}: "{name}" has replaced_by, so it needs "deprecated: true" too.'
            source.report("bad-replacement", (*path, name, "replaced_by"), message)


def _check_pattern(pattern: str, path: KeyPath, label: str, source: Source) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        message = f'{label}: "{pattern}" is not a regular expression: {error}.'
        source.report("bad-pattern", path, message)


def _check_namespace(namespace: Namespace, path: KeyPath, source: Source) -> None:
    name, spec = namespace.name, namespace.spec
    if not (spec.values or spec.pattern or spec.deprecated):
        message = f'{name}: no value is allowed. Give it "values" or a "pattern".'
        source.report("empty-namespace", path, message)
    elif spec.set_by == "model" and not spec.deprecated and not namespace.offered:
        message = f"{name}: a model chooses only from listed values, and there are none to offer."
        source.report("nothing-to-offer", (*path, "set_by"), message, "warning")
    if spec.required and spec.deprecated:
        message = f"{name}: a deprecated namespace cannot be required."
        source.report("invalid-value", (*path, "required"), message)
    if spec.unclassified is not None:
        listed = spec.values.get(spec.unclassified)
        if listed is None or listed.deprecated:
            message = f'{name}: unclassified names "{spec.unclassified}", not a current value.'
            hint = did_you_mean(spec.unclassified, spec.values) if listed is None else ""
            source.report("bad-unclassified", (*path, "unclassified"), message + hint)


def _check_namespace_replacement(
    registry: Registry, namespace: Namespace, path: KeyPath, source: Source
) -> None:
    heir, specs = namespace.spec.replaced_by, registry.spec.namespaces
    if heir is None:
        return
    if heir not in specs:
        message = f'{namespace.name}: replaced_by names "{heir}", which is not a namespace.'
        source.report(
            "bad-replacement", (*path, "replaced_by"), message + did_you_mean(heir, specs)
        )
    elif loop := _loop(namespace.name, lambda n: specs[n].replaced_by if n in specs else None):
        source.report("circular-replacement", (*path, "replaced_by"), loop)
    elif namespace.spec.deprecated:
        for value, spec in namespace.spec.values.items():
            if not spec.deprecated and not registry.read(namespace.tag(value)).replacement:
                message = (
                    f'{namespace.tag(value)} has nowhere to go: {heir} has no "{value}". '
                    "Add it there, or deprecate it here."
                )
                source.report("bad-replacement", (*path, "values", value), message)


def _check_value_replacements(
    registry: Registry, namespace: Namespace, path: KeyPath, source: Source
) -> None:
    def successor(tag: str) -> str | None:
        name, _, value = tag.partition(":")
        owner = registry.namespaces.get(name)
        return registry.successor(owner, value) if owner else None

    for value, spec in namespace.spec.values.items():
        tag, place = namespace.tag(value), (*path, "values", value, "replaced_by")
        if not spec.deprecated or spec.replaced_by is None:
            continue
        heir = registry.read(successor(tag) or "")
        if loop := _loop(tag, successor):
            source.report("circular-replacement", place, loop)
        elif heir.defect is Defect.DEPRECATED and not heir.replacement:
            message = f"{tag}: replaced_by names {heir.tag}, which is deprecated and leads nowhere."
            source.report("bad-replacement", place, message)
        elif heir.defect not in (None, Defect.DEPRECATED):
            hint = did_you_mean(heir.tag, registry.listed_tags())
            message = f'{tag}: replaced_by names "{spec.replaced_by}", which is not a value.{hint}'
            source.report("bad-replacement", place, message)


def _loop(start: str, successor: Callable[[str], str | None]) -> str | None:
    """A message if following replacements from `start` comes round again."""
    trail = [start]
    while (step := successor(trail[-1])) is not None:
        if step in trail:
            return f"replacements go in a circle: {' → '.join([*trail, step])}. End it at one."
        trail.append(step)
    return None
