"""The result of `guard bundle`, as text and JSON."""

import shlex

from tagctl.ops.bundle import BundleResult
from tagctl.report.terminal import Terminal


def print_text(out: Terminal, result: BundleResult) -> None:
    """Print the settings, with all else as comments, so that it can serve as an env file."""
    out.line((f"# The guard is in this folder ({result.bytes / 1e6:.1f} MB).", "dim"))
    out.line(("# Start Hindsight, and any separate worker, with:", "dim"))
    for name, value in result.settings.items():
        out.line(f"{name}={shlex.quote(value)}")
    out.line(("# If a validator is in use already, name it here:", "dim"))
    out.line(("# HINDSIGHT_API_OPERATION_VALIDATOR_INNER=module:Class", "dim"))
    if result.banks:
        out.line((f"# It guards {', '.join(result.banks)}.", "dim"))
    else:
        out.line(
            ("# It only logs until GUARD_BANKS in taxonomy/apply_gate.py names a bank.", "dim")
        )
