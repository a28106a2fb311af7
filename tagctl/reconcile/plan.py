"""Decide what to ask of a model, and what should change on a document."""

from collections.abc import Collection, Sequence

from tagctl.policy.change import Change
from tagctl.policy.check import MISSING_REQUIRED, check
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Undecided
from tagctl.reconcile.decided import UNDECIDED, Decided
from tagctl.reconcile.editor import NO_REQUESTS, TagEditor
from tagctl.reconcile.prior import Prior
from tagctl.reconcile.recheck import follow_text
from tagctl.reconcile.requests import Requests
from tagctl.registry.model import Namespace, Registry


def plan_document(
    registry: Registry, document: Document, prior: Prior, requests: Requests = NO_REQUESTS
) -> Change | None:
    """Return the change that a document needs. Planning the result again gives none."""
    editor = TagEditor(registry, document, prior, requests)
    follow_text(editor, registry, document, prior)
    editor.take_verdicts()
    return editor.change()


def open_namespaces(
    registry: Registry,
    tags: Collection[str],
    chosen: Sequence[Namespace] = (),
    decided: Decided = UNDECIDED,
) -> list[Namespace]:
    """The namespaces that a sweep asks about for these tags: none if it passes them by."""
    empty = empty_namespaces(registry, tags, chosen, decided)
    if chosen:
        return empty
    if not any(namespace.spec.required for namespace in registry.classifiable):
        return empty if len(empty) == len(registry.classifiable) else []
    missing = {v.subject for v in check(registry, tags) if v.code == MISSING_REQUIRED}
    return empty if any(namespace.name in missing for namespace in empty) else []


def questions_for(
    registry: Registry, document: Document, prior: Prior, chosen: Sequence[Namespace] = ()
) -> list[Namespace]:
    """The open namespaces that have no verdict yet. An erased tag whose text changed opens them."""
    unasked = [ns for ns in registry.classifiable if ns.name not in prior.verdicts]
    editor = TagEditor(registry, document, prior)
    tags = set(editor.all_tags).difference(prior.placeholders(unasked)).union(document.labels)
    find_gaps = empty_namespaces if editor.losses.outdated else open_namespaces
    gaps = find_gaps(registry, tags, chosen, prior.decided)
    return [namespace for namespace in gaps if namespace in unasked]


def is_undecided(
    registry: Registry, document: Document, prior: Prior, chosen: Sequence[Namespace] = ()
) -> bool:
    """Whether a gap that a sweep looks for would still be there once the plan is applied."""
    editor = TagEditor(registry, document, prior)
    editor.take_verdicts()
    tags = [*editor.all_tags, *document.labels]
    return any(
        namespace.spec.required or prior.verdicts.get(namespace.name) != Abstained()
        for namespace in open_namespaces(registry, tags, chosen, prior.decided)
    )


def held_back(registry: Registry, prior: Prior, tags: Collection[str]) -> dict[str, str]:
    """Return the empty namespaces whose verdicts a measurement keeps out, each with the reason."""
    reasons = {}
    for name, verdict in prior.verdicts.items():
        if isinstance(verdict, Undecided) and verdict.held_back:
            reasons[name] = verdict.held_back
    if not reasons:
        return {}
    empty = empty_namespaces(registry, tags, (), prior.decided)
    return {each.name: reasons[each.name] for each in empty if each.name in reasons}


def empty_namespaces(
    registry: Registry, tags: Collection[str], chosen: Sequence[Namespace], decided: Decided
) -> list[Namespace]:
    """A model's namespaces that have no value, and on which no person has spoken."""
    filled = {registry.read(tag).namespace for tag in tags}
    candidates = chosen or registry.classifiable
    return [
        each for each in candidates if each not in filled and each.name not in decided.namespaces
    ]
