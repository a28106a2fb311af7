"""The `tagctl` program, and the one place where an error becomes a message and an exit code."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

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
    recall,
    repairs,
    review,
    skip,
    taxonomy,
)
from tagctl.cli.context import Exit, Globals, complain, exit_code
from tagctl.cli.help import HelpfulCommand, HelpfulGroup
from tagctl.cli.options import RegistryOption
from tagctl.errors import InputError, TagctlError, from_os

# Every command, under the heading and in the order that `--help` gives it.
JOBS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Start": {"demo": demo.demo, "init": taxonomy.init},
    "See what is wrong": {
        "audit": checks.audit,
        "recall": recall.recall,
        "lint": checks.lint,
        "find": checks.find,
        "status": checks.status,
    },
    "Fill the gaps": {
        "label": label.label,
        "sweep": classify.sweep,
        "review": review.review,
        "eval": classify.evaluate,
    },
    "Plan, write and undo": {
        "plan": repairs.plan,
        "show": repairs.show,
        "apply": repairs.apply,
        "revert": repairs.revert,
    },
    "Work on one document": {
        "inspect": documents.inspect,
        "check": documents.check,
        "tag": documents.tag,
        "ingest": documents.ingest,
        "skip": skip.app,
    },
    "Make repairs last": {"guard": guard.app, "verify": checks.verify, "move": move.move},
    "Share the vocabulary": {
        "mcp": mcp.mcp,
        "describe": taxonomy.describe,
        "export": taxonomy.export,
        "schema": taxonomy.schema,
    },
}


class _Program(HelpfulGroup):
    """The top-level command, which turns an expected error into a message and an exit code."""

    def jobs(self) -> dict[str, list[str]]:
        return {job: list(commands) for job, commands in JOBS.items()}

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

    Examples:
        tagctl demo
        tagctl sweep --help
        tagctl -C /srv/memory-tags audit main
    """
    context.obj = Globals(directory, registry)
    if verbose:
        from tagctl.report.log import showing_log

        context.with_resource(showing_log())


for commands in JOBS.values():
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=HelpfulCommand)(command)
