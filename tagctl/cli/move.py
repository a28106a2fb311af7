"""`tagctl move`."""

from typing import Annotated

import typer

from tagctl.cli.context import Command, warn
from tagctl.cli.options import Format, FormatOption, RegistryOption


def move(
    context: typer.Context,
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="The target as it was, or the name of its records.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The target as it is now.")],
    separate: Annotated[
        bool,
        typer.Option("--separate", help="Move nothing, and record that they are different stores."),
    ] = False,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Give a target's skips, decisions and state to its new address.

    Its sidecar moves too. No store is written.

    Examples:
        tagctl move http://localhost:8888/v1/default/banks/default main
        tagctl move jsonl:notes.jsonl jsonl:data/notes.jsonl
    """
    from tagctl.ops import move as operation
    from tagctl.report import move as view

    command = Command(context, format, registry, new)
    result = operation.move(command.deployment(), old, new, separate=separate)
    command.report(result, view.print_text)
    for warning in result.warnings:
        warn(warning)
