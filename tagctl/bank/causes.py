"""Why a filter does not find a memory, and what would mend that."""

from collections.abc import Container
from dataclasses import dataclass

from tagctl.bank.filters import finds
from tagctl.bank.labels import is_in
from tagctl.bank.memory import OBSERVATION, Recalled
from tagctl.config import RecallFilter
from tagctl.policy.change import namespace_name
from tagctl.policy.document import Document
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches


@dataclass(frozen=True)
class Cause:
    """What keeps a memory out of a recall."""

    kind: str
    """One of hidden, excluded, gap, other-value, spelling, extra, label, scopes and drift."""
    message: str
    tag: str | None = None
    """The tag that is to blame. A gap has none."""
    mend: tuple[str, ...] = ()
    """A command that mends it, then its flags."""


def cause_of(
    registry: Registry,
    recall: RecallFilter | None,
    memory: Recalled,
    document: Document | None,
    labelled: Container[str],
) -> Cause | None:
    """Return why a filter or the guard leaves a memory out, or None if neither does."""
    cause = _in_tags(registry, recall, memory.tags)
    if cause is None or document is None:
        return cause
    tag = cause.tag or cause.mend[-1]
    if is_in(labelled, tag):
        message = f"{cause.message}. The bank's model labels each fact, and no write changes that"
        return Cause("label", message, cause.tag)
    is_own = set(memory.tags) - set(document.labels) == set(document.tags) - set(document.labels)
    if memory.type == OBSERVATION and document.scopes not in (None, "combined") and not is_own:
        shown = document.scopes if isinstance(document.scopes, str) else list(document.scopes)
        message = f"{cause.message}, since its observation_scopes are {shown}. The agent sets those"
        return Cause("scopes", message, cause.tag)
    if _in_tags(registry, recall, document.tags) is None and not is_own:
        if memory.type == OBSERVATION:
            message = f"{cause.message}, since its observation scopes leave the document's tags out"
            return Cause("scopes", message, cause.tag)
        return Cause("drift", f"{cause.message}, unlike its document", None, ("audit", "--facts"))
    return cause


def _in_tags(
    registry: Registry, recall: RecallFilter | None, tags: tuple[str, ...]
) -> Cause | None:
    # The filter comes first, since a hidden value counts only where the guard is on.
    if recall and not finds(registry, recall, tags):
        return _in_filter(registry, recall, tags)
    asked = {registry.read(tag).canonical for tag in recall.tags} if recall else set()
    for tag in tags:
        if registry.read(tag).canonical in set(registry.hidden) - asked:
            return Cause("hidden", f"{tag} is a hidden value", tag, ("tag", "--remove", tag))
    return None


def _in_filter(registry: Registry, recall: RecallFilter, tags: tuple[str, ...]) -> Cause:
    for tag in tags:
        if any(glob_matches(glob, tag) for glob in recall.exclude):
            return Cause("excluded", f"the filter excludes {tag}", tag, ("tag", "--remove", tag))
    for tag in tags:
        if tag not in recall.tags and registry.read(tag).canonical in recall.tags:
            message = f'"{tag}" should be spelt {registry.read(tag).canonical}'
            return Cause("spelling", message, tag, ("plan",))
    missing = [tag for tag in recall.tags if tag not in tags]
    if not missing:
        extra = next(tag for tag in tags if tag not in recall.tags)
        return Cause("extra", f"it also has {extra}", extra, ("tag", "--remove", extra))
    filled = {namespace_name(registry, tag): tag for tag in tags}
    # Where any of several would do, a gap is the likelier slip, unless the filter allows gaps.
    wanted = min(
        missing,
        key=lambda tag: (namespace_name(registry, tag) in filled) != (recall.match == "or_none"),
    )
    name = namespace_name(registry, wanted)
    namespace = registry.namespaces.get(name)
    flag = "--set" if namespace and namespace.spec.max == 1 else "--add"
    if name not in filled:
        return Cause("gap", f"it has no {name}", None, ("tag", flag, wanted))
    return Cause("other-value", f"it has {filled[name]}", filled[name], ("tag", flag, wanted))
