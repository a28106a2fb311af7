"""What every command needs: its deployment, its two streams and its exit code."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from tagctl.errors import Incomplete, InputError, Refused, TagctlError

if TYPE_CHECKING:
    from tagctl.deployment.deployment import Deployment
    from tagctl.engine.progress import Progress
    from tagctl.engine.sweep.result import SweepResult
    from tagctl.engine.write.result import ApplyResult
    from tagctl.ops.ingest import IngestResult
    from tagctl.report.terminal import Terminal

Result = TypeVar("Result")


class Exit(IntEnum):
    """The exit codes."""

    DONE = 0
    FINDINGS = 1
    BAD_INPUT = 2
    REFUSED = 3
    INCOMPLETE = 4
    MISMATCH = 5
    INTERRUPTED = 130


@dataclass(frozen=True)
class Globals:
    """The options before the command's name."""

    directory: Path | None
    registry: Path | None


class Command:
    """One run of a command. Modules are imported on use, here and there, so that it starts fast."""

    def __init__(
        self, context: typer.Context, format: str, registry: Path | None, target: str | None = None
    ) -> None:
        given: Globals = context.obj
        self.format = format
        self._directory = given.directory
        self._registry = registry or given.registry
        self._target = target
        self._arguments: list[str] = context.meta["arguments"]

    def deployment(self, must_exist: bool = True) -> "Deployment":
        """The deployment that `-C` and `--registry` name."""
        from tagctl.deployment.deployment import Deployment

        if must_exist and self._directory and not self._directory.is_dir():
            raise InputError(f'-C: there is no folder "{self._directory}".')
        return Deployment(self._directory or ".", self._registry, warn=warn)

    @contextmanager
    def progress(self) -> "Iterator[Progress]":
        """Show progress on standard error while the block runs."""
        from tagctl.report.progress import showing_progress
        from tagctl.report.terminal import make_console

        with showing_progress(make_console(sys.stderr)) as progress:
            yield progress

    def terminal(self) -> "Terminal":
        """Standard output, with what is needed to suggest further commands."""
        from tagctl.report.terminal import Invocation, Terminal

        prefix = ["-C", str(self._directory)] if self._directory else []
        prefix += ["--registry", str(self._registry)] if self._registry else []
        root = (self._directory or Path()).resolve()
        invocation = Invocation(root, tuple(prefix), self._target, tuple(self._arguments))
        return Terminal(sys.stdout, invocation)

    def report(
        self,
        result: Result,
        print_text: "Callable[[Terminal, Result], None]",
    ) -> None:
        """Print a result in the format that was asked for."""
        if self.format == "json":
            print_json(result)
        else:
            print_text(self.terminal(), result)


def print_json(data: object) -> None:
    """Print data as JSON on standard output."""
    from tagctl.report.json import write_json

    write_json(sys.stdout, data)


def complain(message: str) -> None:
    """Print an error on standard error."""
    from tagctl.report.terminal import Terminal

    sys.stdout.flush()
    Terminal(sys.stderr).line(("error: ", "bold red"), message)


def warn(message: str) -> None:
    """Print a warning on standard error."""
    from tagctl.report.terminal import Terminal

    sys.stdout.flush()
    Terminal(sys.stderr).line(("warning: ", "bold yellow"), message)


def exit_code(error: TagctlError) -> Exit:
    """The exit code for an error."""
    if isinstance(error, Refused):
        return Exit.REFUSED
    return Exit.INCOMPLETE if isinstance(error, Incomplete) else Exit.BAD_INPUT


def fail_for(failures: Mapping[str, TagctlError], outranked_by: Exit | None = None) -> None:
    """After a report on several targets, name each that failed. One cause is told once."""
    names: dict[str, list[str]] = {}
    for name, error in failures.items():
        names.setdefault(str(error), []).append(name)
    for message, failed in names.items():
        more = f" and {len(failed) - 3:,} more" if len(failed) > 3 else ""
        complain(f"{', '.join(failed[:3])}{more}: {message}")
    if failures:
        raise typer.Exit(outranked_by or min(map(exit_code, failures.values())))


def finish_run(
    result: "ApplyResult | IngestResult | SweepResult",
    incomplete: bool = False,
    allow_deferred: bool = False,
) -> None:
    """Exit as a run that may have written should. A bad read-back outranks everything."""
    receipt = result.applied
    mismatch = Exit.MISMATCH if receipt and receipt.mismatched else None
    fail_for(result.failures, mismatch)
    if result.stopped:
        complain(str(result.stopped))
        raise typer.Exit(mismatch or exit_code(result.stopped))
    if mismatch:
        raise typer.Exit(mismatch)
    if receipt and receipt.irreversible:
        raise typer.Exit(Exit.REFUSED)
    if receipt and (receipt.stale or receipt.failed or (receipt.deferred and not allow_deferred)):
        incomplete = True
    if incomplete:
        raise typer.Exit(Exit.INCOMPLETE)
