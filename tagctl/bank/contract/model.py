"""What a bank should be, in the form that is compared with what it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tagctl.util.patterns import glob_matches

LABEL_WARNING = (
    "With tag: true Hindsight puts these labels on facts as tags that their documents do not "
    "show, and retagging a document can add a tag of that namespace to its facts but never remove "
    "one, so a repair or a revert there is incomplete."
)


@dataclass(frozen=True)
class Contract:
    """The settings and directives that a bank should have, and the banks that this holds for."""

    config: Mapping[str, Any] = field(default_factory=dict)
    """JSON values as the server stores them. None asks for no override."""
    directives: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By name, each with only the fields that the file gives."""
    file: str = ""
    lines: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By ("config", key) and ("directive", name)."""
    banks: tuple[str, ...] = ("*",)

    def covers(self, bank: str) -> bool:
        """Whether it applies to a bank. The empty contract covers none, so it costs no request."""
        return self != Contract() and any(glob_matches(glob, bank) for glob in self.banks)
