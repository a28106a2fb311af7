"""The contract's `entity_labels`: exported from the registry, or written out under `config`."""

from typing import Any

from tagctl.bank.contract.model import LABEL_WARNING
from tagctl.bank.contract.shape import FLAG, LIST, MAPPING, TEXT, TEXTS, Shape, fields, fits, texts
from tagctl.bank.labels import exportable, label_groups
from tagctl.errors import InputError
from tagctl.registry.model import Registry
from tagctl.registry.source import KeyPath, Source

_PATH = ("entity_labels",)
_OPTIONS = {"namespaces": TEXTS, "tag": FLAG}
_VALUE = {"value": TEXT, "description": TEXT}
_GROUP = {
    "key": TEXT,
    "description": TEXT,
    "type": Shape((str,), choices=("value", "multi-values", "text", "multi-text", "map")),
    "optional": FLAG,
    "tag": FLAG,
    "values": LIST,
    "fields": MAPPING,
}


def exported_labels(
    given: Any, registry: Registry | None, source: Source
) -> list[dict[str, Any]] | None:
    """None when the registry cannot give them, which lint has then reported."""
    options = fields({} if given is True else given, _OPTIONS, _PATH, source)
    tag = options.get("tag", False)
    if tag:
        source.report("labels-tag-facts", (*_PATH, "tag"), LABEL_WARNING, "warning")
    place = (*_PATH, "namespaces")
    names = texts(options.get("namespaces", []), place, source)
    if options.get("namespaces") == []:
        message = "entity_labels: namespaces is empty. Name some, or leave it out for the default."
        source.report("bad-label-export", place, message)
        return None
    if registry is None:
        return None
    refused = [name for name, path in names.items() if not _exports(registry, name, path, source)]
    try:
        return None if refused else label_groups(registry, list(names), tag=tag)
    except InputError as error:
        source.report("bad-label-export", _PATH, f"entity_labels: {error}")
        return None


def _exports(registry: Registry, name: str, path: KeyPath, source: Source) -> bool:
    try:
        exportable(registry, name)
    except InputError as error:
        source.report("bad-label-export", path, f"entity_labels: {error}")
        return False
    return True


def check_written_labels(setting: Any, path: KeyPath, source: Source) -> None:
    if isinstance(setting, dict):
        wrapper = _server_fields(setting, {"attributes": LIST}, path, source)
        setting, path = wrapper.get("attributes", []), (*path, "attributes")
    for index, entry in enumerate(setting):
        here = (*path, index)
        group = _server_fields(entry, _GROUP, here, source)
        if group.get("tag"):
            source.report("labels-tag-facts", (*here, "tag"), LABEL_WARNING, "warning")
        for position, value in enumerate(group.get("values", ())):
            _server_fields(value, _VALUE, (*here, "values", position), source)


def _server_fields(
    data: Any, shapes: dict[str, Shape], path: KeyPath, source: Source
) -> dict[str, Any]:
    """The first of the shapes is required. Other keys pass, since the server keeps them."""
    if not fits(data, MAPPING, path, source):
        return {}
    known = {key: value for key, value in data.items() if key in shapes}
    return fields(known, shapes, path, source, required=tuple(shapes)[:1])
