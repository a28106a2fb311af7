"""`tagctl review`: the conversation at the prompt."""

import sys
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tagctl.cli import options
from tagctl.cli.context import Command, print_json
from tagctl.cli.options import Format
from tagctl.errors import InputError

if TYPE_CHECKING:
    from tagctl.ops.review import ProposedTag, Review
    from tagctl.report.terminal import Terminal

Order = StrEnum("Order", ["document", "group"])
_PROPOSAL_MENU = "(a)ccept, (c)hange, (r)eject, (s)kip the document for good, (n)ext, (q)uit"
_GROUP_MENU = "(a)ccept all, (r)eject all, one by (o)ne, (n)ext, (q)uit"


def review(
    context: typer.Context,
    plan: options.PlanArgument,
    by: Annotated[
        Order, typer.Option(help="Take documents in turn, or each tag's group.")
    ] = Order.document,
    registry: options.RegistryOption = None,
    format: options.FormatOption = Format.TEXT,
) -> None:
    """Step through a classifier's proposals, least sure first. JSON only lists them."""
    from tagctl.ops.review import review
    from tagctl.report.terminal import plural

    command = Command(context, format, registry)
    out = command.terminal()
    with review(command.deployment(), plan) as session:
        if format is Format.JSON:
            print_json({"proposals": [asdict(each) for each in session.proposals()]})
            return
        groups: dict[str, list[ProposedTag]] = {}
        for proposal in session.proposals():
            key = proposal.tag if by is Order.group else proposal.document
            groups.setdefault(key, []).append(proposal)
        review_next = _review_group if by is Order.group else _review_each
        for group in groups.values():
            keep_going = review_next(out, session, group)
            if not keep_going:
                break
        out.heading(
            f"{plural(len(session.proposals()), 'proposal')} left to review. Decisions are saved."
        )
        out.line((session.plan.digest, "dim"))
        out.suggest(
            (out.invocation.command("apply", session.plan.path), "write what is in the plan")
        )


def _review_group(out: "Terminal", session: "Review", group: "list[ProposedTag]") -> bool:
    """Ask about all the proposals of one tag at once. Returns False if the reviewer quits."""
    group = list(filter(session.is_open, group))
    if not group:
        return True
    out.heading(f"{group[0].tag} on {len(group):,}, of which the least sure:")
    for proposal in group[:3]:
        _show(out, session, proposal)
    choice = _choose(_GROUP_MENU, "aronq")
    if choice == "o":
        return _review_each(out, session, group)
    if choice == "a":
        session.accept(group)
    elif choice == "r":
        session.reject(group)
    return choice != "q"


def _review_each(out: "Terminal", session: "Review", group: "list[ProposedTag]") -> bool:
    """Ask about each open proposal in turn. Returns False if the reviewer quits."""
    for proposal in filter(session.is_open, group):
        _show(out, session, proposal)
        while (choice := _choose(_PROPOSAL_MENU, "acrsnq")) not in "nq":
            try:
                _apply_choice(session, proposal, choice)
                break
            except InputError as error:
                out.paragraph((str(error), "red"))
        if choice == "q":
            return False
    return True


def _apply_choice(session: "Review", proposal: "ProposedTag", choice: str) -> None:
    if choice == "c":
        session.change(proposal, _read_answer("New value") or "")
    elif choice == "s":
        session.skip(proposal.document, _read_answer("Reason") or "")
    elif choice == "a":
        session.accept([proposal])
    else:
        session.reject([proposal])


def _show(out: "Terminal", session: "Review", proposal: "ProposedTag") -> None:
    sure = "" if proposal.confidence is None else f"  {proposal.confidence:.0%} sure"
    out.line()
    out.line((proposal.document, "bold"), (f"  + {proposal.tag}", "green"), (sure, "dim"))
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
