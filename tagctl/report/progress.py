"""Progress on stderr: a bar with the time left in a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from tagctl.engine.progress import Progress
from tagctl.report.terminal import printable

SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress(console: Console) -> Iterator[Progress]:
    if not console.is_terminal or console.is_dumb_terminal:
        yield _Lines(console)
        return
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    # A slow model can go minutes between batches, longer than Rich's own estimate looks back.
    with bars.Progress(
        *columns, console=console, transient=True, speed_estimate_period=900
    ) as live:
        yield _Bar(live)


def _print_warning(console: Console, message: str) -> None:
    console.print(Text.assemble(("warning: ", "bold yellow"), printable(message)))


class _Bar(Progress):
    def __init__(self, live: bars.Progress) -> None:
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


class _Lines(Progress):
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
        self._console.print(
            f"{self._label}: {self._done}/{self._total}" + f", {wait} left" * (left > 0)
        )
