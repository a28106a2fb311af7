"""`tagctl demo`: the whole job, told step by step, through the same operations as any command."""

import shlex
import sys
from collections.abc import Collection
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
    """Run the whole job on a bundled corpus, with no key or server.

    It downloads nothing, and writes only in its own folder.

    Examples:
        tagctl demo
    """
    from tagctl.config import ClassifierSettings
    from tagctl.ops import apply, audit, check, inspect, skip, sweep, tag, verify
    from tagctl.ops import demo as corpus
    from tagctl.report import apply as apply_view
    from tagctl.report import audit as audit_view
    from tagctl.report import check as check_view
    from tagctl.report import inspect as inspect_view
    from tagctl.report import skip as skip_view
    from tagctl.report import sweep as sweep_view
    from tagctl.report import verify as verify_view

    command = Command(context, format, None)
    deployment = corpus.create_demo(command.deployment().root, directory)
    story = _Story(is_printed=format is Format.TEXT)
    target = corpus.TARGET

    first = audit.audit(deployment)
    story.tell("See what is wrong", ["audit"], audit_view, first, without=["Vocabulary"])

    skipped = skip.add_skip(deployment, target, corpus.SKIPPED_ID, corpus.SKIP_REASON)
    words = ["skip", "add", target, corpus.SKIPPED_ID, "--reason", corpus.SKIP_REASON]
    story.tell("Skip what cannot be tagged", words, skip_view, skipped)

    # Default settings, so that no variable can point the demo at a paid model.
    swept = sweep.sweep(deployment, settings=ClassifierSettings(), out="plan.jsonl")
    story.tell("Fill the gaps, in a plan", ["sweep", "--out", "plan.jsonl"], sweep_view, swept)

    applied = apply.apply(deployment, "plan.jsonl")
    story.tell("Write through the gate", ["apply", "plan.jsonl"], apply_view, applied)

    id, value, reason = corpus.CORRECTED_ID, corpus.CORRECTION, corpus.CORRECTION_REASON
    tagged = tag.tag(deployment, target, [id], add=[value], reason=reason, apply=True)
    words = ["tag", target, id, "--add", value, "--reason", reason, "--apply"]
    story.tell("Correct one document", words, apply_view, tagged)

    seen = inspect.inspect(deployment, target, id)
    words = ["inspect", target, id]
    story.tell("Ask who set each tag", words, inspect_view, seen, without=["History"])

    checked = check.check(deployment, [corpus.MISSPELT])
    story.tell("Try a tag before it is used", ["check", corpus.MISSPELT], check_view, checked)

    story.tell("See that the repairs last", ["verify"], verify_view, verify.verify(deployment))

    second = audit.audit(deployment)
    sections = ["Coverage", "Vocabulary", "Skipped"]
    story.tell("Audit again", ["audit"], audit_view, second, without=sections)

    story.end(deployment.root)
    finish_run(swept, bool(swept.errors))
    finish_run(applied)
    if errors_in(second.findings):
        raise typer.Exit(Exit.FINDINGS)


class _Story:
    """The demo's steps. Text is printed as each is told, and JSON at the end."""

    def __init__(self, is_printed: bool) -> None:
        self._is_printed = is_printed
        self._steps: list[dict[str, Any]] = []

    def tell(
        self,
        title: str,
        words: list[str],
        view: ModuleType,
        result: object,
        without: Collection[str] = (),
    ) -> None:
        """Show a command and its report, without the sections that have these headings."""
        from tagctl.cli.abridged import Abridged

        typed = shlex.join(["tagctl", *words])
        self._steps.append({"command": typed, "result": result})
        if self._is_printed:
            out = Abridged(sys.stdout, without)
            out.line((f" {len(self._steps)}. {title} ", "bold reverse"))
            out.line((f"$ {typed}", "cyan"))
            view.print_text(out, result)
            out.line()

    def end(self, folder: Path) -> None:
        """Say where the demo is, and what to try there."""
        from tagctl.report.terminal import Invocation, Terminal
        from tagctl.util.files import display_path

        if not self._is_printed:
            print_json({"directory": str(folder), "steps": self._steps})
            return
        call = Invocation(folder, ("-C", display_path(folder)))
        out = Terminal(sys.stdout, call)
        out.line("The demo is in ", out.path(folder), ". Its README.md says what is where.")
        out.suggest(
            (call.command("audit"), "the whole report; those above were shortened"),
            (call.command("label", "--namespace", "knowledge"), "teach the learner"),
            (call.command("revert"), "plan the undoing of the last run"),
        )
