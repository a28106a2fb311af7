"""What a classifier said of one namespace of one text. A failure is not a verdict."""

from dataclasses import dataclass

from tagctl.config import BUILTIN_MODEL


@dataclass(frozen=True, slots=True)
class Labelled:
    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Abstained:
    """Evaluated, and no value fits. Nothing else can lead to an `unclassified` tag."""


@dataclass(frozen=True, slots=True)
class Undecided:
    """The classifier could not tell. Remembered, so that the same one is not asked again."""


Verdict = Labelled | Abstained | Undecided


def family(model: str) -> str:
    """The built-in learner is renamed whenever its examples change, and is still the learner."""
    return BUILTIN_MODEL if model.startswith(f"{BUILTIN_MODEL}:") else model
