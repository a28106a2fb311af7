"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FORMAT = Option("--format", case_sensitive=False, help="Output format.")
FormatOption = Annotated[Format, FORMAT]
RegistryOption = Annotated[
    Path | None,
    Option("--registry", metavar="PATH", help="The registry, if not taxonomy/registry.yaml."),
]
TargetArgument = Annotated[
    str | None,
    Argument(
        metavar="[TARGET]",
        help="A bank's URL, hindsight:BANK, jsonl:FILE, or a name from tagctl.toml.",
        show_default=False,
    ),
]
PlanArgument = Annotated[Path, Argument(metavar="PLAN", help="A plan file.")]
OutOption = Annotated[
    Path | None,
    Option("--out", metavar="PLAN", help="Where to write the plan, if not in the state folder."),
]
AllowEmptyOption = Annotated[
    bool, Option("--allow-empty", help="Accept a store with no documents.")
]
