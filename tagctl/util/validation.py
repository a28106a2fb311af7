"""Put pydantic's validation errors into English. No message quotes a value: it may be a secret."""

import re
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from tagctl.errors import did_you_mean

Error = Mapping[str, Any]
"""One item of `ValidationError.errors()`."""
Location = Sequence[str | int]

# By the first word of the error's type, as in `int_type` and `int_parsing`.
_KINDS = {
    "bool": "true or false",
    "dict": "a mapping",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a mapping",
    "string": "text",
    "tuple": "a list",
}


def explain(error: Error, model: type[BaseModel], shown_at: Location | None = None) -> str:
    """Say where an error of `model` is and what is wrong, as in `limits.idle: must be text.`

    `shown_at` is the location to print, if that is not the error's own.
    """
    location = error["loc"] if shown_at is None else shown_at
    if error["type"] == "missing":
        return located(location[:-1], f'"{location[-1]}" is missing.')
    if error["type"] == "extra_forbidden":
        key, known = str(location[-1]), keys_at(model, error["loc"][:-1])
        remedy = did_you_mean(key, known)
        if known and not remedy:
            remedy = f" The keys here are {', '.join(known)}."
        return located(location[:-1], f'there is no key "{key}".{remedy}')
    return located(location, what_is_wrong(error))


def what_is_wrong(error: Error) -> str:
    """Say what is wrong with a value, without saying where it is."""
    kind, _, failure = error["type"].partition("_")
    given = error["input"]
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif kind in _KINDS and failure in ("type", "parsing"):
        problem = f"must be {_KINDS[kind]}"
    else:
        problem = re.sub(r"^\w+ should", "must", error["msg"])
        problem = problem[:1].lower() + problem[1:]
    if not problem.endswith((".", "?")):
        problem += "."
    if error["type"] == "string_type" and given is not None:
        problem += " Put quotes around it."
    if error["type"] == "literal_error" and isinstance(given, str):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        problem += did_you_mean(given.strip().lower(), choices)
    return problem


def located(location: Location, problem: str) -> str:
    """Put a dotted path before a problem, counting a list's items from 1."""
    parts = [str(key + 1) if isinstance(key, int) else key for key in location]
    return f"{'.'.join(parts)}: {problem}" if parts else problem


def keys_at(model: type[BaseModel], location: Location) -> list[str]:
    """List the keys of the model that is nested at a location, or none if there is no model."""
    kind: Any = model
    for step in location:
        if step in getattr(kind, "model_fields", {}):
            kind = kind.model_fields[step].annotation
        elif get_origin(kind) is dict:
            kind = get_args(kind)[1]
        elif get_origin(kind) in (list, tuple):
            kind = get_args(kind)[0]
        else:
            return []
        if get_origin(kind) in (Union, UnionType):  # `Model | None`
            kind = get_args(kind)[0]
    return [field.alias or name for name, field in getattr(kind, "model_fields", {}).items()]


def must_be(expected: str) -> WrapValidator:
    """Annotate a type so that any failure is one error that reads "must be `expected`".

    pydantic alone names only the bound that was broken, and each member of a union apart.
    """

    def validate(given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(given)
        except ValidationError as invalid:
            wants_digits = invalid.errors()[0]["type"] == "int_type"
        if wants_digits and isinstance(given, str) and given.strip()[:1].isdigit():
            raise ValueError(f"must be {expected}. Write it in digits alone, with no quotes.")
        raise ValueError(f"must be {expected}.")

    return WrapValidator(validate)
