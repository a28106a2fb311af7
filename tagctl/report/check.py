"""The result of `check`, as text and JSON."""

from typing import Any

from tagctl.findings import errors_in
from tagctl.ops.check import CheckResult
from tagctl.report import findings
from tagctl.report.terminal import Terminal


def as_json(result: CheckResult) -> dict[str, Any]:
    """The result as `--format json` prints it."""
    return {"findings": findings.as_json(result.findings), "tags": result.tags}


def print_text(out: Terminal, result: CheckResult) -> None:
    """Print the findings, and the verdict."""
    findings.print_each(out, result.findings)
    if errors_in(result.findings):
        out.line((findings.tally(result.findings), "bold"))
    else:
        out.line(("These pass: ", "green"), " ".join(result.tags))
