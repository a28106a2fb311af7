"""A second opinion on values that documents already have."""

from collections.abc import Sequence

from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.check import new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.policy.rules import tags_from
from tagctl.policy.verdict import Labelled
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Namespace, Registry, ResolvedTag
from tagctl.registry.tags import value_of

CHANGED_SINCE_TAGGED = "changed-since-tagged"


def open_to_doubt(
    registry: Registry, document: Document, prior: Prior, namespace: Namespace
) -> list[str]:
    """Those of a document's tags in a namespace that a classifier may overrule."""
    readings = [each for each in map(registry.read, document.tags) if each.namespace is namespace]
    if not readings or namespace.name in prior.decided.namespaces:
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


def plan_recheck(
    registry: Registry, document: Document, prior: Prior, doubted: Sequence[Namespace]
) -> tuple[Change | None, list[Finding]]:
    """The change that follows the verdicts, and a warning for each that it cannot follow."""
    editor, is_changed, warnings = TagEditor(registry, document, prior), False, []
    present = {registry.read(tag).canonical for tag in document.tags}
    for namespace in doubted:
        verdict = prior.verdicts.get(namespace.name)
        # With "none fits" the value stays, since a namespace is never emptied.
        chosen = list(map(namespace.tag, verdict.values)) if isinstance(verdict, Labelled) else []
        old = [t for t in open_to_doubt(registry, document, prior, namespace) if t not in chosen]
        new = [tag for tag in chosen if tag not in present]
        if not (chosen and old) or any(editor.is_rejected(tag, namespace) for tag in new):
            continue
        if editor.swap(old, new):
            is_changed = True
            continue
        after = [*(tag for tag in editor.tags if tag not in old), *new]
        broken = "; ".join(
            explain(registry, v) for v in new_violations(registry, editor.tags, after)
        )
        message = (
            f"the classifier chose {', '.join(chosen)}, but {broken}. Decide with `tagctl tag`"
        )
        warnings.append(Finding("recheck-blocked", "warning", message, document.id))
    return editor.change() if is_changed else None, warnings


def _is_for_a_model(namespace: Namespace, reading: ResolvedTag) -> bool:
    """A model cannot agree with a value that it is never offered, unless that is itself wrong."""
    value = value_of(reading.canonical)
    is_wrong = not reading.is_current or value == namespace.spec.unclassified
    return value in namespace.offered or (is_wrong and not reading.is_reserved)
