"""The commands for one document or a chosen few: check, inspect, tag and ingest."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tagctl.cli import options
from tagctl.cli.context import Command, Exit, finish_run
from tagctl.cli.options import Format
from tagctl.findings import errors_in

Target = Annotated[str, Argument(metavar="TARGET", help="The store, or a name from tagctl.toml.")]


def check(
    context: typer.Context,
    tags: Annotated[list[str], Argument(metavar="TAG...", help="One document's tags.")],
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Say whether these tags would pass on one document, offline.

    Examples:
        tagctl check scope:repository project:shop
    """
    from tagctl.ops.check import check
    from tagctl.report import check as view

    command = Command(context, format, registry)
    result = check(command.deployment(), tags)
    command.report(result, view.print_text)
    if errors_in(result.findings):
        raise typer.Exit(Exit.FINDINGS)


def inspect(
    context: typer.Context,
    target: Target,
    document: Annotated[str, Argument(metavar="ID", help="The document's id.")],
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Show one document, and who set each of its tags, when and why.

    Examples:
        tagctl inspect main zfs-notes
    """
    from tagctl.ops.inspect import inspect
    from tagctl.report import inspect as view

    command = Command(context, format, registry, target)
    command.report(inspect(command.deployment(), target, document), view.print_text)


def tag(
    context: typer.Context,
    target: Target,
    documents: Annotated[list[str], Argument(metavar="ID...", help="The documents' ids.")],
    add: Annotated[list[str] | None, Option(metavar="TAG", help="Add a tag. Repeatable.")] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="TAG", help="Take a tag off, and keep it off. Repeatable.")
    ] = None,
    set_to: Annotated[
        list[str] | None,
        Option("--set", metavar="TAG", help="Replace its namespace's values. Repeatable."),
    ] = None,
    release: Annotated[
        list[str] | None,
        Option(metavar="NS", help="Hand a namespace back to rules and classifiers. Repeatable."),
    ] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why, for the record.")] = None,
    out: options.OutOption = None,
    apply: Annotated[bool, Option("--apply", help="Write it now. Needs an open gate.")] = False,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Set some documents' tags by hand.

    No model, rule or restore overrules that. Without --apply it makes a plan.

    Examples:
        tagctl tag main zfs-notes --set scope:global --reason "Any host" --apply
        tagctl tag main zfs-notes --release scope --apply
    """
    from tagctl.engine.planning.summary import PlanResult
    from tagctl.ops.tag import tag
    from tagctl.report import apply as apply_view
    from tagctl.report import plan as plan_view

    command = Command(context, format, registry, target)
    with command.progress() as progress:
        result = tag(
            command.deployment(),
            target,
            documents,
            add=add or (),
            remove=remove or (),
            set_to=set_to or (),
            release=release or (),
            reason=reason,
            out=out,
            apply=apply,
            progress=progress,
        )
    if isinstance(result, PlanResult):
        command.report(result, plan_view.print_brief)
    else:
        command.report(result, apply_view.print_text)
        finish_run(result)


def ingest(
    context: typer.Context,
    target: Target,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Text files, up to 5 MB each.")],
    title: Annotated[
        str | None, Option(metavar="TEXT", help="Make the id from this, not from the file's name.")
    ] = None,
    id: Annotated[str | None, Option("--id", metavar="ID", help="The id, exactly.")] = None,
    tags: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="A tag, beside the front matter's. Repeatable."),
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Allow an id that exists. A revert puts the old page back.")
    ] = False,
    ignore_front_matter: Annotated[
        bool, Option("--ignore-front-matter", help="Take no tags from the front matter.")
    ] = False,
    apply: Annotated[bool, Option("--apply", help="Send it. Needs an open gate.")] = False,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Store a page in a bank with its tags, and read it back.

    Without --apply it shows what it would send.

    Examples:
        tagctl ingest main "ZFS Notes.md" --tag scope:global --apply
    """
    from tagctl.ops.ingest import ingest
    from tagctl.report import ingest as view

    command = Command(context, format, registry, target)
    with command.progress() as progress:
        result = ingest(
            command.deployment(),
            target,
            files,
            title=title,
            id=id,
            tags=tags or (),
            replace=replace,
            ignore_front_matter=ignore_front_matter,
            apply=apply,
            progress=progress,
        )
    command.report(result, view.print_text)
    finish_run(result)
