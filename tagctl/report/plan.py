from dataclasses import asdict
from typing import Any

from tagctl.ops.show import PlanSummary
from tagctl.report import findings
from tagctl.report.terminal import Part, Terminal, examples, plural, shortened

_SIGNS = {"add": ("+", "green"), "remove": ("-", "red")}
_GROUPS_IN_BRIEF = 12


def as_json(plan: PlanSummary) -> dict[str, Any]:
    return {
        "plan": str(plan.path),
        "digest": plan.digest,
        "target": plan.target,
        "models": plan.models,
        "changes": plan.changes,
        "groups": [asdict(group) for group in plan.groups],
        "impact": {"first_tagged": plan.first_tagged},
        "warnings": findings.as_json(plan.warnings),
    }


def print_text(out: Terminal, plan: PlanSummary) -> None:
    """The whole plan, for a reviewer."""
    out.line((plan.target, "bold"))
    print_summary(out, plan, most=None)
    if plan.changes:
        out.suggest(apply_step(out, plan))


def print_brief(out: Terminal, plan: PlanSummary) -> None:
    out.line((plan.target, "bold"))
    print_summary(out, plan)
    out.suggest(*next_steps(out, plan))


def print_summary(out: Terminal, plan: PlanSummary, most: int | None = _GROUPS_IN_BRIEF) -> None:
    if not plan.changes:
        out.line("Nothing to change. The plan is empty: ", out.path(plan.path))
        return
    out.line(f"A plan to change {plural(plan.changes)}: ", out.path(plan.path))
    out.line((plan.digest, "dim"))
    out.line()
    groups = plan.groups[:most]
    room = out.width - 26 - min(48, max((len(group.tag) for group in groups), default=0))
    rows: list[list[Part]] = []
    for group in groups:
        sign, style = _SIGNS[group.action]
        tag = shortened(group.tag if group.tag == group.tag.strip() else f'"{group.tag}"', 200)
        count, ids = f"{len(group.documents):,}", examples(group.documents, room)
        rows.append([(f"{sign} {tag}", style), count, group.why, (ids, "dim")])
    out.columns(rows, right=(1,))
    if len(groups) < len(plan.groups):
        out.line(
            (f"  and {len(plan.groups) - len(groups):,} more; `tagctl show` lists them", "dim")
        )
    if plan.first_tagged:
        out.line()
        out.paragraph(
            f"First tag for {plural(plan.first_tagged)}. An untagged document passes Hindsight's "
            "default tag filter; a tagged one must match it."
        )
    findings.print_grouped(out, plan.warnings)


def next_steps(out: Terminal, plan: PlanSummary) -> list[tuple[str, str]]:
    show = (out.invocation.command("show", plan.path), "read it")
    return [show, apply_step(out, plan)] if plan.changes else []


def apply_step(out: Terminal, plan: PlanSummary) -> tuple[str, str]:
    return out.invocation.command("apply", plan.path), "once taxonomy/apply_gate.py is open"
