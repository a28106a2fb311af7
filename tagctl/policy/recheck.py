"""A second opinion on values that documents already have."""

from collections.abc import Iterator, Sequence

from tagctl.policy.change import Change, Origin
from tagctl.policy.document import Document
from tagctl.policy.editor import TagEditor
from tagctl.policy.prior import Prior
from tagctl.policy.rules import tags_from
from tagctl.policy.verdict import Labelled
from tagctl.registry.model import Namespace, Registry, ResolvedTag

CHANGED_SINCE_TAGGED = "changed-since-tagged"


def open_to_doubt(
    registry: Registry, document: Document, prior: Prior, namespace: Namespace
) -> list[str]:
    """Those of a document's tags in a namespace that a classifier may overrule."""
    readings = [each for each in map(registry.read, document.tags) if each.namespace is namespace]
    if not readings or namespace.name in prior.word.namespaces:
        return []
    rules = registry.spec.rules
    by_rule = {
        t for rule in rules for t in tags_from(registry, rule, document, document.tags, prior.now)
    }
    return [
        each.canonical
        for each in readings
        if each.canonical not in (*by_rule, *prior.accepted)
        and _is_for_a_model(namespace, each)
        and not _was_given_by_a_person(prior, each.tag)
    ]


def has_changed_since_tagged(document: Document, prior: Prior, tags: Sequence[str]) -> bool | None:
    """Whether the text has changed since it was given any of these tags. None if nobody knows."""
    sources = [prior.history.sources[tag] for tag in tags if tag in prior.history.sources]
    if sources:
        return any(source.content_hash != document.content_hash for source in sources)
    return any(notice.code == CHANGED_SINCE_TAGGED for notice in document.notices) or None


def plan_recheck(
    registry: Registry, document: Document, prior: Prior, doubted: Sequence[Namespace]
) -> Change | None:
    """The change that follows the verdicts where they disagree, with the document's repairs."""
    editor = TagEditor(registry, document, prior)
    is_changed = editor.take_second_opinion(_disagreements(registry, document, prior, doubted))
    return editor.change() if is_changed else None


def _disagreements(
    registry: Registry, document: Document, prior: Prior, doubted: Sequence[Namespace]
) -> Iterator[tuple[list[str], list[str]]]:
    """The old and the new tags of each. A value goes only if another comes."""
    present = {registry.read(tag).canonical for tag in document.tags}
    for namespace in doubted:
        verdict = prior.verdicts.get(namespace.name)
        if isinstance(verdict, Labelled):
            chosen = [namespace.tag(value) for value in verdict.values]
            old = [
                t for t in open_to_doubt(registry, document, prior, namespace) if t not in chosen
            ]
            new = [tag for tag in chosen if tag not in present]
            if old and new:
                yield old, new


def _is_for_a_model(namespace: Namespace, reading: ResolvedTag) -> bool:
    """A model cannot agree with a value that it is never offered, unless that is itself wrong."""
    value = reading.canonical.partition(":")[2]
    is_wrong = not reading.is_current or value == namespace.spec.unclassified
    return value in namespace.offered or (is_wrong and not reading.is_reserved)


def _was_given_by_a_person(prior: Prior, tag: str) -> bool:
    source = prior.history.sources.get(tag) if tag in prior.history.added else None
    return source is not None and (source.origin in (None, Origin.PERSON) or source.is_copied)
