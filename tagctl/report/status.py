"""The result of `status`, as text and JSON."""

from tagctl.ops.status import StatusResult
from tagctl.report import banks, findings
from tagctl.report.skip import print_skips
from tagctl.report.terminal import Terminal, plural

_RECENT_RUNS = 10


def _was_one_pass(result: StatusResult) -> bool:
    sweeps = [run.command for run in result.runs if run.command.startswith("sweep")]
    return sweeps[-1:] == ["sweep --apply"]


def print_text(out: Terminal, result: StatusResult) -> None:
    """Print the result, and what to run next."""
    banks.print_heading(out, result.target, result)
    if result.runs or any(each["runs"] for each in result.targets.values()):
        out.line("State: ", out.path(result.state), ", in use by a run" if result.running else "")
    else:
        out.line("No sweep or apply has run on this target.")
    if result.guarded:
        out.line(("The guard is on.", "green"))
    findings.print_grouped(out, result.warnings)
    columns = ["runs", "written", "skips", "errors", "unconfirmed", "unfinished"]
    banks.print_table(out, result, columns)
    if cursor := result.cursor:
        out.heading(f"Last sweep, with {cursor.model}")
        bar = out.bar(100 * cursor.done / cursor.total if cursor.total else 100)
        counts = f"{cursor.done:,}/{cursor.total:,}, {cursor.failed:,} failed"
        out.line(
            "  ",
            (bar, "green" if cursor.finished else "yellow"),
            f"  {counts}, {cursor.written:,} written",
        )
    if result.unconfirmed and not result.running:
        out.line(f"  {plural(result.unconfirmed, 'write')} not read back yet; the next run checks.")
    if result.errors:
        out.heading(f"Awaiting retry: {plural(len(result.errors))}")
        described = [
            (f"{e.message} ({plural(e.attempts, 'sweep')})", None, e.document)
            for e in result.errors
        ]
        findings.print_messages(out, described)
    if result.skips:
        out.heading(f"Skipped: {plural(len(result.skips))}")
        print_skips(out, result.skips, most=10)
    if result.runs:
        out.heading("Runs over several banks" if result.targets else "Runs")
        rows = [
            (
                str(run.id),
                (run.started, "dim"),
                run.command,
                run.outcome or "",
                f"{run.written:,} written",
                f"decisions on {run.decided:,}" if run.decided else "",
            )
            for run in result.runs[-_RECENT_RUNS:]
        ]
        if earlier := len(result.runs) - len(rows):
            out.line((f"  {earlier:,} more before these; --format json lists them all", "dim"))
        out.columns(rows, right=(0, 4))
    unfinished = any(each["unfinished"] for each in result.targets.values())
    if not result.running and (result.errors or unfinished or (cursor and not cursor.finished)):
        call = out.invocation
        out.suggest(
            (
                call.command("sweep", call.target, "--apply" if _was_one_pass(result) else None),
                "with the same model, to go on",
            )
        )
