"""What a classifier said of one namespace of one text. A failure is not a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tagctl.config import BUILTIN_MODEL


@dataclass(frozen=True, slots=True)
class Labelled:
    """The classifier chose these values. Some give a confidence or a quote for each."""

    values: tuple[str, ...]
    confidence: Mapping[str, float] = field(default_factory=dict, hash=False)
    quotes: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Abstained:
    """The classifier found that no value fits. Nothing else can lead to an `unclassified` tag."""


@dataclass(frozen=True, slots=True)
class Undecided:
    """The classifier could not tell. Remembered, so that the same one is not asked again."""

    guess: Labelled | Abstained | None = None
    """What it would say if it had to."""
    held_back: str | None = None
    """If it did choose, why a measurement keeps its choice out."""


Verdict = Labelled | Abstained | Undecided


def pair(learner: str, model: str) -> str:
    """Name the learner working ahead of a chat model. The pair's tags count as the learner's."""
    return f"{learner}+{model}"


def members(model: str) -> list[str]:
    """Split a pair's name into the learner's and the chat model's. Any other name stays whole."""
    return model.split("+", 1) if family(model) == BUILTIN_MODEL else [model]


def is_learner(model: str) -> bool:
    """Return whether a name is the built-in learner's, alone or ahead of a chat model."""
    return family(model) == BUILTIN_MODEL


def family(model: str) -> str:
    """Return a classifier's name without the digest that the learner's has.

    The built-in learner is renamed whenever its examples change, and is still the learner.
    """
    return BUILTIN_MODEL if model.startswith(f"{BUILTIN_MODEL}:") else model
