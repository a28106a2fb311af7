"""The `tagctl` program, and the one place where an error becomes a message and an exit code."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tagctl import __version__
from tagctl.cli import (
    checks,
    classify,
    demo,
    documents,
    guard,
    label,
    mcp,
    move,
    repairs,
    review,
    skip,
    taxonomy,
)
from tagctl.cli.context import Exit, Globals, complain, exit_code
from tagctl.cli.options import RegistryOption
from tagctl.errors import InputError, TagctlError, from_os


class _Program(TyperGroup):
    """The top-level command, which turns an expected error into a message and an exit code."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if not all(word.encode(errors="replace").decode() == word for word in args):
            raise InputError("an argument is not valid UTF-8. Check the shell's encoding.")
        ctx.meta["arguments"] = list(args)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            complain("interrupted. Progress is saved: run the same command to go on.")
            raise typer.Exit(Exit.INTERRUPTED) from None
        except BrokenPipeError:
            raise
        except (TagctlError, OSError) as raised:
            error = from_os(raised) if isinstance(raised, OSError) else raised
            complain(str(error))
            raise typer.Exit(exit_code(error)) from None


app = typer.Typer(
    cls=_Program,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"tagctl {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    context: typer.Context,
    directory: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")
    ] = None,
    registry: RegistryOption = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Log requests, retries and waits on stderr.")
    ] = False,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Govern and repair the tags on AI agents' memory.

    Nothing is written to a store until a person opens taxonomy/apply_gate.py.
    Start with `tagctl demo`.
    """
    context.obj = Globals(directory, registry)
    if verbose:
        from tagctl.report.log import showing_log

        context.with_resource(showing_log())


for command in (
    taxonomy.init,
    checks.lint,
    checks.audit,
    label.label,
    classify.sweep,
    repairs.plan,
    repairs.show,
    review.review,
    repairs.apply,
    checks.verify,
    repairs.revert,
    documents.check,
    documents.inspect,
    documents.tag,
    documents.ingest,
    checks.find,
    checks.status,
    move.move,
    taxonomy.describe,
    taxonomy.export,
    taxonomy.schema,
    mcp.mcp,
    demo.demo,
):
    app.command()(command)
app.command("eval")(classify.evaluate)
app.add_typer(skip.app, name="skip")
app.add_typer(guard.app, name="guard")
