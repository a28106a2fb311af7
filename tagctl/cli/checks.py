"""The commands that set up and look: init, lint, audit and status."""

import typer

from tagctl.cli.context import Command, Exit
from tagctl.cli.options import (
    AllowEmptyOption,
    Format,
    FormatOption,
    RegistryOption,
    TargetArgument,
)
from tagctl.findings import errors_in


def init(
    context: typer.Context, registry: RegistryOption = None, format: FormatOption = Format.TEXT
) -> None:
    """Make a deployment here: a starter registry and a closed gate."""
    from tagctl.ops.init import init
    from tagctl.report import init as view

    command = Command(context, format, registry)
    command.report(init(command.deployment(must_exist=False)), view.as_json, view.print_text)


def lint(
    context: typer.Context, registry: RegistryOption = None, format: FormatOption = Format.TEXT
) -> None:
    """Check that the registry loads and agrees with itself."""
    from tagctl.ops.lint import lint
    from tagctl.report import lint as view

    command = Command(context, format, registry)
    result = lint(command.deployment())
    command.report(result, view.as_json, view.print_text)
    if errors_in(result.findings):
        raise typer.Exit(Exit.FINDINGS)


def audit(
    context: typer.Context,
    target: TargetArgument = None,
    allow_empty: AllowEmptyOption = False,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Report what is wrong with a store's tags. Writes nothing."""
    from tagctl.ops.audit import audit
    from tagctl.report import audit as view

    command = Command(context, format, registry, target)
    result = audit(command.deployment(), target, allow_empty=allow_empty)
    command.report(result, view.as_json, view.print_text)
    if errors_in(result.findings):
        raise typer.Exit(Exit.FINDINGS)


def status(
    context: typer.Context,
    target: TargetArgument = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show progress, errors awaiting retry, skips and past runs."""
    from tagctl.ops.status import status
    from tagctl.report import status as view

    command = Command(context, format, registry, target)
    command.report(status(command.deployment(), target), view.as_json, view.print_text)
