"""`tagctl guard bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from tagctl.cli.context import Command, warn
from tagctl.cli.help import HelpfulCommand, HelpfulGroup
from tagctl.cli.options import Format, FormatOption

app = typer.Typer(
    cls=HelpfulGroup,
    no_args_is_help=True,
    help="""Keep tags right inside Hindsight, as each memory is written.

    Examples:
        tagctl guard bundle /opt/tagctl-guard
    """,
)


@app.command(cls=HelpfulCommand)
def bundle(
    context: typer.Context,
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier bundle.")
    ],
    format: FormatOption = Format.TEXT,
) -> None:
    """Write the guard into a folder, and print Hindsight's settings.

    Examples:
        tagctl guard bundle /opt/tagctl-guard
    """
    from tagctl.ops.bundle import bundle
    from tagctl.report import bundle as view

    command = Command(context, format, None)
    result = bundle(command.deployment(), directory)
    command.report(result, view.print_text)
    for warning in result.warnings:
        warn(warning)
