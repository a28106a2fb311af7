"""The result of `ingest`, as text and JSON."""

from tagctl.ops.ingest import IngestResult, PlannedPage
from tagctl.policy.change import Origin
from tagctl.report import apply, findings
from tagctl.report.terminal import Part, Terminal
from tagctl.util.files import display_path

_ACTIONS = {
    "create": ("a new page", "green"),
    "replace": ("replaces the page that is there", "yellow"),
    "keep": ("there already", "dim"),
}


def print_text(out: Terminal, result: IngestResult) -> None:
    """Print each page with its tags, what became of them, and what to run next."""
    out.line((result.target, "bold"))
    for each in result.pages:
        out.line()
        size = f"  {display_path(each.file)}, {each.characters:,} characters: "
        out.line((each.id, "bold"), size, _ACTIONS[each.action])
        rows: list[list[Part]] = [[tag, (_source(each, tag), "dim")] for tag in each.tags]
        rows += [[(tag, "red"), ("taken off", "dim")] for tag in each.change.remove]
        out.columns(rows)
    findings.print_grouped(out, result.warnings)
    out.line()
    receipt, call = result.applied, out.invocation
    if receipt:
        apply.print_receipt(out, receipt)
        apply.print_what_to_commit(out, receipt.decision_files)
    else:
        out.line("Nothing was sent.")
    if any(each.action == "replace" for each in result.pages):
        out.paragraph(
            "A replaced text is kept for a revert in ",
            out.path(result.saved_in),
            ". It is private memory, so only its owner can read it.",
        )
    if receipt is None:
        out.suggest((call.command(*call.again, "--apply"), "send it, once the gate is open"))
    elif result.stopped or receipt.incomplete:
        out.suggest((call.command(*call.again), "go on; what is there is not sent again"))
    elif result.is_revertible:
        out.suggest((call.command("revert", call.target, "--run", str(receipt.run)), "to undo it"))


def _source(page: PlannedPage, tag: str) -> str:
    if tag in page.change.copied:
        return "front matter"
    why = page.change.why.get(tag)
    if why in (Origin.PERSON, Origin.INGEST):
        return "--tag"
    return "a decision" if why == Origin.RESTORE else why or "as before"
