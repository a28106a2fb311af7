"""The command that shows what an agent recalls: recall."""

from typing import Annotated

import typer
from typer import Argument, Option

from tagctl.cli.checks import LintFormat, print_for_ci
from tagctl.cli.context import Command, Exit
from tagctl.cli.options import FORMAT, RegistryOption, TargetArgument
from tagctl.errors import InputError


def recall(
    context: typer.Context,
    target: TargetArgument = None,
    query: Annotated[
        str | None,
        Argument(metavar="[QUERY]", help="What the agent asks. With none, the tests are run."),
    ] = None,
    filter: Annotated[
        str | None,
        Option("--recall", metavar="FILTER", help="[MATCH=]TAG,!TAG,… or a name in tagctl.toml."),
    ] = None,
    expect: Annotated[
        str | None, Option(metavar="ID", help="Say why this document was or was not recalled.")
    ] = None,
    top: Annotated[
        int | None,
        Option(metavar="N", min=1, max=1_000, help="How many results count (default 5)."),
    ] = None,
    save: Annotated[bool, Option("--save", help="Add the query and --expect as a test.")] = False,
    registry: RegistryOption = None,
    format: Annotated[LintFormat, FORMAT] = LintFormat.text,
) -> None:
    """Show what an agent recalls and misses, or test that.

    It never writes the store. Exit 1 means that a test failed.

    Examples:
        tagctl recall main "Which port?" --recall any_strict=project:shop
        tagctl recall main "Which port?" --recall shop --expect shop-ports --save
        tagctl recall main
    """
    from tagctl.bank.recall_tests import TOP
    from tagctl.ops.recall import recall, run_tests
    from tagctl.report import recall as view

    command = Command(context, format, registry, target)
    deployment = command.deployment()
    if query is not None:
        if format not in ("text", "json"):
            raise InputError(f"--format {format} is for the tests. Leave out the query.")
        result = recall(
            deployment, target, query, filter=filter, expect=expect, top=top or TOP, save=save
        )
        command.report(result, view.print_text)
        return
    if filter or expect or top or save:
        raise InputError("give a target and a query: tagctl recall TARGET QUERY.")
    tests = run_tests(deployment, target)
    if not print_for_ci(format, tests.findings, str(deployment.registry_path), {}):
        command.report(tests, view.print_tests)
    if not all(each.passed for each in tests.tests):
        raise typer.Exit(Exit.FINDINGS)
