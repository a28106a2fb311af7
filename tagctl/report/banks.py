"""What a summary of several banks adds to that of one."""

from collections.abc import Sequence

from tagctl.engine.fanout import Summed
from tagctl.errors import Incomplete
from tagctl.report.terminal import Part, Terminal, plural

MOST_ROWS = 20


def may_pass(result: Summed) -> bool:
    """Whether running again could get further in some bank that failed."""
    return any(isinstance(error, Incomplete) for error in result.failures.values())


def print_heading(out: Terminal, target: str, result: Summed) -> None:
    """Print the target, and for a glob how many banks it covered."""
    count = len(result.targets.keys() | result.failures.keys())
    summary = f": {plural(count, 'bank')}" if count else ""
    if result.failures:
        summary += f", {len(result.failures):,} not finished"
    out.line((target, "bold"), summary)


def print_table(out: Terminal, result: Summed, columns: Sequence[str]) -> None:
    """Print the banks that have anything in these columns, ranked by the last column first."""
    banks = {name: [each.get(key, 0) for key in columns] for name, each in result.targets.items()}
    busy = sorted(
        filter(lambda name: any(banks[name]), banks),
        key=lambda name: banks[name][::-1],
        reverse=True,
    )
    if not busy:
        return
    used = [at for at in range(len(columns)) if any(banks[name][at] for name in busy)]
    rows: list[list[Part]] = [[("Bank", "bold"), *((columns[at], "dim") for at in used)]]
    rows += [[name, *(f"{banks[name][at]:,}" for at in used)] for name in busy[:MOST_ROWS]]
    out.line()
    out.columns(rows, right=range(1, len(used) + 1))
    print_rest(out, len(busy))


def print_rest(out: Terminal, count: int, listed: int = MOST_ROWS) -> None:
    """Say how many more there are, if not all were listed."""
    if count > listed:
        out.line((f"  and {count - listed:,} more; --format json lists them all", "dim"))
