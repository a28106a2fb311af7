"""Progress on stderr: a bar with the time left in a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as rich_progress
from rich.console import Console
from rich.text import Text

from tagctl.engine.progress import Progress
from tagctl.report.terminal import printable

SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress(console: Console) -> Iterator[Progress]:
    """Yield a Progress that draws a bar in a terminal, and prints lines anywhere else."""
    if not console.is_terminal or console.is_dumb_terminal:
        yield _ProgressLines(console)
        return
    columns = (
        rich_progress.TextColumn("{task.description}"),
        rich_progress.BarColumn(),
        rich_progress.MofNCompleteColumn(),
        rich_progress.TimeRemainingColumn(),
        rich_progress.TextColumn("left"),
    )
    # A slow model can go minutes between batches, longer than Rich's own estimate looks back.
    with rich_progress.Progress(
        *columns, console=console, transient=True, speed_estimate_period=900
    ) as live:
        yield _ProgressBar(live)


def _print_warning(console: Console, message: str) -> None:
    console.print(Text.assemble(("warning: ", "bold yellow"), printable(message)))


class _ProgressBar(Progress):
    """Shows the current phase as a live bar, which is erased at the end."""

    def __init__(self, live: rich_progress.Progress) -> None:
        self._live = live

    def start(self, label: str, total: int | None = None) -> None:
        for task in self._live.task_ids:
            self._live.remove_task(task)
        self._label = label
        self._task = self._live.add_task(label, total=total)
        self._live.advance(self._task, 0)

    def advance(self, count: int) -> None:
        self._live.update(self._task, advance=count, description=self._label)

    def waiting(self, reason: str) -> None:
        self._live.update(self._task, description=f"Waiting: {reason}")

    def warn(self, message: str) -> None:
        _print_warning(self._live.console, message)


class _ProgressLines(Progress):
    """Prints a line when a phase starts and ends, and every few seconds in between."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def start(self, label: str, total: int | None = None) -> None:
        self._label, self._total, self._done = label, total or 0, 0
        self._started = self._last_line = time.monotonic()
        self._console.print(label if total is None else f"{label}: 0/{total}")

    def waiting(self, reason: str) -> None:
        self._console.print(f"Waiting: {reason}")

    def warn(self, message: str) -> None:
        _print_warning(self._console, message)

    def advance(self, count: int) -> None:
        self._done += count
        now, left = time.monotonic(), self._total - self._done
        if left and now - self._last_line < SECONDS_BETWEEN_LINES:
            return
        self._last_line = now
        wait = timedelta(seconds=round((now - self._started) * left / max(self._done, 1)))
        line = f"{self._label}: {self._done}/{self._total}"
        if left > 0:
            line += f", {wait} left"
        self._console.print(line)
