"""The result of `lint`, as text and JSON."""

from tagctl.ops.lint import LintResult
from tagctl.report import findings
from tagctl.report.terminal import Terminal, plural

_STYLES = {"added": "green", "removed": "red"}


def print_text(out: Terminal, result: LintResult) -> None:
    """Print the result."""
    if result.changes:
        out.line((f"Changes since {result.base}", "bold"))
        out.columns(
            [((c.kind, _STYLES.get(c.kind, "yellow")), c.name, c.detail) for c in result.changes]
        )
        out.line()
    findings.print_listed(out, result.findings)
    for note in result.notes:
        out.paragraph(("note: ", "bold yellow"), note)
    if result.findings:
        out.line((findings.tally(result.findings), "bold"))
        return
    checked = [plural(result.namespaces, "namespace")]
    checked += [plural(len(result.configs), "agent config")] if result.configs else []
    checked += [f"no change since {result.base}"] if result.base and not result.changes else []
    out.line(f"{result.registry}: {', '.join(checked)}, ", ("no findings", "green"))
    if result.contract:
        out.line(f"{result.contract}: bank contract, ", ("no findings", "green"))
