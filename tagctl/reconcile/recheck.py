"""A second opinion on values that documents already have: on request, or as their text changes."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from tagctl.findings import Finding
from tagctl.policy.change import Change, Origin
from tagctl.policy.check import new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.policy.rules import tags_from
from tagctl.policy.verdict import Abstained, Labelled, is_learner, members
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Namespace, Registry, ResolvedTag
from tagctl.registry.tags import value_of

CHANGED_SINCE_TAGGED = "changed-since-tagged"


class _Swap(NamedTuple):
    """The tags that go and the tags that come, in one namespace."""

    old: list[str]
    new: list[str]


def open_to_doubt(
    registry: Registry, document: Document, prior: Prior, namespace: Namespace
) -> list[str]:
    """Those of a document's tags in a namespace that a classifier may overrule."""
    readings = [each for each in map(registry.read, document.tags) if each.namespace is namespace]
    is_labelled = any(registry.read(tag).namespace is namespace for tag in document.labels)
    if not readings or is_labelled or namespace.name in prior.decided.namespaces:
        return []
    rules = registry.spec.rules
    by_rule = {
        t for rule in rules for t in tags_from(registry, rule, document, document.tags, prior.now)
    }
    return [
        each.canonical
        for each in readings
        if each.canonical not in (*by_rule, *prior.decided.accepted)
        and _is_for_a_model(namespace, each)
        and not prior.history.is_copied(each.tag)
    ]


def has_changed_since_tagged(document: Document, prior: Prior, tags: Sequence[str]) -> bool | None:
    """Whether the text has changed since it was given any of these tags. None if nobody knows."""
    sources = [prior.history.sources[tag] for tag in tags if tag in prior.history.sources]
    if sources:
        return any(source.content_hash != document.content_hash for source in sources)
    return any(notice.code == CHANGED_SINCE_TAGGED for notice in document.notices) or None


def outgrown(registry: Registry, document: Document, prior: Prior) -> dict[Namespace, list[str]]:
    """Return a classifier's tags in each namespace where it chose any for an earlier text."""
    sources = prior.history.sources
    if all(source.content_hash == document.content_hash for source in sources.values()):
        return {}
    stale = {}
    for namespace, model in prior.models.items():
        doubted = open_to_doubt(registry, document, prior, namespace)
        own = [tag for tag in doubted if _may_revise(model, tag, prior)]
        if own and has_changed_since_tagged(document, prior, own):
            stale[namespace] = own
    return stale


def follow_text(
    editor: TagEditor, registry: Registry, document: Document, prior: Prior
) -> list[Finding]:
    """Bring a classifier's tags into line with its verdicts on a text that has changed.

    Returns a warning for each verdict that the registry rules out.
    """
    stale = outgrown(registry, document, prior) if prior.verdicts else {}
    swaps = []
    for namespace, own in stale.items():
        match prior.verdicts.get(namespace.name):
            case Labelled(values):
                chosen = list(map(namespace.tag, values))
            case Abstained() if namespace.unclassified_tag:
                chosen = [namespace.unclassified_tag]
            case Abstained() if not namespace.spec.required:
                chosen = []
            case _:
                continue
        swaps += _swap_to(editor, namespace, own, chosen)
    if not swaps:
        return []
    others = [each for each in registry.classifiable if each not in stale]
    blocked = _make_swaps(editor, swaps, _fills(editor, registry, prior, others))
    return [_why_blocked(editor, registry, document, swap) for swap in blocked]


def plan_recheck(
    registry: Registry,
    document: Document,
    prior: Prior,
    doubted: Sequence[Namespace],
    may_add: bool = False,
) -> tuple[Change | None, list[Finding]]:
    """Return the change that follows the verdicts, and a warning for each that it cannot follow.

    Without `may_add`, a value is added only in another's place, or because another needs it.
    """
    editor, swaps = TagEditor(registry, document, prior), []
    for namespace in doubted:
        verdict = prior.verdicts.get(namespace.name)
        # With "none fits" the value stays, since a recheck never empties a namespace.
        if isinstance(verdict, Labelled):
            own = open_to_doubt(registry, document, prior, namespace)
            swaps += _swap_to(editor, namespace, own, list(map(namespace.tag, verdict.values)))
    swaps = [swap for swap in swaps if swap.old or may_add]
    fills = [] if may_add else _fills(editor, registry, prior, doubted)
    blocked = _make_swaps(editor, swaps, fills)
    warnings = [_why_blocked(editor, registry, document, swap) for swap in blocked]
    return editor.change() if len(blocked) < len(swaps) else None, warnings


def _swap_to(
    editor: TagEditor, namespace: Namespace, own: Sequence[str], chosen: Sequence[str]
) -> list[_Swap]:
    """Return the swap from `own` tags to the chosen, unless it changes nothing or was refused."""
    old = [tag for tag in own if tag not in chosen]
    new = [tag for tag in chosen if tag not in editor.all_tags]
    if not (old or new) or any(editor.is_rejected(tag, namespace) for tag in new):
        return []
    return [_Swap(old, new)]


def _fills(
    editor: TagEditor, registry: Registry, prior: Prior, namespaces: Sequence[Namespace]
) -> list[str]:
    """Return the classifier's values for those of the namespaces that are empty."""
    filled = {registry.read(tag).namespace for tag in editor.all_tags}
    tags = []
    for namespace in namespaces:
        verdict = prior.verdicts.get(namespace.name)
        is_open = namespace not in filled and namespace.name not in prior.decided.namespaces
        if is_open and isinstance(verdict, Labelled):
            chosen = map(namespace.tag, verdict.values)
            tags += [tag for tag in chosen if not editor.is_rejected(tag, namespace)]
    return tags


def _make_swaps(editor: TagEditor, swaps: list[_Swap], fills: list[str]) -> list[_Swap]:
    """Make the swaps that the registry allows, and return the others.

    They are tried together first, and with `fills` if need be, since one tag may require another.
    """
    left = list(swaps)
    for size in (max(1, len(swaps)), 2, 1):
        for group in combinations(swaps, size):
            if not all(swap in left for swap in group):
                continue
            old = [tag for swap in group for tag in swap.old]
            new = [tag for swap in group for tag in swap.new]
            extras = [[], *([tag] for tag in fills), fills]
            if any(editor.swap(old, new + extra) for extra in extras):
                left = [swap for swap in left if swap not in group]
    return left


def _why_blocked(editor: TagEditor, registry: Registry, document: Document, swap: _Swap) -> Finding:
    after = [*(tag for tag in editor.tags if tag not in swap.old), *swap.new]
    broken = "; ".join(explain(registry, v) for v in new_violations(registry, editor.tags, after))
    choice = f"chose {', '.join(swap.new)}" if swap.new else f"dropped {', '.join(swap.old)}"
    message = f"the classifier {choice}, but {broken or 'it cannot be written'}"
    return Finding(
        "recheck-blocked", "warning", f"{message}. Decide with `tagctl tag`", document.id
    )


def _may_revise(model: str, tag: str, prior: Prior) -> bool:
    """Whether a classifier wrote a tag that this one may change, and no revert put it back."""
    source = prior.history.sources.get(tag)
    if source is None or source.origin != Origin.MODEL or tag not in prior.history.added:
        return False
    # The learner trains on a chat model's tags, so it could only repeat them.
    if is_learner(members(model)[-1]) and not is_learner(prior.written.get(tag, "")):
        return False
    return tag not in prior.decided.kept


def _is_for_a_model(namespace: Namespace, reading: ResolvedTag) -> bool:
    """A model cannot agree with a value that it is never offered, unless that is itself wrong."""
    value = value_of(reading.canonical)
    is_wrong = not reading.is_current or value == namespace.spec.unclassified
    return value in namespace.offered or (is_wrong and not reading.is_reserved)
