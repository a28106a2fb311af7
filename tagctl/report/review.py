"""What `review` shows: a proposal or a group of them, and what a spot check found."""

from collections.abc import Sequence

from tagctl.ops.review import ProposedTag, Review, SpotCheck
from tagctl.report.screen import Card
from tagctl.report.terminal import Terminal, plural, shortened

_MENU = {
    "a": "accept",
    "r": "reject",
    "n": "none fits",
    "s": "skip",
    "u": "undo",
    "m": "more",
    "/": "type",
    "q": "quit",
}
_GROUP_MENU = {
    "a": "accept all",
    "r": "reject all",
    "o": "one by one",
    "s": "skip",
    "u": "undo",
    "m": "more",
    "q": "quit",
}
_SHOWN_OF_A_GROUP = 3
_CHARS_IN_A_GROUP = 240


def proposal_card(session: Review, proposal: ProposedTag, place: str) -> Card:
    """Return the question about one proposal. `place` says how far the review has come."""
    status = f"{place} A value's key changes it. ! leaves the document out for good."
    remarks = _remarks(session, proposal)
    text = _evidence(session, proposal)
    value = proposal.tag.partition(":")[2]
    namespace = session.namespace_of(proposal)
    return Card(proposal.document, remarks, text, status, _MENU, namespace, value)


def group_card(session: Review, group: Sequence[ProposedTag], place: str) -> Card:
    """Return the question about all the proposals of one tag."""
    lines = []
    for proposal in group[:_SHOWN_OF_A_GROUP]:
        remarks = [words for words, _ in _remarks(session, proposal)]
        lines.append(" ".join([proposal.document, *remarks]))
        evidence = " ".join(_evidence(session, proposal).split())
        lines.append(f"| {shortened(evidence, _CHARS_IN_A_GROUP)}")
    remark = (f"on {len(group):,}, of which the least sure:", "dim")
    return Card(group[0].tag, [remark], "\n".join(lines), place, _GROUP_MENU)


def print_spot_check(out: Terminal, found: SpotCheck, target: float) -> None:
    """Print the precision that was measured, and what became of the plan."""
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


def _remarks(session: Review, proposal: ProposedTag) -> list[tuple[str, str]]:
    remarks = [(f"- {tag}", "red") for tag in session.replaced_by(proposal)]
    remarks.append((f"+ {proposal.tag}", "green"))
    if proposal.is_guess:
        remarks.append(("a guess, written only if you accept it", "dim"))
    elif proposal.confidence is not None:
        remarks.append((f"{proposal.confidence:.0%} sure", "dim"))
    return remarks


def _evidence(session: Review, proposal: ProposedTag) -> str:
    text = session.excerpt(proposal.document)
    if proposal.quote:
        return f'because: "{proposal.quote}"\n{text}'
    return text
