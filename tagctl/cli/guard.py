"""`tagctl guard bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from tagctl.cli.context import Command, warn
from tagctl.cli.options import Format, FormatOption

app = typer.Typer(help="Make tags right as Hindsight writes them.", no_args_is_help=True)


@app.command()
def bundle(
    context: typer.Context,
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier bundle.")
    ],
    format: FormatOption = Format.TEXT,
) -> None:
    """Write the guard into a folder, and print the settings that make Hindsight load it."""
    from tagctl.ops.bundle import bundle
    from tagctl.report import bundle as view

    command = Command(context, format, None)
    result = bundle(command.deployment(), directory)
    command.report(result, view.as_json, view.print_text)
    for warning in result.warnings:
        warn(warning)
