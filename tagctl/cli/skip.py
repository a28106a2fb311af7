"""`tagctl skip add`, `remove` and `list`."""

from typing import Annotated

import typer

from tagctl.cli.context import Command
from tagctl.cli.options import Format, FormatOption, RegistryOption, TargetArgument

app = typer.Typer(help="Leave a document as it is, for good, with a reason.", no_args_is_help=True)

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The store.")]
DocumentId = Annotated[str, typer.Argument(metavar="ID", help="The document's id, or a glob.")]


@app.command()
def add(
    context: typer.Context,
    target: Target,
    document: DocumentId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is left alone.")],
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Skip a document, or a glob of them: no findings, no model, no writes."""
    from tagctl.ops.skip import add_skip
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    result = add_skip(command.deployment(), target, document, reason)
    command.report(result, view.as_json, view.print_text)


@app.command()
def remove(
    context: typer.Context,
    target: Target,
    document: DocumentId,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Take a document off the skip list."""
    from tagctl.ops.skip import remove_skip
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    command.report(
        remove_skip(command.deployment(), target, document), view.as_json, view.print_text
    )


@app.command("list")
def list_(
    context: typer.Context,
    target: TargetArgument = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the skipped documents and the reasons."""
    from tagctl.ops.skip import list_skips
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    command.report(list_skips(command.deployment(), target), view.as_json, view.print_text)
