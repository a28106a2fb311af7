"""The result of `apply`, and of the writes of `sweep --apply`, as text and JSON."""

from collections.abc import Iterable
from pathlib import Path

from tagctl.engine.write.receipt import NO_RUN, Receipt, Result
from tagctl.engine.write.result import ApplyResult
from tagctl.report import banks, findings
from tagctl.report.terminal import Terminal, plural

_TROUBLES = {
    Result.MISMATCH: ("Did not read back as written", "bold red"),
    Result.FAILED: ("Not written", "bold red"),
    Result.IRREVERSIBLE: ("Not written, since no revert could undo it", "bold red"),
    Result.STALE: ("Stale, so left alone", "bold yellow"),
    Result.DEFERRED: ("Deferred", "bold yellow"),
    Result.SKIPPED: ("Skipped", "bold"),
}
TROUBLE_COLUMNS = ("deferred", "stale", "failed", "mismatch", "irreversible")


def print_text(out: Terminal, result: ApplyResult) -> None:
    """Print the result, and what to run next."""
    banks.print_heading(out, result.target, result)
    receipt, call = result.applied, out.invocation
    print_receipt(out, receipt)
    if untried := result.remaining:
        out.line(f"{plural(untried, 'change')} not reached.")
    banks.print_table(out, result, ["verified", "already", *TROUBLE_COLUMNS])
    findings.print_grouped(out, result.warnings)
    print_what_to_commit(out, receipt.decision_files)
    unwritten = (Result.FAILED, Result.DEFERRED, Result.MISMATCH)
    more = banks.may_pass(result) if result.failures else result.stopped or untried
    is_stale = result.plan is None and receipt.stale
    if more or is_stale or any(map(receipt.counts.get, unwritten)):
        out.suggest(
            (call.command(*call.again), "go on; what is already there is not written again")
        )
    elif not result.is_named:  # Pasted, a command with its URL would send it the token.
        out.paragraph("Only the plan names this server, so it was sent no token.")
    elif receipt.irreversible and not receipt.verified:
        return
    elif result.plan is None:
        out.suggest((call.command("revert", call.target, "--run", str(receipt.run)), "to undo it"))
    elif receipt.counts[Result.STALE]:
        out.suggest((call.command(*_plan_again(result)), "plan again from what is there now"))
    else:
        out.suggest(
            (call.command("audit", result.target), "see what is left"),
            (call.command("verify", result.target), "later, to see that the writes have lasted"),
        )


def print_what_to_commit(out: Terminal, decision_files: Iterable[Path]) -> None:
    """Name the decisions files that a run changed."""
    for path in decision_files:
        out.line("The decisions log has grown. Commit ", out.path(path))


def _plan_again(result: ApplyResult) -> list[str]:
    header = result.header
    if header.is_revert:
        return ["revert", result.target, "--run", str(header.reverts)]
    return ["sweep" if header.classifiers else "plan", result.target]


def print_receipt(out: Terminal, receipt: Receipt, with_caution: bool = True) -> None:
    """Print how many changes were written, and why the others were not."""
    counts = receipt.counts
    written = f"{plural(counts[Result.VERIFIED], 'change')} written and read back"
    already = f", {receipt.already:,} already as planned" if receipt.already else ""
    run = "" if receipt.run == NO_RUN else f"Run {receipt.run}: "
    out.line(run, (written, "green" if counts[Result.VERIFIED] else ""), already, ".")
    if with_caution and receipt.caution and counts[Result.VERIFIED]:
        out.paragraph(("warning: ", "bold yellow"), receipt.caution)
    for result, title in _TROUBLES.items():
        if counts[result]:
            out.line()
            out.line(title, f": {counts[result]:,}")
            problems = (each for each in receipt.problems.sorted() if each.result is result)
            findings.print_messages(out, ((p.message, p.target, p.document) for p in problems))
