"""The result of `skip`, as text and JSON."""

from collections.abc import Sequence

from tagctl.ops.skip import SkipResult
from tagctl.report.terminal import Terminal, plural
from tagctl.state.skips import Skip


def print_text(out: Terminal, result: SkipResult) -> None:
    """Print the result."""
    if changed := result.added or result.removed:
        verb = "is skipped" if result.added else "is no longer skipped"
        out.line(f'"{changed.id}" {verb}. Commit ', out.path(result.file))
    else:
        out.line((result.target, "bold"), f": {plural(len(result.skips))} skipped")
        print_skips(out, result.skips)


def print_skips(out: Terminal, skips: Sequence[Skip], most: int | None = None) -> None:
    """Print at most so many skips, one on a line."""
    listed = skips[:most]
    out.columns([(skip.id, (skip.date, "dim"), skip.reason) for skip in listed])
    if len(listed) < len(skips):
        out.line((f"  and {len(skips) - len(listed):,} more; `tagctl skip list` shows them", "dim"))
