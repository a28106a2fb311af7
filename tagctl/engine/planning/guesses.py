"""The tags that a chat model called guesses, which only a person can put into a plan."""

from collections.abc import Iterator
from dataclasses import replace

from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.standing import best_guess
from tagctl.policy.change import Change, Origin, namespace_name
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.reconcile.deciding import needed_by
from tagctl.registry.model import Registry


def guesses(planner: Planner) -> Iterator[tuple[str, Change]]:
    """Yield each guessed tag, with the change that its document would need if guesses counted."""
    if not planner.session.state.verdicts.has_guesses():
        return
    for document in planner.documents(allow_empty=True):
        prior = planner.prior(document)
        taken = {}
        for name, verdict in prior.verdicts.items():
            if isinstance(verdict, Undecided) and isinstance(verdict.guess, Labelled):
                taken[name] = best_guess(verdict)
        if not taken:
            continue
        change = planner.change_for(document, replace(prior, verdicts={**prior.verdicts, **taken}))
        for tag in change.only(Origin.MODEL).add if change else ():
            if change and namespace_name(planner.session.registry, tag) in taken:
                yield tag, change


def with_guess(registry: Registry, planned: Change, tag: str, whole: Change) -> Change:
    """Return a plan's change with one tag of the `whole` change, and what that tag needs."""
    needed = needed_by(registry, [tag], whole.applied_to(whole.was or ()))
    add = [each for each in whole.add if each in (tag, *needed)]
    names = {namespace_name(registry, each) for each in add}
    remove = [each for each in whole.remove if namespace_name(registry, each) in names]
    return replace(
        planned,
        add=tuple(dict.fromkeys([*planned.add, *add])),
        remove=tuple(dict.fromkeys([*planned.remove, *remove])),
        why={**whole.why, **planned.why},
        quotes={**whole.quotes, **planned.quotes},
    )
