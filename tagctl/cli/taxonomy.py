"""The commands that make and publish a registry: init, describe, export and schema."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tagctl.cli.context import Command, print_json, warn
from tagctl.cli.options import FORMAT, Format, FormatOption, NamespaceOption, RegistryOption


class DescribeFormat(StrEnum):
    """The output formats of `describe`."""

    TEXT = "text"
    JSON = "json"
    SKILL = "skill"


def init(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="TARGET", help="Draft the registry from this store's tags."),
    ] = None,
    starter: Annotated[
        bool,
        typer.Option("--starter", help="With --from, merge its values into the starter."),
    ] = False,
    openclaw: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Name the stores that this openclaw.json uses."),
    ] = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Make a deployment here: a registry, a contract and a closed gate.

    It never replaces a file.

    Examples:
        tagctl init --from hindsight:default --starter
        tagctl init --openclaw ~/.openclaw/openclaw.json
    """
    from tagctl.ops.init import init
    from tagctl.report import init as view

    command = Command(context, format, registry, source)
    deployment = command.deployment(must_exist=False)
    result = init(deployment, source=source, openclaw=openclaw, starter=starter)
    command.report(result, view.print_text)


def describe(
    context: typer.Context,
    registry: RegistryOption = None,
    format: Annotated[DescribeFormat, FORMAT] = DescribeFormat.TEXT,
) -> None:
    """Print the registry as Markdown, or as an OpenClaw skill.

    Examples:
        tagctl describe > TAGS.md
        tagctl describe --format skill > SKILL.md
    """
    from tagctl.report import describe as view
    from tagctl.report.skill import print_skill

    command = Command(context, format, registry)
    if format is DescribeFormat.SKILL:
        print_skill(command.terminal(), command.deployment())
    else:
        registry_in_use = command.deployment().registry
        command.report(registry_in_use.spec, lambda out, _: view.print_text(out, registry_in_use))


def export(
    context: typer.Context,
    namespace: NamespaceOption = None,
    tag: Annotated[
        bool, typer.Option("--tag", help="Have Hindsight add the labels to facts as tags.")
    ] = False,
    registry: RegistryOption = None,
    format: FormatOption = Format.JSON,
) -> None:
    """Print the registry as Hindsight's entity_labels.

    It is JSON in either format, and nothing is sent.

    Examples:
        tagctl export --namespace domain
    """
    from tagctl.bank.contract.model import LABEL_WARNING
    from tagctl.ops.export import export

    print_json(export(Command(context, format, registry).deployment(), namespace or (), tag=tag))
    if tag:
        warn(LABEL_WARNING)


def schema(format: FormatOption = Format.JSON) -> None:
    """Print the registry's JSON Schema, for editors.

    It is JSON in either format.

    Examples:
        tagctl schema > taxonomy/registry.schema.json
    """
    from tagctl.registry.schema import schema_text

    sys.stdout.write(schema_text())
