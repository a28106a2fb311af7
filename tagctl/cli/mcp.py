"""The command that serves an agent: mcp."""

import signal
from typing import Annotated

import typer

from tagctl.cli.context import Command
from tagctl.cli.options import Format, RegistryOption, TargetArgument
from tagctl.errors import InputError


def mcp(
    context: typer.Context,
    target: TargetArgument = None,
    recall: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Hold every recall to this filter in tagctl.toml."),
    ] = None,
    registry: RegistryOption = None,
) -> None:
    """Serve an agent over MCP, on stdin and stdout.

    It needs the mcp extra.

    Examples:
        tagctl -C /srv/memory-tags mcp main
    """
    try:
        from tagctl.mcp.server import Server
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise InputError(
            "this command needs the mcp extra. In tagctl's checkout: pip install '.[mcp]'. "
            "Or: pip install 'tagctl[mcp] @ git+URL'."
        ) from None

    server = Server(Command(context, Format.TEXT, registry).deployment(), target, recall)
    # On a KeyboardInterrupt the SDK waits for stdin to close. The journal makes a kill safe.
    for number in signal.valid_signals():
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)
    server.run()
