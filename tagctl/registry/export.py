"""The registry as a Hindsight bank's `entity_labels`."""

from collections.abc import Sequence
from typing import Any

from tagctl.errors import InputError, did_you_mean
from tagctl.registry.model import Namespace, Registry


def label_groups(
    registry: Registry, names: Sequence[str] = (), *, tag: bool = False
) -> list[dict[str, Any]]:
    """With no names, the namespaces that a model may set. Always in the registry's order."""
    chosen = [exportable(registry, name) for name in names] or registry.classifiable
    if not chosen:
        # Sent to a bank, an empty list would erase the labels that it has.
        raise InputError(
            'no namespace has "set_by: model" and values, so there is nothing to export. '
            "Name the namespaces that you want."
        )
    return [_group(each, tag) for each in registry.namespaces.values() if each in chosen]


def exportable(registry: Registry, name: str) -> Namespace:
    namespace = registry.find_namespace(name)
    if namespace is None:
        hint = did_you_mean(name, registry.namespaces) or " `tagctl describe` lists them."
        raise InputError(f'the registry has no namespace "{name}".{hint}')
    if namespace.spec.deprecated:
        heir = namespace.spec.replaced_by
        remedy = f"Export {heir} instead." if heir else "Leave it out."
        raise InputError(f"{namespace.name} is deprecated. {remedy}")
    if not _values(namespace):
        raise InputError(f"{namespace.name} lists no value to export. List some, or leave it out.")
    return namespace


def _group(namespace: Namespace, tag: bool) -> dict[str, Any]:
    return {
        "key": namespace.name,
        "description": namespace.spec.description.strip(),
        "type": "value" if namespace.spec.max == 1 else "multi-values",
        "optional": not namespace.spec.required,
        "tag": tag,
        "values": _values(namespace),
    }


def _values(namespace: Namespace) -> list[dict[str, str]]:
    return [
        {"value": value, "description": spec.description.strip()}
        for value, spec in namespace.spec.values.items()
        if not spec.deprecated and value != namespace.spec.unclassified
    ]
