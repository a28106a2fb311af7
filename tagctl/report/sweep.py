"""The result of `sweep`, as text and JSON."""

from tagctl.engine.sweep.result import Outcome, SweepResult
from tagctl.errors import Refused
from tagctl.report import apply, banks, cost, findings, plan
from tagctl.report.terminal import Terminal, plural

_MOST_NOTES = 2
_MOST_TAGS = 8
_MOST_TESTS = 6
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
    _print_tests(out, result)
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
        _print_summary(out, result)
    out.suggest(*_next_steps(out, result))


def print_news(out: Terminal, result: SweepResult) -> None:
    """Print only what a sweep that went well has written, which may be nothing."""
    if result.applied and result.applied.verified:
        banks.print_heading(out, result.target, result)
        apply.print_receipt(out, result.applied)
        _print_summary(out, result)


def _print_summary(out: Terminal, result: SweepResult) -> None:
    """Print the few lines that matter in a mail from cron."""
    out.heading("Summary")
    counts = [f"{tag} ({count:,})" for tag, count in result.tagged.items()]
    more = f", and {len(counts) - _MOST_TAGS:,} more" if len(counts) > _MOST_TAGS else ""
    out.paragraph(f"Tagged: {', '.join(counts[:_MOST_TAGS]) or 'nothing'}{more}.", indent=2)
    out.paragraph(f"Waiting for `tagctl label`: {plural(result.undecided)}.", indent=2)
    failing = result.failing_tests
    if failing is None:
        return
    out.paragraph(
        (f"Recall tests that fail: {len(failing):,}.", "red" if failing else ""), indent=2
    )
    for finding in failing[:_MOST_TESTS]:
        out.paragraph(finding.sentence, indent=4)
    banks.print_rest(out, len(failing), _MOST_TESTS)


def _print_tests(out: Terminal, result: SweepResult) -> None:
    for grade in sorted(result.tests, key=lambda each: each.passed)[:_MOST_TESTS]:
        verdict = ("Test passed", "green") if grade.passed else ("Test failed", "bold red")
        where = f" in {grade.target}" if grade.target else ""
        out.paragraph(verdict, f"{where}: {grade.summary}.")
    banks.print_rest(out, len(result.tests), _MOST_TESTS)


def _next_steps(out: Terminal, result: SweepResult) -> list[tuple[str, str]]:
    call, receipt = out.invocation, result.applied
    steps = []
    unwritten = receipt and (receipt.incomplete or receipt.mismatched)
    is_unfinished = result.errors or result.remaining or result.stopped or unwritten
    if (is_unfinished or banks.may_pass(result)) and not isinstance(result.stopped, Refused):
        steps.append((call.command(*call.again), "go on; what is done is not paid for again"))
    if result.failing_tests and not result.targets:
        steps.append((call.command("recall", call.target), "see the recall tests"))
    if result.plan and not receipt:
        steps += plan.next_steps(out, result.plan)
    if result.undecided and result.model.startswith("builtin") and "--recheck" not in call.again:
        steps.append((call.command("label", call.target), "give the learner more examples"))
        ask = call.command("sweep", call.target, "--model", "NAME", "--base-url", "URL")
        steps.append((ask, "ask a model about the undecided"))
    elif result.undecided and result.usage and not (result.stopped or result.targets):
        if not result.plan:
            steps.append((call.command("plan", call.target), "make a plan to review"))
        path = result.plan.path if result.plan else call.target
        steps.append((call.command("review", path), "decide where the model was unsure"))
    return steps or [(call.command("audit", call.target), "see what is left")]
