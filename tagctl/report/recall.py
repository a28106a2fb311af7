"""The result of `recall` as text: a query's results, or the tests'."""

from tagctl.config import RecallFilter
from tagctl.engine.explainer import Expected, Hit
from tagctl.engine.origins import LABEL, STORE, TagOrigin
from tagctl.ops.recall import RecallResult, TestsResult
from tagctl.report import findings
from tagctl.report.terminal import Terminal, examples, plural, shortened

_INDENT = 6
_MOST_FAILURES = 20


def print_text(out: Terminal, result: RecallResult) -> None:
    """Print the results, then what was hidden with its cause and its remedy."""
    out.line((f'"{result.query}"', "bold"), (f"  {_in_words(result.filter)}", "dim"))
    out.heading("The agent gets" if result.results else "The agent gets nothing.")
    for hit in result.results:
        _print_hit(out, hit, "green")
    if result.hidden:
        out.heading("Hidden by tags, with the rank that each has without them")
    for hit in result.hidden:
        _print_hit(out, hit, "yellow")
        _print_cause(out, hit)
    if result.expected:
        _print_expected(out, result.expected)
    findings.print_grouped(out, result.warnings)
    call, expected = out.invocation, result.expected
    if result.saved:
        out.line()
        out.line("Saved as a test in ", out.path(result.saved))
        out.suggest((call.command("recall", call.target), "run all the tests"))
    elif expected:
        mend = expected.hit.mend if expected.hit else ()
        steps = [(call.command(*mend), "mend it")] if mend else []
        out.suggest(*steps, (call.command(*call.again, "--save"), "hold it with a test"))


def print_tests(out: Terminal, result: TestsResult) -> None:
    """Print each test that failed, and the count."""
    out.line((result.target, "bold"))
    failed = [each for each in result.tests if not each.passed]
    for each in failed[:_MOST_FAILURES]:
        out.line()
        out.paragraph(("fails ", "bold red"), each.query, (f"  line {each.line}", "dim"))
        out.paragraph(each.why or "", indent=_INDENT)
    if (more := len(failed) - _MOST_FAILURES) > 0:
        out.line((f"and {more:,} more; --format json lists them all", "dim"))
    findings.print_grouped(out, [each for each in result.findings if each.severity == "warning"])
    out.line()
    count = f"{len(result.tests) - len(failed):,} of {plural(len(result.tests), 'recall test')}"
    out.line((f"{count} passed.", "bold red" if failed else "bold green"))
    if failed:
        words = ("recall", result.name, failed[0].query)
        out.suggest((out.invocation.command(*words, *failed[0].explain), "see why"))


def _in_words(recall: RecallFilter | None) -> str:
    if recall is None:
        return "with no filter"
    parts = [f"{recall.match} of {', '.join(recall.tags)}"] if recall.tags else []
    parts += [f"without {', '.join(recall.exclude)}"] if recall.exclude else []
    parts += [f"only {', '.join(recall.types)}"] if recall.types else []
    return "; ".join(parts)


def _print_hit(out: Terminal, hit: Hit, style: str) -> None:
    text = "(private)" if hit.text is None else " ".join(hit.text.split())
    room = out.width - _INDENT
    out.line(
        (f"{hit.rank:>4}  ", f"bold {style}"), text if len(text) <= room else f"{text[: room - 1]}…"
    )
    kind = "an observation from " if hit.type == "observation" else ""
    source = kind + examples(hit.documents, room // 2)
    tags = shortened(", ".join(hit.tags), room // 2) or "no tags"
    out.line(" " * _INDENT, (source, "cyan"), (f"  {tags}", "dim"))


def _print_cause(out: Terminal, hit: Hit) -> None:
    out.paragraph((hit.why or "", "yellow"), (_who(hit.set_by), "dim"), indent=_INDENT)
    if hit.mend:
        out.line(
            " " * _INDENT, (f"{out.invocation.command(*hit.mend)}  # if it belongs here", "dim")
        )


def _print_expected(out: Terminal, expected: Expected) -> None:
    verdict = ("was recalled", "green") if expected.recalled else ("was not recalled", "red")
    set_by = _who(expected.hit.set_by) if expected.hit else ""
    out.line()
    out.paragraph((f"{expected.document} ", "bold"), verdict, f": {expected.why}.", (set_by, "dim"))


def _who(origin: TagOrigin | None) -> str:
    if origin is None or origin.origin == LABEL:
        return ""
    if origin.origin == STORE:
        return " (set by the agent or a script)"
    details = [origin.origin, origin.by, origin.run and f"run {origin.run}", origin.reason]
    return f" (set by: {', '.join(map(str, filter(None, details)))})"
