"""Check that a value has the right shape, and say what it should be. No message quotes a value."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from tagctl.errors import closest, did_you_mean
from tagctl.registry.source import KeyPath, Source

_NOUNS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


class Shape(NamedTuple):
    types: tuple[type, ...]
    least: int | None = None
    most: int | None = None
    choices: tuple[str, ...] = ()

    def admits(self, value: Any) -> bool:
        # By exact type, because Python's True is also an int.
        kind = float if type(value) is int and float in self.types else type(value)
        if kind not in self.types:
            return False
        if kind is str:
            return not self.choices or value in self.choices
        return (self.least is None or value >= self.least) and (
            self.most is None or value <= self.most
        )

    def __str__(self) -> str:
        nouns = _NOUNS | ({str: f"one of {', '.join(self.choices)}"} if self.choices else {})
        noun = " or ".join(nouns[each] for each in self.types)
        if self.most is not None:
            return f"{noun} from {self.least} to {self.most}"
        return noun if self.least is None else f"{noun}, {self.least} or more"


FLAG, TEXT, LIST, MAPPING = Shape((bool,)), Shape((str,)), Shape((list,)), Shape((dict,))
TEXTS = Shape((list, str))


def label(path: KeyPath) -> str:
    return ".".join(str(key + 1) if isinstance(key, int) else key for key in path)


def invalid(source: Source, path: KeyPath, problem: str) -> None:
    source.report("invalid-value", path, f"{label(path)}: {problem}")


def fits(value: Any, shape: Shape, path: KeyPath, source: Source) -> bool:
    if shape.admits(value):
        return True
    hint = ""
    if isinstance(value, str):
        hint = did_you_mean(value.strip().lower(), shape.choices)
        if int in shape.types and value.strip()[:1].isdigit():
            hint = " Write it in digits alone, with no quotes."
    elif shape == TEXT and value is not None:
        hint = " Put quotes around it."
    invalid(source, path, f"must be {shape}.{hint}")
    return False


def fields(
    data: Any,
    shapes: Mapping[str, Shape],
    path: KeyPath,
    source: Source,
    required: tuple[str, ...] = (),
) -> dict[str, Any]:
    """The entries of a mapping that are known and have the right shape."""
    if not fits(data, MAPPING, path, source):
        return {}
    place = f"{label(path)}: " if path else ""
    good, given = {}, set(data)
    for key, value in data.items():
        if key not in shapes:
            meant = closest(key, shapes)
            remedy = f"The keys here are {', '.join(shapes)}."
            remedy = f'Did you mean "{meant}"?' if meant else remedy
            source.report("unknown-key", (*path, key), f'{place}there is no key "{key}". {remedy}')
            given.add(meant)
        elif fits(value, shapes[key], (*path, key), source):
            good[key] = value
    for key in required:
        if key not in given:
            source.report("missing-key", path, f'{place}"{key}" is missing.')
        elif isinstance(good.get(key), str) and not good[key].strip():
            invalid(source, (*path, key), "must not be blank.")
    return good


def texts(given: list[Any] | str, path: KeyPath, source: Source) -> dict[str, KeyPath]:
    """The texts of a list, or one text alone, each with its place."""
    if isinstance(given, str):
        return {given: path}
    return {
        item: (*path, index)
        for index, item in enumerate(given)
        if fits(item, TEXT, (*path, index), source)
    }


def check_storable(value: Any, path: KeyPath, source: Source) -> None:
    """YAML can say what JSON and PostgreSQL cannot hold."""
    if isinstance(value, dict):
        for key, part in value.items():
            check_storable(key, (*path, key), source)
            check_storable(part, (*path, key), source)
    elif isinstance(value, list):
        for index, part in enumerate(value):
            check_storable(part, (*path, index), source)
    elif isinstance(value, float) and not math.isfinite(value):
        invalid(source, path, "must be a finite number.")
    elif isinstance(value, str) and "\0" in value:
        invalid(source, path, "the server cannot store a NUL character. Remove it.")
