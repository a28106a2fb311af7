"""A dataclass decorator for what is made once for each document, so a million times in a run."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Shape = TypeVar("Shape", bound=type[Any])


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value(shape: Shape) -> Shape:
    """Make a class a hashable dataclass with slots, which pickles quickly.

    It is frozen for the type checker only: a frozen instance takes six times as long to make.
    """
    made: Any = dataclass(slots=True, unsafe_hash=True)(shape)
    values = attrgetter(*(each.name for each in fields(made)))
    made.__reduce__ = lambda self: (type(self), values(self))
    return made  # type: ignore[no-any-return]
