"""`tagctl demo`: the whole job, told step by step, through the same operations as any command."""

import shlex
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from tagctl.cli.context import Command, Exit, finish_run, print_json
from tagctl.cli.options import Format, FormatOption
from tagctl.findings import errors_in


def demo(
    context: typer.Context,
    directory: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A new or empty folder (default tagctl-demo)."),
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Run the whole job on a bundled corpus, with no key, server or download."""
    from tagctl.config import ClassifierSettings
    from tagctl.ops import apply, audit, show, skip, sweep
    from tagctl.ops.demo import SKIP_REASON, SKIPPED_ID, TARGET, create_demo
    from tagctl.report import apply as apply_view
    from tagctl.report import audit as audit_view
    from tagctl.report import plan as plan_view
    from tagctl.report import skip as skip_view
    from tagctl.report import sweep as sweep_view
    from tagctl.report.terminal import Terminal
    from tagctl.util.files import display_path

    command = Command(context, format, None)
    deployment = create_demo(command.deployment().root, directory)
    out = Terminal(sys.stdout)
    steps: list[dict[str, Any]] = []

    def tell(title: str, words: list[str], view: ModuleType, result: object) -> None:
        typed = shlex.join(["tagctl", *words])
        steps.append({"command": typed, "result": view.as_json(result)})
        if format is Format.TEXT:
            out.line((f" {len(steps)}. {title} ", "bold reverse"))
            out.line((f"$ {typed}", "cyan"))
            view.print_text(out, result)
            out.line()

    tell("See what is wrong", ["audit"], audit_view, audit.audit(deployment))
    skipped = skip.add_skip(deployment, TARGET, SKIPPED_ID, SKIP_REASON)
    words = ["skip", "add", TARGET, SKIPPED_ID, "--reason", SKIP_REASON]
    tell("Skip what cannot be tagged", words, skip_view, skipped)
    with command.progress() as progress:
        # Default settings, so that no variable can point the demo at a paid model.
        settings = ClassifierSettings()
        swept = sweep.sweep(deployment, settings=settings, out="plan.jsonl", progress=progress)
    tell("Fill the gaps", ["sweep", "--out", "plan.jsonl"], sweep_view, swept)
    tell("Read the plan", ["show", "plan.jsonl"], plan_view, show.show(deployment, "plan.jsonl"))
    applied = apply.apply(deployment, "plan.jsonl")
    tell("Write through the gate, and read back", ["apply", "plan.jsonl"], apply_view, applied)
    second = audit.audit(deployment)
    tell("Audit again", ["audit"], audit_view, second)
    if format is Format.JSON:
        print_json({"directory": str(deployment.root), "steps": steps})
    else:
        out.line(
            "The demo is in ", out.path(deployment.root), ". Its README.md says what is where."
        )
        out.line(
            "  ", (shlex.join(["tagctl", "-C", display_path(deployment.root), "status"]), "cyan")
        )
    finish_run(swept, bool(swept.errors))
    finish_run(applied)
    if errors_in(second.findings):
        raise typer.Exit(Exit.FINDINGS)
