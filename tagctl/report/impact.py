from dataclasses import fields
from typing import Any

from tagctl.bank.impact import Impact
from tagctl.bank.memory import Rebuild
from tagctl.report.terminal import Part, Terminal, examples, plural

_MOST_DEPENDANTS = 20


def as_json(impact: Impact | None) -> dict[str, Any]:
    """Every key is null when the store could not be read."""
    if impact is None:
        keys = [field.name for field in (*fields(Impact), *fields(Rebuild))]
        return dict.fromkeys(key for key in keys if key != "rebuild")
    data = vars(impact) | {
        "dependants": map(vars, impact.dependants),
        "recall": list(map(vars, impact.recall)),
    }
    return vars(data.pop("rebuild") or Rebuild()) | data


def print_impact(out: Terminal, impact: Impact | None, removals: int = 0) -> None:
    if impact is None:
        return
    out.heading("Impact")
    rows = []
    if rebuild := impact.rebuild:
        rows += [
            (rebuild.observations_deleted, "observations deleted"),
            (rebuild.facts_requeued, "facts requeued"),
            (rebuild.llm_calls_at_least, "calls to the server's LLM, at least"),
        ]
    rows.append((impact.tag_sets_after, f"distinct tag sets, from {impact.tag_sets_before:,}"))
    if impact.first_tagged:
        hides = ", which hides them from recalls for other tags" if rebuild else ""
        rows.append((impact.first_tagged, f"given a first tag{hides}"))
    if removals:
        rows.append((removals, "left with nothing in place of a removed tag"))
    out.columns([((f"{count:,}", "bold"), label) for count, label in rows], right=(0,))
    _print_dependants(out, impact)
    for shift in impact.recall:
        out.heading(f"Recall {shift.name} ({shift.match}), now {plural(shift.before)}")
        for verb, style, ids in (("gains", "green", shift.gained), ("loses", "red", shift.lost)):
            sample = f"  {examples(ids, out.width - 18)}" if ids else ""
            out.line((f"  {verb} {len(ids):,}", style if ids else "dim"), (sample, "dim"))


def _print_dependants(out: Terminal, impact: Impact) -> None:
    if not impact.dependants:
        return
    out.heading("These name a tag that is being removed")
    ranked = sorted(impact.dependants, key=lambda each: each.carried)
    rows: list[list[Part]] = []
    for each in ranked[:_MOST_DEPENDANTS]:
        fate = ("renamed too", "green") if each.carried else ("left as it is", "yellow")
        rows.append([each.kind.replace("_", " "), each.name, each.tag, fate])
    out.columns(rows)
    if len(ranked) > len(rows):
        out.line((f"  and {len(ranked) - len(rows):,} more; --format json lists them all", "dim"))
