"""The result of `find`, as text and JSON."""

from dataclasses import asdict
from typing import Any

from tagctl.ops.find import FindResult
from tagctl.report import findings
from tagctl.report.terminal import Terminal


def as_json(result: FindResult) -> dict[str, Any]:
    """The result as `--format json` prints it."""
    return {
        "matches": [asdict(match) for match in result.matches],
        "private": result.private,
        "warnings": findings.as_json(result.warnings),
        "failures": {name: str(error) for name, error in result.failures.items()},
    }


def print_text(out: Terminal, result: FindResult) -> None:
    """Print one line for each match and nothing else, so that it can be piped."""
    out.columns(
        [((m.target, "dim"), m.id, (", ".join(m.tags), "cyan")) for m in result.matches], indent=0
    )
