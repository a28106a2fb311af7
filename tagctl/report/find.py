"""The result of `find`, as text and JSON."""

from tagctl.ops.find import FindResult
from tagctl.report.terminal import Terminal


def print_text(out: Terminal, result: FindResult) -> None:
    """Print one line for each match and nothing else, so that it can be piped."""
    out.columns(
        [((m.target, "dim"), m.id, (", ".join(m.tags), "cyan")) for m in result.matches], indent=0
    )
