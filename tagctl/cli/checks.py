"""The commands that look and write nothing: lint, audit, find, verify and status."""

import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tagctl.cli.context import Command, Exit, fail_for, print_json, warn
from tagctl.cli.options import (
    FORMAT,
    AllowEmptyOption,
    Format,
    FormatOption,
    RegistryOption,
    TargetArgument,
)
from tagctl.errors import InputError
from tagctl.findings import Finding, errors_in
from tagctl.util.times import DURATION_HINT, parse_duration

LintFormat = StrEnum("LintFormat", ["text", "json", "github", "sarif"])
AuditFormat = StrEnum("AuditFormat", ["text", "json", "github", "sarif", "html"])
# Not the option that writes take, which defers a document and can come from tagctl.toml.
RecentOption = Annotated[
    str | None,
    Option("--idle", metavar="TIME", help="Only warn of what was touched within, say, 24h."),
]


def lint(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Agent configs whose tags and missions to check."),
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="REF_OR_FILE", help="Also check what changed since this commit or file."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings too.")] = False,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Accept a config with no tags.")
    ] = False,
    registry: RegistryOption = None,
    format: Annotated[LintFormat, FORMAT] = LintFormat.text,
) -> None:
    """Check the registry, the contract and agents' configs, offline.

    Examples:
        tagctl lint openclaw.json
        tagctl lint --strict --base origin/main
    """
    from tagctl.ops.lint import lint
    from tagctl.report import lint as view

    command = Command(context, format, registry)
    result = lint(command.deployment(), files or (), base=base, allow_empty=allow_empty)
    if not print_for_ci(format, result.findings, result.registry, {}):
        command.report(result, view.print_text)
    if result.findings if strict else errors_in(result.findings):
        raise typer.Exit(Exit.FINDINGS)


def audit(
    context: typer.Context,
    target: TargetArgument = None,
    all_targets: Annotated[
        bool, Option("--all", help="Audit every target in tagctl.toml.")
    ] = False,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Leave out the findings that this file holds.")
    ] = None,
    write_baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Accept today's findings by saving them here.")
    ] = None,
    min_coverage: Annotated[
        list[str] | None,
        Option(metavar="NS=PERCENT", help="Fail if fewer documents have NS. Repeatable."),
    ] = None,
    facts: Annotated[
        bool, Option("--facts", help="Check the tags on Hindsight's facts too.")
    ] = False,
    idle: RecentOption = None,
    record: Annotated[
        Path | None,
        Option(metavar="FILE", help="Add a dated line of counts here. HTML draws their trend."),
    ] = None,
    allow_empty: AllowEmptyOption = False,
    registry: RegistryOption = None,
    format: Annotated[AuditFormat, FORMAT] = AuditFormat.text,
) -> None:
    """Report wrong and missing tags, and drift from the contract.

    It never writes the store. Exit 1 means that it found errors.

    Examples:
        tagctl audit main
        tagctl audit main --baseline taxonomy/baseline.json --min-coverage scope=95
        tagctl audit --all --format html > audit.html
    """
    from tagctl.ops.audit import audit
    from tagctl.report import audit as view

    command = Command(context, format, registry, target)
    result = audit(
        command.deployment(),
        target,
        all_targets=all_targets,
        baseline=baseline,
        write_baseline=write_baseline,
        min_coverage=dict(map(_parse_floor, min_coverage or ())),
        facts=facts,
        allow_empty=allow_empty,
        idle=_parse_idle(idle),
        record=record,
    )
    if format is AuditFormat.html:
        from tagctl.report.html import page
        from tagctl.report.trend import charts

        trend = charts(result.history, result.registry)
        sys.stdout.write(page("audit.html", audit=result, trend=trend))
    elif not print_for_ci(format, result.finding_log, result.registry_file, result.failures):
        command.report(result, view.print_text)
    for name in result.without_times:
        warn(f"--idle: {name} does not record when documents change, so its errors stay errors.")
    if record and not result.recorded:
        warn("--record: no line was added, since not every target could be checked.")
    fail_for(result.failures)
    if result.finding_log.severities["error"]:
        raise typer.Exit(Exit.FINDINGS)


def find(
    context: typer.Context,
    targets: Annotated[
        list[str] | None, Argument(metavar="[TARGET]...", help="The stores to search.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="A tag or glob to have, or !TAG to lack. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="TAG", help="A tag or glob to lack. Repeatable.")
    ] = None,
    any_tag: Annotated[bool, Option("--any", help="One --tag is enough, not all.")] = False,
    all_targets: Annotated[
        bool, Option("--all", help="Search every target in tagctl.toml.")
    ] = False,
    hide_private: Annotated[
        bool, Option("--hide-private", help="Leave out private documents, as for an agent.")
    ] = False,
    allow_empty: AllowEmptyOption = False,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List documents by tag, across stores.

    Examples:
        tagctl find main --tag 'project:*' --exclude lifecycle:superseded
    """
    from tagctl.ops.find import find
    from tagctl.report import find as view

    command = Command(context, format, registry)
    deployment = command.deployment()
    result = find(
        deployment,
        [*(targets or ()), *(deployment.config.targets if all_targets else ())],
        tags=[each for each in tag or () if not each.startswith("!")],
        exclude=[*(exclude or ()), *(each[1:] for each in tag or () if each.startswith("!"))],
        any_tag=any_tag,
        hide_private=hide_private,
        allow_empty=allow_empty,
    )
    command.report(result, view.print_text)
    if result.private:
        warn(f"private documents were not searched: {result.private:,}")
    for warning in result.warnings:
        warn(warning.sentence)
    fail_for(result.failures)


def verify(
    context: typer.Context,
    target: TargetArgument = None,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Accept a store with no write to check.")
    ] = False,
    idle: RecentOption = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Check that the tags that tagctl wrote are still there.

    Exit 1 means that some were erased or cannot be read. A plan restores them.

    Examples:
        tagctl verify main --idle 36h
    """
    from tagctl.ops.verify import verify
    from tagctl.report import verify as view

    command = Command(context, format, registry, target)
    result = verify(command.deployment(), target, allow_empty=allow_empty, idle=_parse_idle(idle))
    command.report(result, view.print_text)
    fail_for(result.failures)
    if result.finding_log.severities["error"]:
        raise typer.Exit(Exit.FINDINGS)


def status(
    context: typer.Context,
    target: TargetArgument = None,
    registry: RegistryOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show progress, errors awaiting retry, skips and past runs.

    Examples:
        tagctl status main
    """
    from tagctl.ops.status import status
    from tagctl.report import status as view

    command = Command(context, format, registry, target)
    result = status(command.deployment(), target)
    command.report(result, view.print_text)
    fail_for(result.failures)


def _parse_idle(given: str | None) -> timedelta | None:
    if given is None:
        return None
    if (duration := parse_duration(given)) is None:
        raise InputError(f'--idle: {DURATION_HINT}, not "{given}".')
    return duration


def _parse_floor(given: str) -> tuple[str, float]:
    name, _, percent = given.rpartition("=")
    try:
        return name, float(percent.strip().removesuffix("%"))
    except ValueError:
        raise InputError(
            f'--min-coverage takes NS=PERCENT, such as scope=95, not "{given}".'
        ) from None


def print_for_ci(
    format: str, findings: Iterable[Finding], registry_file: str, failures: Mapping[str, object]
) -> bool:
    """Print findings in one of CI's formats. Returns False if the format is another."""
    from tagctl.report.findings import tally

    if format == "github":
        from tagctl.report.ci import annotations

        sys.stdout.writelines(annotations(findings, registry_file))
        sys.stderr.write(f"{tally(findings)}\n")
    elif format == "sarif":
        from tagctl.report.ci import cap_notice, sarif

        print_json(sarif(findings, registry_file, failures))
        if notice := cap_notice(sum(1 for _ in findings)):
            warn(notice)
    return format in ("github", "sarif")
