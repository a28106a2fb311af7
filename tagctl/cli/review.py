"""`tagctl review`: a question for each proposal, or for each group of them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from tagctl.cli import options
from tagctl.cli.context import Command, print_json
from tagctl.cli.options import Format
from tagctl.errors import InputError

if TYPE_CHECKING:
    from tagctl.ops.review import ProposedTag, Review
    from tagctl.report.screen import Card

Order = StrEnum("Order", ["document", "group"])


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
    from tagctl.cli.interview import converse
    from tagctl.ops.review import review
    from tagctl.report.review import print_spot_check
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
        converse(out, _Proposals(session, steps))
        if sample:
            print_spot_check(out, session.trim(proposals, target), target)
        left = plural(len(session.proposals()), "proposal")
        out.heading(f"{left} left in the plan unchecked. Decisions are saved.")
        out.line(("The plan's digest is now", "dim"))
        out.line((session.plan.digest, "dim"))
        out.suggest(
            (out.invocation.command("apply", session.plan.path), "write what is in the plan")
        )


class _Step(NamedTuple):
    """One question: about one proposal, or about all those of one tag."""

    proposals: "list[ProposedTag]"
    is_group: bool = False


class _Proposals:
    """`review`'s questions, as an `Interview`."""

    def __init__(self, session: "Review", steps: list[_Step]) -> None:
        self._session = session
        self._steps = steps
        self._at = 0
        self._trail: list[tuple[list[_Step], int, bool]] = []
        """For each answer: the questions as they were, its place, and whether it was saved."""

    def card(self) -> "Card | None":
        from tagctl.report.review import group_card, proposal_card

        while self._at < len(self._steps) and not self._open():
            self._at += 1
        if self._at == len(self._steps):
            return None
        place = f"{self._at + 1:,} of {len(self._steps):,}."
        if self._steps[self._at].is_group:
            return group_card(self._session, self._open(), place)
        return proposal_card(self._session, self._open()[0], place)

    def answer(self, values: Sequence[str] | None) -> str:
        from tagctl.report.screen import saved

        proposals = self._open()
        first = proposals[0]
        namespace = self._session.namespace_of(first)
        if values is None or namespace is None or [*map(namespace.tag, values)] == [first.tag]:
            self._session.accept(proposals)
            return self._move_on(f"Accepted {first.tag}.")
        self._session.change(first, values)
        return self._move_on(saved(namespace, values, first.document))

    def press(self, key: str) -> str:
        from tagctl.cli.interview import LEAVE_OUT, ONE_BY_ONE, REJECT, SKIP, read_line

        proposals, is_group = self._open(), self._steps[self._at].is_group
        if key == SKIP:
            return self._move_on("Skipped.", is_saved=False)
        if key == REJECT:
            self._session.reject(proposals)
            return self._move_on(f"Rejected {proposals[0].tag}.")
        if key == ONE_BY_ONE and is_group:
            note = self._move_on("One by one.", is_saved=False)
            singly = [_Step([each]) for each in proposals]
            self._steps = [*self._steps[: self._at], *singly, *self._steps[self._at :]]
            return note
        if key == LEAVE_OUT and not is_group:
            if not (reason := read_line("Reason")):
                return ""
            self._session.skip(proposals[0].document, reason)
            return self._move_on("The document is on the skip list.")
        raise InputError(f"{key} does nothing here.")

    def undo(self) -> bool:
        if not self._trail:
            return False
        self._steps, self._at, is_saved = self._trail.pop()
        if is_saved:
            self._session.undo()
        return True

    def _open(self) -> "list[ProposedTag]":
        return list(filter(self._session.is_open, self._steps[self._at].proposals))

    def _move_on(self, note: str, is_saved: bool = True) -> str:
        self._trail.append((self._steps, self._at, is_saved))
        self._at += 1
        return note
