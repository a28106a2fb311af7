"""Check YAML data against a model, salvaging the rest so that one run reports every problem."""

from typing import Any

from pydantic import BaseModel, ValidationError

from tagctl.errors import closest
from tagctl.registry import schema
from tagctl.registry.source import KeyPath, Source
from tagctl.util.validation import Error, explain, keys_at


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
    """Return the parts of a registry that have the right shape, and the paths of those dropped.

    Returns None when nothing usable is left.
    """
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
                dropped |= _mend_unknown_key(data, error, source)
            if unknown:
                continue
            for error in errors:
                if not _drop_invalid(data, error, source, dropped):
                    return None


def _mend_unknown_key(data: Any, error: Error, source: Source) -> set[KeyPath]:
    """Report an unknown key and rename it to the one meant, or drop it and return its path."""
    path: KeyPath = error["loc"]
    source.report("unknown-key", path, _explain(error))
    parent, key = _find(data, path[:-1]), str(path[-1])
    meant = closest(key, keys_at(schema.RegistrySpec, path[:-1]))
    value = parent.pop(key)
    if meant is None or meant in parent:
        return {path}
    parent[meant] = value
    for old in [old for old in source.lines if old[: len(path)] == path]:
        source.lines[(*path[:-1], meant, *old[len(path) :])] = source.lines[old]
    return set()


def _drop_invalid(data: Any, error: Error, source: Source, dropped: set[KeyPath]) -> bool:
    """Report an error and take its cause out. False when nothing usable is left."""
    path: KeyPath = error["loc"]
    if path == ("version",) and error["type"] == "less_than_equal":
        source.report_invalid(path, "is newer than this tagctl reads. Upgrade tagctl.")
        return False
    if error["type"] != "missing":
        source.report("invalid-value", path, _explain(error))
    elif not any(gone[: len(path)] == path for gone in dropped):
        source.report("missing-key", path, _explain(error))
    dropped.add(path)
    match path:
        case ("namespaces",):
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


def _explain(error: Error) -> str:
    """Explain an error, calling a namespace by its name alone, as the other findings do."""
    path = error["loc"]
    if len(path) > 1 and path[0] == "namespaces":
        path = path[1:]
    return explain(error, schema.RegistrySpec, path)
