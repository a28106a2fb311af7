"""Warnings: a registry that works, but invites drift or gives a model too little to go on."""

from collections.abc import Mapping

from tagctl.registry.model import Registry
from tagctl.registry.schema import Named
from tagctl.registry.similar import lookalikes
from tagctl.registry.source import KeyPath, Source


def lint_style(registry: Registry, source: Source) -> None:
    _check_spellings(registry.spec.namespaces, ("namespaces",), "namespaces", source)
    for namespace in registry.namespaces.values():
        path = ("namespaces", namespace.name, "values")
        # Another system's spellings are not this registry's to choose.
        if namespace.spec.set_by != "external":
            _check_spellings(namespace.spec.values, path, namespace.name, source)
        for value, description in namespace.offered.items():
            if not description:
                message = f"{namespace.tag(value)} has no description, so a model must guess."
                source.report("missing-description", (*path, value), message, "warning")


def _check_spellings(specs: Mapping[str, Named], path: KeyPath, label: str, source: Source) -> None:
    names = [name for name, spec in specs.items() if not spec.deprecated]
    position = {name: at for at, name in enumerate(names)}
    for pair in lookalikes(names):
        first, second = sorted(pair, key=position.__getitem__)
        message = f'{label}: "{second}" is very like "{first}". If they are one, make it an alias.'
        source.report("near-duplicate", (*path, second), message, "warning")
    hyphens, underscores = ([name for name in names if mark in name] for mark in "-_")
    if hyphens and underscores:
        usual, odd = sorted(
            (hyphens, underscores), key=lambda group: (-len(group), position[group[0]])
        )
        for name in odd:
            message = f'{label}: "{name}" mixes "_" and "-" with names such as "{usual[0]}".'
            source.report("mixed-separators", (*path, name), message, "warning")
