"""`tagctl review`: the conversation at the prompt."""

import sys
import textwrap
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from tagctl.cli import options
from tagctl.cli.context import Command, print_json
from tagctl.cli.options import Format
from tagctl.errors import InputError

if TYPE_CHECKING:
    from tagctl.ops.review import ProposedTag, Review, SpotCheck
    from tagctl.report.terminal import Part, Terminal

Order = StrEnum("Order", ["document", "group"])
_PROPOSAL_MENU = (
    "(a)ccept, (c)hange, (r)eject, (s)kip the document for good, (n)ext, (u)ndo, (q)uit"
)
_GROUP_MENU = "(a)ccept all, (r)eject all, one by (o)ne, (n)ext, (u)ndo, (q)uit"


def review(
    context: typer.Context,
    plan: options.PlanArgument,
    by: Annotated[Order, typer.Option(help="Take in turn each")] = Order.document,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Check N random proposals, and trim the plan by them."
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="What --sample trims the plan to (default 0.9)."),
    ] = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Accept, change or reject a classifier's proposals.

    The least sure come first. With --format json it only lists them.

    Examples:
        tagctl review main --sample 30
        tagctl review plan.jsonl --by group
    """
    from tagctl.ops.review import review
    from tagctl.report.terminal import plural

    command = Command(context, format, registry)
    out = command.terminal()
    if sample and by is Order.group:
        raise InputError(
            "--sample judges each proposal by itself, so it cannot go with --by group."
        )
    if precision is not None and not sample:
        raise InputError("--precision is what a spot check trims to, so it needs --sample.")
    deployment = command.deployment()
    target = deployment.config.classifier.overridden({"precision": precision}).precision
    with review(deployment, plan) as session:
        proposals = session.sample(sample) if sample else session.guesses() + session.proposals()
        if format is Format.JSON:
            print_json({"proposals": proposals})
            return
        groups: dict[str, list[ProposedTag]] = {}
        for proposal in proposals:
            key = proposal.tag if by is Order.group else proposal.document
            groups.setdefault(key, []).append(proposal)
        if by is Order.group:
            steps = [_Step(group, is_group=True) for group in groups.values()]
        else:
            steps = [_Step([proposal]) for group in groups.values() for proposal in group]
        if sample and not proposals:
            raise InputError("the plan has no proposal that is still open, so nothing was checked.")
        _converse(out, session, steps)
        if sample:
            _print_spot_check(out, session.trim(proposals, target), target)
        left = plural(len(session.proposals()), "proposal")
        out.heading(f"{left} left in the plan unchecked. Decisions are saved.")
        out.line(("The plan's digest is now", "dim"))
        out.line((session.plan.digest, "dim"))
        out.suggest(
            (out.invocation.command("apply", session.plan.path), "write what is in the plan")
        )


def _print_spot_check(out: "Terminal", found: "SpotCheck", target: float) -> None:
    from tagctl.report.terminal import plural

    out.heading("Spot check")
    if measured := found.precision:
        right = round(measured.value * found.checked)
        out.paragraph(
            f"{right} of {found.checked} were right: a precision of {measured.value:.0%}, "
            f"with a 95% interval of {measured.low:.0%} to {measured.high:.0%}."
        )
    if found.dropped is None:
        out.paragraph("That is too few answers to go by, so the plan is not trimmed.")
    elif found.dropped:
        out.paragraph(
            f"To meet {target:.0%}, the plan loses {plural(found.dropped, 'unchecked proposal')} "
            f"and keeps {found.kept:,}. Later plans leave out such proposals too."
        )
    else:
        out.paragraph(f"Nothing has to go for the plan to meet {target:.0%}.")


class _Step(NamedTuple):
    """One question: about one proposal, or about all those of one tag."""

    proposals: "list[ProposedTag]"
    is_group: bool = False


def _converse(out: "Terminal", session: "Review", steps: list[_Step]) -> None:
    """Ask each question in turn, until the reviewer quits."""
    at = 0
    # For each answer: the questions as they were, its place, and whether it changed anything.
    trail: list[tuple[list[_Step], int, bool]] = []
    while at < len(steps):
        open_ones = list(filter(session.is_open, steps[at].proposals))
        if not open_ones:
            at += 1
            continue
        ask = _ask_about_group if steps[at].is_group else _ask_about_one
        choice = ask(out, session, open_ones)
        if choice == "q":
            return
        if choice != "u":
            trail.append((steps, at, choice not in "no"))
            at += 1
        if choice == "o":
            steps = [*steps[:at], *(_Step([each]) for each in open_ones), *steps[at:]]
        if at == len(steps) and sys.stdin.isatty():  # The last answer can be a slip too.
            choice = _choose("That was the last. (u)ndo, or (q)uit", "uq")
        if choice == "u" and not trail:
            out.line(("There is no answer to undo.", "red"))
        elif choice == "u":
            steps, at, has_changed = trail.pop()
            if has_changed:
                session.undo()


def _ask_about_group(out: "Terminal", session: "Review", group: "list[ProposedTag]") -> str:
    out.heading(f"{group[0].tag} on {len(group):,}, of which the least sure:")
    for proposal in group[:3]:
        _show(out, session, proposal)
    choice = _choose(_GROUP_MENU, "aronuq")
    if choice == "a":
        session.accept(group)
    elif choice == "r":
        session.reject(group)
    return choice


def _ask_about_one(out: "Terminal", session: "Review", one: "list[ProposedTag]") -> str:
    (proposal,) = one
    _show(out, session, proposal)
    while True:
        choice = _choose(_PROPOSAL_MENU, "acrsnuq")
        if choice == "a":
            session.accept(one)
        elif choice == "r":
            session.reject(one)
        elif choice == "c" and not _ask_for_value(out, session, proposal):
            continue
        elif choice == "s":
            if not (reason := _read_answer("Reason, or nothing to go back")):
                continue
            session.skip(proposal.document, reason)
        return choice


def _ask_for_value(out: "Terminal", session: "Review", proposal: "ProposedTag") -> bool:
    """List the values, and ask until one is taken. Returns False if the reviewer goes back."""
    values = session.values_for(proposal)
    by_number = {str(number): value for number, value in enumerate(values, start=1)}
    room = max(20, out.width - 10 - max(map(len, values), default=0))
    rows: list[list[Part]] = [
        [(number, "cyan"), value, (textwrap.shorten(values[value], room, placeholder="…"), "dim")]
        for number, value in by_number.items()
    ]
    out.columns(rows, right=(0,))
    while answer := _read_answer("New value or its number, or nothing to go back"):
        try:
            session.change(proposal, answer if answer in values else by_number.get(answer, answer))
        except InputError as error:
            out.paragraph((str(error), "red"))
        else:
            return True
    return False


def _show(out: "Terminal", session: "Review", proposal: "ProposedTag") -> None:
    sure = "" if proposal.confidence is None else f"  {proposal.confidence:.0%} sure"
    if proposal.is_guess:
        sure = "  a guess, written only if you accept it"
    old = [(f"  - {tag}", "red") for tag in session.replaced_by(proposal)]
    out.line()
    out.line((proposal.document, "bold"), *old, (f"  + {proposal.tag}", "green"), (sure, "dim"))
    out.paragraph((" ".join(session.excerpt(proposal.document).split()), "dim"), indent=2)
    if proposal.quote:
        out.paragraph("because: ", (f'"{proposal.quote}"', "cyan"), indent=2)


def _choose(question: str, letters: str) -> str:
    """Ask until the answer starts with one of these letters, and return it. End of input is "q"."""
    while (answer := _read_answer(question)) is not None:
        if answer and answer[0].lower() in letters:
            return answer[0].lower()
    return "q"


def _read_answer(question: str) -> str | None:
    """Ask a question and return the line typed, or None at the end of input."""
    sys.stdout.write(f"{question}: ")
    sys.stdout.flush()
    line = sys.stdin.readline()
    return line.strip() if line else None
