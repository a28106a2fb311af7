from typing import Any

from tagctl.ops.lint import Linted
from tagctl.report import findings
from tagctl.report.terminal import Terminal, plural


def as_json(result: Linted) -> dict[str, Any]:
    return {"registry": result.registry, "findings": findings.as_json(result.findings)}


def print_text(out: Terminal, result: Linted) -> None:
    findings.print_listed(out, result.findings)
    if result.findings:
        out.line((findings.tally(result.findings), "bold"))
    else:
        namespaces = plural(result.namespaces, "namespace")
        out.line(f"{result.registry}: {namespaces}, ", ("no findings", "green"))
