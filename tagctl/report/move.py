"""The result of `move`, as text and JSON."""

from tagctl.ops.move import MoveResult
from tagctl.report.terminal import Terminal, plural

_MOST_PATHS = 8


def print_text(out: Terminal, result: MoveResult) -> None:
    """Print the result."""
    new = (result.new, "bold")
    if result.separate:
        out.line(new, f" is separate from {result.old}. Nothing was moved.")
        out.line("Commit ", ("taxonomy/addresses.jsonl", "cyan"))
        return
    banks = f" ({plural(len(result.targets), 'bank')})" if len(result.targets) > 1 else ""
    out.line(f"Moved the records of {result.old} to ", new, banks)
    for each in result.moved[:_MOST_PATHS]:
        out.line("  ", out.path(each.new))
    if len(result.moved) > _MOST_PATHS:
        out.line((f"  and {len(result.moved) - _MOST_PATHS:,} more", "dim"))
    if result.removed_plans:
        plans = plural(len(result.removed_plans), "plan")
        out.line(f"Removed {plans} from state/, made before the move. Plan again.")
    out.line("Commit ", ("taxonomy/", "cyan"))
    out.suggest((out.invocation.command("status", out.invocation.target), "see what it has now"))
