"""Violations in words, as findings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.policy.check import (
    BROKEN_CONSTRAINT,
    MISSING_REQUIRED,
    TOO_MANY_VALUES,
    Violation,
    check,
)
from tagctl.policy.document import Document
from tagctl.registry.model import Defect, Registry, ResolvedTag, well_formed

NO_TEXT = "no-text"
UNREACHABLE_ID = "unreachable-id"


def findings_for(registry: Registry, document: Document, file: str | None = None) -> list[Finding]:
    id, line = document.id, document.line
    faults = _faults(registry, document.tags) if document.readable else ()
    findings = [
        Finding(code, "error", text, id, *about, file, line) for code, text, about in faults
    ]
    if document.notices or not (document.reachable and document.has_text):
        warnings = [*obstacles(document), *(_notices(document) if document.reachable else ())]
        findings += [replace(each, file=file, line=line) for each in warnings]
    return findings


@lru_cache(maxsize=16_384)
def _faults(
    registry: Registry, tags: tuple[str, ...]
) -> list[tuple[str, str, tuple[str | None, str | None]]]:
    return [(str(v.code), explain(registry, v), _place(registry, v)) for v in check(registry, tags)]


def obstacles(document: Document) -> Iterator[Finding]:
    """What keeps tagctl from mending a document, however often it runs."""
    if not document.reachable and document.notices:
        yield from _notices(document)
    elif not document.reachable:
        message = "the store cannot address this id, so its tags cannot be written"
        yield Finding(UNREACHABLE_ID, "warning", message, document.id)
    if document.readable and not document.has_text:
        yield no_text(document.id)


def _notices(document: Document) -> Iterator[Finding]:
    return (Finding(each.code, "warning", each.message, document.id) for each in document.notices)


def no_text(document_id: str) -> Finding:
    return Finding(NO_TEXT, "warning", "there is no readable text to classify", document_id)


@lru_cache(maxsize=4096)
def explain(registry: Registry, violation: Violation) -> str:
    if violation.code == MISSING_REQUIRED:
        return f"{violation.subject} is required and missing"
    if violation.code == TOO_MANY_VALUES:
        most = registry.namespaces[violation.subject].spec.max
        return f"{violation.subject} allows {most}, and has {', '.join(sorted(violation.tags))}"
    if violation.code == BROKEN_CONSTRAINT:
        return violation.subject
    return _explain_tag(registry, registry.read(violation.subject))


def _explain_tag(registry: Registry, reading: ResolvedTag) -> str:
    tag, namespace = f'"{reading.tag}"', reading.namespace
    owner = " (external, so it must be mended where it is written)" if reading.external else ""
    if slow := _pattern_that_gave_up(registry, reading):
        return (
            f"{tag} could not be checked: the pattern {slow} takes too long on it. "
            "Rewrite the pattern so that it can match a text in only one way"
        )
    match reading.defect:
        case Defect.ALIASED:
            return f"{tag} should be {reading.replacement}{owner}"
        case Defect.DEPRECATED if reading.replacement:
            return f"{tag} is deprecated in favour of {reading.replacement}{owner}"
        case Defect.DEPRECATED:
            return f"{tag} is deprecated, with no replacement"
        case Defect.UNKNOWN_VALUE if namespace:
            hint = did_you_mean(reading.tag.partition(":")[2].lower(), namespace.spec.values)
            return f"{tag} is not a value of {namespace.name}{hint and '.'}{hint}"
        case Defect.UNKNOWN_NAMESPACE:
            hint = did_you_mean(reading.tag.partition(":")[0].lower(), registry.namespaces)
            return f"{tag} is in no registered namespace{hint and '.'}{hint}"
        case Defect.UNKNOWN_BARE:
            return f"{tag} has no namespace, and matches no bare pattern"
    if namespace and well_formed(reading.tag):
        return f"{tag} does not match the pattern of {namespace.name}, {namespace.spec.pattern}"
    return f"{tag} has an empty part, a control character or too many characters"


def _pattern_that_gave_up(registry: Registry, reading: ResolvedTag) -> str | None:
    if reading.namespace is None:
        return next((each.text for each in registry.bare if reading.tag in each.too_slow_for), None)
    pattern, value = reading.namespace.pattern, reading.tag.partition(":")[2]
    return pattern.text if pattern and value in pattern.too_slow_for else None


def _place(registry: Registry, violation: Violation) -> tuple[str | None, str | None]:
    """The tag and the namespace that a violation is about, where it has them."""
    if violation.code in (MISSING_REQUIRED, TOO_MANY_VALUES):
        return None, violation.subject
    if violation.code == BROKEN_CONSTRAINT:
        return None, None
    namespace = registry.read(violation.subject).namespace
    return violation.subject, namespace.name if namespace else None
