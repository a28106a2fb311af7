"""The result of `audit`, as text and JSON."""

import math
from itertools import islice

from tagctl.ops.audit import AuditResult
from tagctl.policy.explain import rename_for
from tagctl.report import banks, findings
from tagctl.report.skip import print_skips
from tagctl.report.terminal import Part, Terminal, examples, plural

_MOST_RENAMES = 3


def print_text(out: Terminal, result: AuditResult) -> None:
    """Print the result, and what to run next."""
    if result.is_glob:
        banks.print_heading(out, result.target, result)
    else:
        out.line((result.target, "bold"))
    counts = [f"{result.untagged:,} untagged", f"{len(result.skipped):,} skipped"]
    if result.left_out:
        counts.append(f"{result.left_out:,} left out")
    out.line(", ".join([plural(result.documents), *counts]))
    _print_targets(out, result)
    _print_coverage(out, result)
    _print_vocabulary(out, result)
    affected = findings.print_grouped(out, result.finding_log)
    if result.skipped:
        out.heading("Skipped")
        print_skips(out, result.skipped, most=5)
    _print_left_out(out, result)
    out.line()
    severities = result.finding_log.severities
    if result.failures and not result.finding_log:
        out.line("No findings in what could be checked.")
    elif not result.finding_log:
        out.line(("No new findings." if result.baselined else "No findings.", "bold green"))
    else:
        where = f" in {plural(affected)}" if affected else ""
        if affected and result.drifted:
            where += " and the settings"
        out.line((findings.in_words(severities), "bold"), where)
    if result.wrote_baseline:
        out.line(
            f"Accepted {plural(result.baselined, 'finding')} in ", out.path(result.wrote_baseline)
        )
    elif result.baselined or result.fixed:
        out.line(
            f"The baseline hides {result.baselined:,}, and {result.fixed:,} more in it are fixed."
        )
    if result.recent:
        out.line(f"Without --idle there would be {plural(result.recent, 'more error')}.")
    if result.recorded:
        out.line("Recorded the counts in ", out.path(result.recorded))
    if severities["error"]:
        _suggest(out, result)


def _print_targets(out: Terminal, result: AuditResult) -> None:
    rows: list[list[Part]] = [
        [name, "", ("not checked", "bold red"), ""] for name in result.failures
    ]
    for name in _worst_first(result):
        part, found = result.parts[name], findings.in_words(result.finding_log.by_target[name])
        place = "" if result.is_glob else part.target  # A bank's name says where it is.
        rows.append([name, plural(part.documents), found, (place, "dim")])
    if rows:
        out.heading("Targets")
        out.columns(rows[: banks.MOST_ROWS], right=(1,))
        banks.print_rest(out, len(rows))


def _print_left_out(out: Terminal, result: AuditResult) -> None:
    if result.left_out:
        out.heading("Left out")
    for reason, paths in result.left_out_paths.items():
        out.line(f"  {len(paths):,} {reason}")
        out.line("    ", (examples(paths, out.width - 4), "dim"))


def _worst_first(result: AuditResult) -> list[str]:
    return sorted(result.parts, key=lambda name: -result.finding_log.by_target[name]["error"])


def _print_coverage(out: Terminal, result: AuditResult) -> None:
    out.heading("Coverage")
    rows: list[list[Part]] = []
    unused = []
    for name, coverage in result.coverage.items():
        if not (coverage.documents or coverage.required):
            unused.append(name)
            continue
        percent = result.percent(name)
        style = "blue" if not coverage.required else "green" if percent == 100 else "yellow"
        bar = (out.bar(percent), style)
        need = ("required" if coverage.required else "", "dim")
        rows.append([name, bar, f"{math.floor(percent)}%", f"{coverage.documents:,}", need])
    out.columns(rows, right=(2, 3))
    if unused:
        out.paragraph((f"not used: {', '.join(unused)}", "dim"), indent=2)


def _print_vocabulary(out: Terminal, result: AuditResult) -> None:
    vocabulary = result.vocabulary
    out.heading("Vocabulary")
    out.line(
        f"  {plural(len(result.tags), 'distinct tag')} in {plural(result.tag_sets, 'distinct set')}"
    )
    if once := vocabulary.singletons:
        out.line(f"  {len(once):,} used once: ", (examples(once, out.width - 22), "dim"))
    for rare, common in vocabulary.synonyms[: findings.MOST_CAUSES]:
        out.line(f"  likely synonyms: {rare} and {common}")
    if (more := len(vocabulary.synonyms) - findings.MOST_CAUSES) > 0:
        out.line((f"  and {more:,} more pairs; --format json lists them all", "dim"))
    if names := ", ".join(name or "bare tags" for name in vocabulary.per_document):
        out.paragraph(
            f"nearly one value per document, which splits observations: {names}", indent=2
        )


def _suggest(out: Terminal, result: AuditResult) -> None:
    call = out.invocation
    if result.parts and not result.is_glob:
        worst = _worst_first(result)[0].partition("/")[0]
        out.suggest((call.command("audit", worst), "start with the target that has most errors"))
    elif result.sweepable or result.repairable or result.drifted:
        sweep, plan = call.command("sweep", call.target), call.command("plan", call.target)
        steps = []
        is_new = not any(
            result.coverage[each.name].documents for each in result.registry.classifiable
        )
        if result.sweepable and is_new and not result.is_glob:
            steps.append(
                (call.command("label", call.target), "give the learner its first examples")
            )
        if result.sweepable:
            steps.append((sweep, "classify what is missing, and plan the repairs"))
        if result.drifted:
            steps.append((plan, "mend the drift from the contract"))
        out.suggest(*steps or [(plan, "plan the repairs")], *_renames(out, result))
    else:
        skip = call.command(
            "skip",
            "add",
            "BANK" if result.is_glob else call.target or result.target,
            "ID",
            "--reason",
            "TEXT",
        )
        out.suggest(
            *_renames(out, result),
            (call.command("lint"), "after adding the values or aliases that the registry lacks"),
            (skip, "accept a document as it is"),
        )


def _renames(out: Terminal, result: AuditResult) -> list[tuple[str, str]]:
    """Return the step that renames the invented values which resemble known ones, if any do."""
    tags = (result.registry.read(tag) for tag in result.tags)
    renames = list(islice(filter(None, map(rename_for, tags)), _MOST_RENAMES))
    flags = [word for rename in renames for word in ("--rename", rename)]
    command = out.invocation.command("plan", out.invocation.target, *flags)
    return [(command, "if these are slips")] if renames else []
