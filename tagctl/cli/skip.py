"""`tagctl skip add`, `remove` and `list`."""

from typing import Annotated

import typer

from tagctl.cli.context import Command
from tagctl.cli.help import HelpfulCommand, HelpfulGroup
from tagctl.cli.options import Format, FormatOption, RegistryOption, TargetArgument

app = typer.Typer(
    cls=HelpfulGroup,
    no_args_is_help=True,
    help="""Leave a document as it is, for good, with a reason.

    Examples:
        tagctl skip add main scan-0042 --reason "Stored as noise"
    """,
)

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The store.")]
DocumentId = Annotated[str, typer.Argument(metavar="ID", help="The document's id, or a glob.")]


@app.command(cls=HelpfulCommand)
def add(
    context: typer.Context,
    target: Target,
    document: DocumentId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is left alone.")],
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Skip a document, or a glob: no findings, no model, no writes.

    Examples:
        tagctl skip add main scan-0042 --reason "Stored as noise"
        tagctl skip add notes 'Templates/*' --reason "Not memories"
    """
    from tagctl.ops.skip import add_skip
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    result = add_skip(command.deployment(), target, document, reason)
    command.report(result, view.print_text)


@app.command(cls=HelpfulCommand)
def remove(
    context: typer.Context,
    target: Target,
    document: DocumentId,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Take a document off the skip list.

    Examples:
        tagctl skip remove main scan-0042
    """
    from tagctl.ops.skip import remove_skip
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    command.report(remove_skip(command.deployment(), target, document), view.print_text)


@app.command("list", cls=HelpfulCommand)
def list_(
    context: typer.Context,
    target: TargetArgument = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the skipped documents and the reasons.

    Examples:
        tagctl skip list main
    """
    from tagctl.ops.skip import list_skips
    from tagctl.report import skip as view

    command = Command(context, format, registry, target)
    command.report(list_skips(command.deployment(), target), view.print_text)
