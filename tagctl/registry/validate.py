"""Check a registry's shape, and salvage the rest so that one run can report every problem."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from tagctl.errors import closest
from tagctl.registry import schema
from tagctl.registry.source import KeyPath, Source
from tagctl.util.validation import explain

_EXPECTED = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dict_type": "must be a mapping",
    "model_type": "must be a mapping",
    "int_parsing": "must be a whole number",
    "int_type": "must be a whole number",
    "list_type": "must be a list",
    "string_type": 'must be text. Put quotes around text that holds ": " or starts with [ or {',
    "less_than_equal": "is newer than this tagctl reads. Upgrade tagctl",
}


def valid_entries(
    model: type[BaseModel], data: Any, path: KeyPath, source: Source
) -> dict[str, Any]:
    """Report where the mapping at `path` breaks a model, and return its other entries as written.

    A list stays when only some of its items are wrong, so that the rest can still be checked.
    """
    try:
        model.model_validate(data)
        errors = []
    except ValidationError as invalid:
        errors = invalid.errors()
    unknown = [str(error["loc"][-1]) for error in errors if error["type"] == "extra_forbidden"]
    misspelt = {closest(key, model.model_fields) for key in unknown}
    for error in errors:
        place = (*path, *error["loc"])
        message = explain(error, model, place)
        if error["type"] == "extra_forbidden":
            source.report("unknown-key", place, message)
        elif error["type"] != "missing":
            source.report("invalid-value", place, message)
        elif place[-1] not in misspelt:  # One slip is one finding.
            source.report("missing-key", place, message)
    if not isinstance(data, dict):
        return {}
    refused = {error["loc"] for error in errors}
    return {key: value for key, value in data.items() if (key,) not in refused}


def validate(data: Any, source: Source) -> tuple[schema.RegistrySpec, set[KeyPath]] | None:
    """The parts that have the right shape, and the paths of the parts that had to be dropped."""
    if not isinstance(data, dict):
        source.report("invalid-value", (), 'a registry is a mapping with a "namespaces" key.')
        return None
    dropped: set[KeyPath] = set()
    while True:
        try:
            return schema.RegistrySpec.model_validate(data), dropped
        except ValidationError as invalid:
            # Unknown keys go first: mending a misspelt one also mends its "missing" twin.
            errors = invalid.errors()
            unknown = [error for error in errors if error["type"] == "extra_forbidden"]
            for error in unknown:
                dropped |= _mend_unknown_key(data, error["loc"], source)
            for error in [] if unknown else errors:
                if not _drop_invalid(data, error, source, dropped):
                    return None


def _mend_unknown_key(data: Any, path: KeyPath, source: Source) -> set[KeyPath]:
    parent, key = _find(data, path[:-1]), str(path[-1])
    known = [info.alias or name for name, info in _spec_at(path[:-1]).model_fields.items()]
    meant = closest(key, known)
    remedy = f'Did you mean "{meant}"?' if meant else f"The keys here are {', '.join(known)}."
    source.report("unknown-key", path, f'{_label(path[:-1])}there is no key "{key}". {remedy}')
    value = parent.pop(key)
    if meant is None or meant in parent:
        return {path}
    parent[meant] = value
    for old in [old for old in source.lines if old[: len(path)] == path]:
        source.lines[(*path[:-1], meant, *old[len(path) :])] = source.lines[old]
    return set()


def _drop_invalid(
    data: Any, error: Mapping[str, Any], source: Source, dropped: set[KeyPath]
) -> bool:
    """Report an error and take its cause out. False when nothing usable is left."""
    path: KeyPath = error["loc"]
    if error["type"] != "missing":
        expected = _EXPECTED.get(error["type"], error["msg"].replace("Input should", "must"))
        source.report("invalid-value", path, f"{_label(path)}{expected}.")
    elif not any(gone[: len(path)] == path for gone in dropped):
        source.report("missing-key", path, f'{_label(path[:-1])}"{path[-1]}" is missing.')
    dropped.add(path)
    match path:
        case ("namespaces",):
            return False
        case ("version",) if error["type"] == "less_than_equal":
            return False
        case ("namespaces", name):
            data["namespaces"][name] = {}
        case ("rules" | "constraints" as section, int(index), *_):
            # A stand-in keeps the positions, and so the line numbers, of the entries after it.
            stand_in = {"when": {}, "add": ["*"]} if section == "rules" else {"if": "*"}
            data[section][index] = stand_in
        case _:
            _remove_key(data, path)
    return True


def _remove_key(data: Any, path: KeyPath) -> None:
    while isinstance(path[-1], int):
        path = path[:-1]
    _find(data, path[:-1]).pop(path[-1], None)


def _find(data: Any, path: KeyPath) -> Any:
    for key in path:
        data = data[key]
    return data


def _spec_at(path: KeyPath) -> type[schema.Spec]:
    match path:
        case ("namespaces", _):
            return schema.NamespaceSpec
        case ("namespaces", *_):
            return schema.ValueSpec
        case ("constraints", *_):
            return schema.ConstraintSpec
        case ("rules", *_):
            return schema.RuleSpec
    return schema.RegistrySpec


def _label(path: KeyPath) -> str:
    if len(path) > 1 and path[0] == "namespaces":
        path = path[1:]
    parts = [str(key + 1) if isinstance(key, int) else key for key in path]
    return f"{'.'.join(parts)}: " if parts else ""
