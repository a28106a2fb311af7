"""The result of `verify`, as text and JSON."""

from tagctl.ops.verify import VerifyResult
from tagctl.report import banks, findings
from tagctl.report.terminal import Terminal, plural


def print_text(out: Terminal, result: VerifyResult) -> None:
    """Print the result, and what to run next."""
    banks.print_heading(out, result.target, result)
    if not (result.checked or result.deleted):
        out.line("The journal here has no write to this target's tags that can be verified.")
        findings.print_grouped(out, result.finding_log)
        return
    verdict = (
        (f"{result.erased:,} erased", "bold red") if result.erased else ("none erased", "green")
    )
    deleted = f" {result.deleted:,} more no longer exist." if result.deleted else ""
    if result.recent and not result.erased:
        verdict = ("none erased that is idle", "green")
    out.line(
        f"Checked {plural(result.checked)} that tagctl or a person tagged: ", verdict, f".{deleted}"
    )
    if result.recent:
        out.line(f"Erased, but still in use: {plural(result.recent)}.")
    banks.print_table(out, result, ["checked", "deleted", "erased"])
    findings.print_grouped(out, result.finding_log)
    call = out.invocation
    if result.to_classify:
        purpose = f"restore them, and classify {result.to_classify:,} whose text has changed"
        out.suggest((call.command("sweep", call.target), purpose))
    elif result.erased:
        out.suggest((call.command("plan", call.target), "restore them, with no model call"))
