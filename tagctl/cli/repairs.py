"""The commands that make, read and write plans: plan, revert, show and apply."""

import sys
from enum import StrEnum
from typing import Annotated

import typer
from typer import Option

from tagctl.cli import options
from tagctl.cli.context import Command, Exit, fail_for, finish_run
from tagctl.cli.options import Format
from tagctl.errors import InputError

ShowFormat = StrEnum("ShowFormat", ["text", "json", "html"])


def plan(
    context: typer.Context,
    target: options.TargetArgument = None,
    out: options.OutOption = None,
    rename: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW", help="Rename a tag, or with old:*=new:* a namespace. Repeatable."
        ),
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="TAG", help="Remove a tag, or a glob. Repeatable.")
    ] = None,
    ids: options.IdOption = None,
    tags: options.TagOption = None,
    redo: options.RedoOption = False,
    recall: options.RecallOption = None,
    allow_empty: options.AllowEmptyOption = False,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Plan repairs, renames, restores and the contract, with no model.

    Examples:
        tagctl plan main
        tagctl plan main --rename project:old=project:new --out rename.jsonl
    """
    from tagctl.ops.plan import plan
    from tagctl.report import plan as view

    command = Command(context, format, registry, target)
    result = plan(
        command.deployment(),
        target,
        rename=[_parse_rename(each) for each in rename or ()],
        remove=remove or (),
        ids=ids or (),
        tags=tags or (),
        redo=redo,
        recall=options.recall_filters(recall),
        out=out,
        allow_empty=allow_empty,
    )
    command.report(result, view.print_brief)
    fail_for(result.failures)
    if result.incomplete:
        raise typer.Exit(Exit.INCOMPLETE)


def revert(
    context: typer.Context,
    target: options.TargetArgument = None,
    run: Annotated[
        int | None, Option(metavar="ID", help="The run to undo, if not the last that wrote.")
    ] = None,
    out: options.OutOption = None,
    recall: options.RecallOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Plan the undoing of one run, keeping what people changed since.

    `tagctl status` lists the runs, and `tagctl apply` writes the plan.

    Examples:
        tagctl revert main --run 7 --out undo.jsonl
    """
    from tagctl.ops.revert import revert
    from tagctl.report import plan as view

    command = Command(context, format, registry, target)
    filters = options.recall_filters(recall)
    result = revert(command.deployment(), target, run=run, out=out, recall=filters)
    command.report(result, view.print_brief)
    fail_for(result.failures)


def show(
    context: typer.Context,
    plan: options.PlanArgument,
    recall: options.RecallOption = None,
    registry: options.RegistryOption = None,
    format: Annotated[ShowFormat, options.FORMAT] = ShowFormat.text,
) -> None:
    """Print a plan, grouped by change, with its impact and its digest.

    Examples:
        tagctl show main
        tagctl show plan.jsonl --format html > plan.html
    """
    from tagctl.ops.show import excerpts_for, show
    from tagctl.report import plan as view

    command = Command(context, format, registry)
    result = show(command.deployment(), plan, recall=options.recall_filters(recall))
    if format is ShowFormat.html:
        from tagctl.report.html import page

        previews = excerpts_for(command.deployment(), result.path)
        sys.stdout.write(page("plan.html", summary=result, previews=previews, rebuilt=view.REBUILT))
    else:
        command.report(result, view.print_text)


def apply(
    context: typer.Context,
    plan: options.PlanArgument,
    limit: Annotated[
        int | None, Option(min=0, metavar="N", help="Write at most this many changes.")
    ] = None,
    idle: options.IdleOption = None,
    allow_deferred: options.AllowDeferredOption = False,
    max_removals: options.MaxRemovalsOption = None,
    max_backlog: options.MaxBacklogOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Write a plan through the gate, and read every write back.

    The gate is taxonomy/apply_gate.py. After a kill, run the same command again.

    Examples:
        tagctl apply main --limit 10
        tagctl apply plan.jsonl --idle 24h --max-backlog 500
    """
    from tagctl.ops.apply import apply
    from tagctl.report import apply as view

    command = Command(context, format, registry)
    deployment = command.deployment()
    flags = {"idle": idle, "max_removals": max_removals, "max_backlog": max_backlog}
    limits = deployment.config.limits.overridden(flags)
    with command.progress() as progress:
        result = apply(deployment, plan, limit=limit, limits=limits, progress=progress)
    command.report(result, view.print_text)
    finish_run(result, allow_deferred=allow_deferred)


def _parse_rename(given: str) -> tuple[str, str]:
    # An old tag can be any mess, so it is the one that may hold an equals sign.
    old, _, new = given.rpartition("=")
    if not old or not new:
        raise InputError(f'--rename takes OLD=NEW, such as project:old=project:new, not "{given}".')
    return old, new
