"""A bank's `entity_labels`: read from its config, or exported from the registry."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tagctl.errors import InputError, did_you_mean
from tagctl.registry.model import Namespace, Registry


@dataclass(frozen=True)
class LabelGroup:
    """One of a bank's entity labels: a key that Hindsight gives to facts, and its values."""

    key: str
    description: str
    type: str
    """value, multi-values, text, multi-text or map."""
    required: bool
    values: dict[str, str]
    tags_facts: bool
    fields: tuple[str, ...] = ()
    """A map's fields, each of which gives tags such as `person:role:lead`."""


def parse_label_groups(setting: Any) -> list[LabelGroup]:
    """Read a bank's `entity_labels`, which comes back as it was sent, in any older shape."""
    return list(map(_parse_group, _entries(setting)))


def with_other_groups(wanted: Any, present: Any) -> Any:
    """Return the wanted `entity_labels`, with those of a bank's groups that they do not name.

    A plugin may keep a group of its own there. Wanting no labels at all keeps none.
    """
    ours = {str(entry["key"]).lower(): entry for entry in _entries(wanted)}
    theirs = {str(entry["key"]).lower(): entry for entry in _entries(present)}
    if not ours or theirs.keys() <= ours.keys():
        return wanted
    groups = list((theirs | ours).values())
    if isinstance(wanted, dict):
        return wanted | {"attributes": groups}
    return groups


def _entries(setting: Any) -> list[dict[str, Any]]:
    entries = setting.get("attributes") if isinstance(setting, dict) else setting
    return [each for each in entries or () if isinstance(each, dict) and each.get("key")]


def labelled_namespaces(config: Mapping[str, Any]) -> frozenset[str]:
    """Return the namespaces in which a bank's labels, or a retain strategy's, tag facts."""
    strategies = (config.get("retain_strategies") or {}).values()
    settings = [config, *(each for each in strategies if isinstance(each, dict))]
    return frozenset[str]().union(*map(own_labelled_namespaces, settings))


def own_labelled_namespaces(settings: Mapping[str, Any]) -> frozenset[str]:
    """Return the namespaces in which one `entity_labels` setting tags facts."""
    groups = parse_label_groups(settings.get("entity_labels"))
    return frozenset(group.key.lower() for group in groups if group.tags_facts)


def is_in(namespaces: Container[str], tag: str) -> bool:
    """Whether Hindsight takes a tag for a label of one of these namespaces."""
    name, colon, _ = tag.partition(":")
    return bool(colon) and name.lower() in namespaces


def _parse_group(entry: dict[str, Any]) -> LabelGroup:
    values = [value for value in entry.get("values") or () if isinstance(value, dict)]
    return LabelGroup(
        key=str(entry["key"]),
        description=str(entry.get("description") or ""),
        type=_group_type(entry),
        required=entry.get("optional") is False,
        values={str(v["value"]): str(v.get("description") or "") for v in values if v.get("value")},
        tags_facts=bool(entry.get("tag")),
        fields=tuple(map(str, entry.get("fields") or ())),
    )


def _group_type(entry: dict[str, Any]) -> str:
    if entry.get("type"):
        return str(entry["type"])
    # Older settings have a flag in place of the type.
    if entry.get("free_values"):
        return "text"
    if entry.get("multi_value"):
        return "multi-values"
    return "value"


def label_groups(
    registry: Registry, names: Sequence[str] = (), *, tag: bool = False
) -> list[dict[str, Any]]:
    """Export namespaces as a bank's `entity_labels`, in the registry's order.

    With no names, it exports those that a model may set. `tag` has Hindsight put the labels on
    facts as tags too.
    """
    chosen = [exportable(registry, name) for name in names] or registry.classifiable
    if not chosen:
        # Sent to a bank, an empty list would erase the labels that it has.
        raise InputError(
            'no namespace has "set_by: model" and values, so there is nothing to export. '
            "Name the namespaces that you want."
        )
    return [_exported_group(each, tag) for each in registry.namespaces.values() if each in chosen]


def exportable(registry: Registry, name: str) -> Namespace:
    """Return the named namespace, or raise InputError to say why it cannot be exported."""
    namespace = registry.find_namespace(name)
    if namespace is None:
        hint = did_you_mean(name, registry.namespaces) or " `tagctl describe` lists them."
        raise InputError(f'the registry has no namespace "{name}".{hint}')
    if namespace.spec.deprecated:
        successor = namespace.spec.replaced_by
        remedy = f"Export {successor} instead." if successor else "Leave it out."
        raise InputError(f"{namespace.name} is deprecated. {remedy}")
    if not _exported_values(namespace):
        raise InputError(f"{namespace.name} lists no value to export. List some, or leave it out.")
    return namespace


def _exported_group(namespace: Namespace, tag: bool) -> dict[str, Any]:
    return {
        "key": namespace.name,
        "description": namespace.spec.description.strip(),
        "type": "value" if namespace.spec.max == 1 else "multi-values",
        "optional": not namespace.spec.required,
        "tag": tag,
        "values": _exported_values(namespace),
    }


def _exported_values(namespace: Namespace) -> list[dict[str, str]]:
    return [
        {"value": value, "description": spec.description.strip()}
        for value, spec in namespace.spec.values.items()
        if not (spec.deprecated or spec.reserved) and value != namespace.spec.unclassified
    ]
