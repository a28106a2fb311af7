"""A plan's summary and its impact, as text and JSON."""

from tagctl.bank.impact import Impact
from tagctl.bank.recall_impact import RecallShift
from tagctl.engine.planning.summary import Group, PlanResult
from tagctl.report import banks, findings
from tagctl.report.terminal import Part, Terminal, examples, plural, shortened

_SIGNS = {
    "add": ("+", "green"),
    "remove": ("-", "red"),
    "rename": ("~", "yellow"),
    "replace": ("~", "yellow"),
    "set": ("=", "cyan"),
    "unset": ("-", "red"),
    "keep": ("=", "green"),
    "release": ("release", "cyan"),
    "follow": ("~ in decisions:", "cyan"),
    "store": ("store the", "cyan"),
    "delete": ("delete the", "red"),
}
_GROUPS_IN_BRIEF = 12
_LONGEST_VALUE = 24
REBUILT = (
    "Observations are rebuilt, not restored: the server's LLM writes new ones, at the same cost."
)


def print_text(out: Terminal, summary: PlanResult) -> None:
    """Print the whole plan, for a reviewer."""
    banks.print_heading(out, summary.plan.header.target, summary)
    print_summary(out, summary, most=None)
    out.suggest(*next_steps(out, summary)[1:])


def print_brief(out: Terminal, summary: PlanResult) -> None:
    """Print a plan that has just been made, and what to run next."""
    banks.print_heading(out, summary.plan.header.target, summary)
    print_summary(out, summary)
    out.suggest(*next_steps(out, summary))


def print_summary(out: Terminal, summary: PlanResult, most: int | None = _GROUPS_IN_BRIEF) -> None:
    """Print at most so many groups of changes, then the impact and the warnings."""
    header = summary.plan.header
    if summary.changes:
        purpose = f" to revert run {header.reverts}" if header.is_revert else ""
        out.line(
            f"A plan of {plural(summary.changes, 'change')}{purpose}: ", out.path(summary.path)
        )
        out.line((summary.plan.digest, "dim"))
        out.line()
        _print_groups(out, summary.groups, most)
        banks.print_table(out, summary, ["changes"])
        if most is None:
            _print_whole_values(out, summary.groups)
        print_impact(out, summary.impact, summary.removals)
        if header.is_revert and header.target.startswith("http"):
            out.line()
            out.paragraph(REBUILT)
    else:
        out.line("Nothing to change. The plan is empty: ", out.path(summary.path))
    findings.print_grouped(out, summary.warnings)


def next_steps(out: Terminal, summary: PlanResult) -> list[tuple[str, str]]:
    """The commands that follow a plan, each with its purpose."""
    call = out.invocation
    apply = call.command("apply", summary.path)
    if summary.changes:
        steps = [(call.command("show", summary.path), "read it")]
        if summary.models and summary.plan.header.banks is None:
            steps.append((call.command("review", summary.path), "accept or change each proposal"))
            check = call.command("review", summary.path, "--sample", "30")
            steps.append((check, "or measure the plan by a spot check"))
        return [*steps, (apply, "once the gate is open")]
    if summary.plan.header.is_revert:
        return [(apply, "record the revert, so that no plan restores what the run wrote")]
    return []


def _print_groups(out: Terminal, groups: list[Group], most: int | None) -> None:
    listed = groups[:most]
    labels = [_label(group) for group in listed]
    room = out.width - 24 - min(56, max(map(len, labels), default=0))
    rows: list[list[Part]] = []
    for group, label in zip(listed, labels, strict=True):
        kind = ""
        if not group.is_of_documents:
            kind = group.kind.removeprefix("contract_").replace("_", " ") + ": "
        names = [name for name in group.documents[:4] if name != group.tag or not kind]
        ids = kind + examples(names, room - len(kind)) if names else kind.removesuffix(": ")
        style = _SIGNS[group.action][1]
        rows.append([(label, style), f"{len(group.documents):,}", group.why, (ids, "dim")])
    out.columns(rows, right=(1,))
    if len(listed) < len(groups):
        out.line((f"  and {len(groups) - len(listed):,} more; `tagctl show` lists them", "dim"))


def _print_whole_values(out: Terminal, groups: list[Group]) -> None:
    """A reviewer must be able to read all of what is to be set, and of what it replaces."""
    places: dict[tuple[str, str], list[str]] = {}
    for group in groups:
        banks_of = [name for name in group.documents if name != group.tag]
        if group.action == "set" and len(group.to or "") > _LONGEST_VALUE:
            places.setdefault((f"New {group.tag}", group.to or ""), []).extend(banks_of)
        if group.was:
            places.setdefault((f"Replaced {group.tag}", group.was), []).extend(banks_of)
    for (title, value), names in places.items():
        out.heading(f"{title} in {examples(names, 60)}" if names else title)
        out.paragraph(value, indent=2)


def _label(group: Group) -> str:
    tag = group.tag if group.tag and group.tag == group.tag.strip() else f'"{group.tag}"'
    to = shortened(group.to or "", _LONGEST_VALUE if group.action == "set" else 200)
    label = f"{_SIGNS[group.action][0]} {shortened(tag, 200)}"
    return f"{label} → {to}" if to else label


_MOST_DEPENDANTS = 20


def print_impact(out: Terminal, impact: Impact | None, removals: int = 0) -> None:
    """Print what the changes do to recall, what they cost, and which filters they move."""
    if impact is None:
        return
    _print_recall(out, impact)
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


def _print_recall(out: Terminal, impact: Impact) -> None:
    tests = impact.recall_tests
    if tests.tests:
        out.heading(f"Recall tests, a forecast: {tests.passing:,} of {tests.tests:,} pass now")
        for verb, style, queries in (
            ("fixes", "green", tests.fixed),
            ("breaks", "red", tests.broken),
        ):
            _print_count(out, f"{verb} {len(queries):,}", style, queries)
    for shift in impact.recall:
        out.heading(f"Recall {shift.name} ({shift.match}), now {plural(shift.before)}")
        _print_shift(out, shift, "gains", "loses")
    if impact.hidden and (impact.hidden.gained or impact.hidden.lost):
        out.heading("Hidden values, in every recall")
        _print_shift(out, impact.hidden, "shows again", "hides")


def _print_shift(out: Terminal, shift: RecallShift, gains: str, loses: str) -> None:
    for verb, style, key in ((gains, "green", "gained"), (loses, "red", "lost")):
        ids, words = getattr(shift, key), ""
        if shift.facts and shift.observations:
            facts = plural(getattr(shift.facts, key), "fact")
            words = f" ({facts}, {plural(getattr(shift.observations, key), 'observation')})"
        _print_count(out, f"{verb} {len(ids):,}{words}", style, ids)
    for note in shift.notes:
        out.paragraph((note, "yellow"), indent=2)


def _print_count(out: Terminal, words: str, style: str, names: list[str]) -> None:
    sample = f"  {examples(names, out.width - len(words) - 6)}" if names else ""
    out.line((f"  {words}", style if names else "dim"), (sample, "dim"))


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
