"""The result of `sweep`, as text and JSON."""

from tagctl.engine.sweep.result import Outcome, SweepResult
from tagctl.report import apply, banks, cost, findings, plan
from tagctl.report.terminal import Terminal, plural

_MOST_NOTES = 2
_OUTCOMES = {
    Outcome.FILLED: "filled",
    Outcome.UNDECIDED: "left undecided",
    Outcome.FAILED: "failed",
    Outcome.REMAINING: "not reached",
    Outcome.NO_TEXT: "with no text",
    Outcome.UNREACHABLE: "unreadable or unreachable",
    Outcome.GONE: "deleted meanwhile",
    Outcome.SKIPPED: "skipped",
    Outcome.PRIVATE: "private",
    Outcome.NOTHING_TO_ASK: "with nothing to ask",
    Outcome.DEFERRED: "still in use",
    Outcome.NOT_SELECTED: "not selected",
    Outcome.CONFIRMED: "confirmed",
    Outcome.DISPUTED: "disputed",
}


def print_text(out: Terminal, result: SweepResult) -> None:
    """Print the result, and what to run next."""
    banks.print_heading(out, result.target, result)
    model = cost.model_in_words(result.model, result.server)
    out.line(f"{result.classified:,} of {plural(result.documents)} classified by {model}.")
    counts = ((result.outcomes[each], words) for each, words in _OUTCOMES.items())
    if outcomes := ", ".join(f"{count:,} {words}" for count, words in counts if count):
        out.paragraph(f"In all: {outcomes}.")
    if result.usage and result.usage.calls:
        out.line(f"Spent {cost.usage_in_words(result.usage)}.")
    if result.calls_saved is not None:
        out.line(f"The learner went first, and saved {plural(result.calls_saved, 'call')}.")
    for note in result.notes[:_MOST_NOTES]:
        out.paragraph(("note: ", "bold yellow"), note)
    banks.print_rest(out, len(result.notes), _MOST_NOTES)
    columns = ["classified", "verified", "undecided", "remaining", "errors", *apply.TROUBLE_COLUMNS]
    banks.print_table(out, result, columns)
    if result.errors:
        out.line()
        out.line(
            ("Not classified", "bold red"), f": {plural(len(result.errors))}, to be tried again"
        )
        findings.print_messages(out, ((e.message, e.target, e.document) for e in result.errors))
    in_the_plan = set(result.plan.warnings if result.plan else ())
    findings.print_grouped(out, [each for each in result.warnings if each not in in_the_plan])
    if result.plan:
        out.line()
        plan.print_summary(out, result.plan)
    if result.applied:
        out.line()
        caution = result.applied.caution or ""
        is_told = any(caution in warning.message for warning in result.warnings)
        apply.print_receipt(out, result.applied, with_caution=not is_told)
        apply.print_what_to_commit(out, result.applied.decision_files)
        if result.applied.counts.total() and not result.plan:  # A plan's summary has it.
            plan.print_impact(out, result.impact)
    out.suggest(*_next_steps(out, result))


def _next_steps(out: Terminal, result: SweepResult) -> list[tuple[str, str]]:
    call, receipt = out.invocation, result.applied
    steps = []
    unwritten = receipt and (receipt.incomplete or receipt.mismatched)
    if result.errors or result.remaining or result.stopped or banks.may_pass(result) or unwritten:
        steps.append((call.command(*call.again), "go on; what is done is not paid for again"))
    if result.plan and not receipt:
        steps += plan.next_steps(out, result.plan)
    if result.undecided and result.model.startswith("builtin") and "--recheck" not in call.again:
        steps.append((call.command("label", call.target), "give the learner more examples"))
        ask = call.command("sweep", call.target, "--model", "NAME", "--base-url", "URL")
        steps.append((ask, "ask a model about the undecided"))
    return steps or [(call.command("audit", call.target), "see what is left")]
