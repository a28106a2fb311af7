import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from tagctl.findings import errors_in
from tagctl.ops.audit import Audit
from tagctl.report import findings
from tagctl.report.skip import print_skips
from tagctl.report.terminal import Part, Terminal, examples, plural


def as_json(result: Audit) -> dict[str, Any]:
    coverage = {
        name: {
            "documents": each.documents,
            "percent": round(result.percent(name), 2),
            "required": each.required,
        }
        for name, each in result.coverage.items()
    }
    return {
        "target": result.target,
        "targets": {name: _part_as_json(part) for name, part in result.parts.items()},
        "failures": {name: str(error) for name, error in result.failures.items()},
        "documents": result.documents,
        "untagged": result.untagged,
        "skipped": len(result.skipped),
        "baselined": result.baselined,
        "fixed": result.fixed,
        "coverage": coverage,
        "tag_sets": result.tag_sets,
        **asdict(result.vocabulary),
        "tags": dict(sorted(result.tags.items())),
        "findings": findings.as_json(result.findings),
    }


def _part_as_json(part: Audit) -> dict[str, Any]:
    data = as_json(part)
    return {key: data[key] for key in ("target", "documents", "untagged", "skipped", "coverage")}


def print_text(out: Terminal, result: Audit) -> None:
    out.line((result.target, "bold"))
    out.line(
        f"{plural(result.documents)}, {result.untagged:,} untagged, {len(result.skipped):,} skipped"
    )
    _print_targets(out, result)
    _print_coverage(out, result)
    _print_vocabulary(out, result)
    findings.print_grouped(out, result.findings)
    if result.skipped:
        out.heading("Skipped")
        print_skips(out, result.skipped, most=5)
    out.line()
    errors = errors_in(result.findings)
    if result.failures and not result.findings:
        out.line("No findings in what could be checked.")
    elif not result.findings:
        out.line(("No new findings." if result.baselined else "No findings.", "bold green"))
    else:
        affected = len({(each.target, each.document) for each in result.findings if each.document})
        out.line(
            (findings.tally(result.findings), "bold"), f" in {plural(affected)}" * (affected > 0)
        )
    if result.wrote_baseline:
        out.line(
            f"Accepted {plural(result.baselined, 'finding')} in ", out.path(result.wrote_baseline)
        )
    elif result.baselined or result.fixed:
        out.line(
            f"The baseline hides {result.baselined:,}, and {result.fixed:,} more in it are fixed."
        )
    if errors:
        _suggest(out, result)


def _print_targets(out: Terminal, result: Audit) -> None:
    rows: list[list[Part]] = []
    for name, part in result.parts.items():
        own = findings.tally(each for each in result.findings if each.target == name)
        rows.append([name, plural(part.documents), own, (part.target, "dim")])
    rows += [[name, "", ("not checked", "bold red"), ""] for name in result.failures]
    if rows:
        out.heading("Targets")
        out.columns(rows, right=(1,))


def _print_coverage(out: Terminal, result: Audit) -> None:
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


def _print_vocabulary(out: Terminal, result: Audit) -> None:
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


def _suggest(out: Terminal, result: Audit) -> None:
    call = out.invocation
    if result.parts:
        worst = Counter(each.target for each in errors_in(result.findings)).most_common(1)[0][0]
        out.suggest((call.command("audit", worst), "start with the target that has most errors"))
    elif result.sweepable:
        purpose = f"classify {plural(result.sweepable)} and plan the repairs"
        out.suggest((call.command("sweep", call.target), purpose))
    elif result.repairable:
        out.suggest((call.command("plan", call.target), f"repair {plural(result.repairable)}"))
    else:
        skip = call.command("skip", "add", call.target or result.target, "ID", "--reason", "TEXT")
        out.suggest(
            (call.command("lint"), "after adding the values or aliases that the registry lacks"),
            (skip, "accept a document as it is"),
        )
