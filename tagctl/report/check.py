"""The result of `check`, as text and JSON."""

from tagctl.findings import errors_in
from tagctl.ops.check import CheckResult
from tagctl.report import findings
from tagctl.report.terminal import Terminal


def print_text(out: Terminal, result: CheckResult) -> None:
    """Print the findings, and the verdict."""
    findings.print_each(out, result.findings)
    if errors_in(result.findings):
        out.line((findings.tally(result.findings), "bold"))
    else:
        out.line(("These pass: ", "green"), " ".join(result.tags))
