"""Put a document's violations of the registry into words, as findings."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from shlex import quote

from tagctl.errors import closest, did_you_mean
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
from tagctl.registry.tags import name_of, value_of

NO_TEXT = "no-text"
UNREACHABLE_ID = "unreachable-id"
_PLAIN_YAML = re.compile(r"\w[\w./-]*")


def findings_for(registry: Registry, document: Document, file: str | None = None) -> list[Finding]:
    """Return the errors in a document's tags, and then the warnings about the document."""
    if not document.readable:
        return [unreadable(document, file)]
    findings = []
    violations = _explained_violations(registry, document.all_tags)
    if document.labels:  # What its facts' labels make up for is not missing.
        left = _explained_violations(registry, document.tags_and_labels)
        violations = [each for each in violations if each in left or each[0] == TOO_MANY_VALUES]
    for code, message, tag, namespace in violations:
        if tag in document.body_tags:
            message = f"in its text, {message}"
        findings.append(
            Finding(code, "error", message, document.id, tag, namespace, file, document.line)
        )
    if document.notices or not document.reachable or not document.has_text:
        warnings = list(obstacles(document))
        if document.reachable:  # Otherwise its notices are among the obstacles.
            warnings += [each for each in _notices(document) if each.code != NO_TEXT]
        findings += [replace(warning, file=file, line=document.line) for warning in warnings]
    return findings


def unreadable(document: Document, file: str | None = None) -> Finding:
    """Return the error for a document whose tags are unknown, and so may be wrong."""
    cause = document.notices[0]
    return Finding(cause.code, "error", cause.message, document.id, file=file, line=document.line)


@lru_cache(maxsize=16_384)
def _explained_violations(
    registry: Registry, tags: tuple[str, ...]
) -> list[tuple[str, str, str | None, str | None]]:
    """Return each violation's code, message, tag and namespace. Many documents share tags."""
    explained = []
    for violation in check(registry, tags):
        tag, namespace = _tag_and_namespace(registry, violation)
        explained.append((str(violation.code), explain(registry, violation), tag, namespace))
    return explained


def rename_for(resolved: ResolvedTag) -> str | None:
    """Return the `--rename` that turns an invented value into the one that it resembles, if any."""
    namespace = resolved.namespace
    if namespace is None or resolved.external or resolved.defect is not Defect.UNKNOWN_VALUE:
        return None
    nearest = closest(value_of(resolved.tag).lower(), namespace.spec.values)
    return f"{resolved.tag}={namespace.tag(nearest)}" if nearest else None


def with_ways_on(registry: Registry, finding: Finding) -> Finding:
    """Add to an invented value's finding the line that allows it, and the rename that mends it."""
    if finding.code != Defect.UNKNOWN_VALUE or finding.tag is None:
        return finding
    return replace(finding, message=_with_ways_on(finding.message, registry, finding.tag))


@lru_cache(maxsize=4096)
def _with_ways_on(message: str, registry: Registry, tag: str) -> str:
    invented = registry.read(tag)
    namespace = invented.namespace
    if namespace is None:
        return message
    line = value_of(invented.tag)
    if not _PLAIN_YAML.fullmatch(line):
        line = json.dumps(line, ensure_ascii=False)
    if any(each.description for each in namespace.spec.values.values()):
        line += ": What it means."
    sentences = [
        message if message.endswith("?") else f"{message}.",
        f"To allow it, add `{line}` to the values of {namespace.name}.",
    ]
    if not invented.external:
        rename = quote(rename_for(invented) or f"{invented.tag}={namespace.tag('VALUE')}")
        sentences.append(f"To replace it, run `tagctl plan --rename {rename}`.")
    return " ".join(sentences)


def obstacles(document: Document) -> Iterator[Finding]:
    """Yield a warning for whatever keeps tagctl from mending a document, however often it runs."""
    if not document.reachable and document.notices:
        yield from (each for each in _notices(document) if each.code != NO_TEXT)
    elif not document.reachable:
        message = "the store cannot address this id, so its tags cannot be written"
        yield Finding(UNREACHABLE_ID, "warning", message, document.id)
    if document.readable and not document.has_text:
        causes = (each for each in _notices(document) if each.code == NO_TEXT)
        yield next(causes, no_text(document.id))


def _notices(document: Document) -> Iterator[Finding]:
    return (Finding(each.code, "warning", each.message, document.id) for each in document.notices)


def left_in_text(document: Document, tag: str) -> Finding:
    """Return the warning for a tag that should go, and that is in a note's text."""
    written = document.program.spelling_of(tag)
    message = f"#{written} stays in its text, which tagctl never edits"
    return Finding("tag-in-text", "warning", message, document.id, tag)


def no_text(document_id: str) -> Finding:
    """Return the warning for a document that has nothing to classify."""
    return Finding(NO_TEXT, "warning", "there is no readable text to classify", document_id)


@lru_cache(maxsize=4096)
def explain(registry: Registry, violation: Violation) -> str:
    """Say in one sentence what a violation is, with a hint at the remedy if there is one."""
    if violation.code == MISSING_REQUIRED:
        return f"{violation.subject} is required and missing"
    if violation.code == TOO_MANY_VALUES:
        most = registry.namespaces[violation.subject].spec.max
        return f"{violation.subject} allows {most}, and has {', '.join(sorted(violation.tags))}"
    if violation.code == BROKEN_CONSTRAINT:
        return violation.subject
    return _explain_tag(registry, registry.read(violation.subject))


def _explain_tag(registry: Registry, resolved: ResolvedTag) -> str:
    tag, namespace = f'"{resolved.tag}"', resolved.namespace
    owner = " (external, so it must be mended where it is written)" if resolved.external else ""
    if slow := _pattern_that_gave_up(registry, resolved):
        return (
            f"{tag} could not be checked: the pattern {slow} takes too long on it. "
            "Rewrite the pattern so that it can match a text in only one way"
        )
    match resolved.defect:
        case Defect.ALIASED:
            return f"{tag} should be {resolved.replacement}{owner}"
        case Defect.DEPRECATED if resolved.replacement:
            return f"{tag} is deprecated in favour of {resolved.replacement}{owner}"
        case Defect.DEPRECATED:
            return f"{tag} is deprecated, with no replacement"
        case Defect.UNKNOWN_VALUE if namespace:
            hint = did_you_mean(value_of(resolved.tag).lower(), namespace.spec.values)
            return _with_hint(f"{tag} is not a value of {namespace.name}", hint)
        case Defect.UNKNOWN_NAMESPACE:
            hint = did_you_mean(name_of(resolved.tag).lower(), registry.namespaces)
            return _with_hint(f"{tag} is in no registered namespace", hint)
        case Defect.UNKNOWN_BARE:
            return f"{tag} has no namespace, and matches no bare pattern"
    if namespace and well_formed(resolved.tag):
        return f"{tag} does not match the pattern of {namespace.name}, {namespace.spec.pattern}"
    return f"{tag} has an empty part, a control character or too many characters"


def _with_hint(message: str, hint: str) -> str:
    return f"{message}.{hint}" if hint else message


def _pattern_that_gave_up(registry: Registry, resolved: ResolvedTag) -> str | None:
    """Return the pattern that ran out of time on this tag, if one did."""
    if resolved.namespace is None:
        return next(
            (each.text for each in registry.bare if resolved.tag in each.too_slow_for), None
        )
    pattern, value = resolved.namespace.pattern, value_of(resolved.tag)
    return pattern.text if pattern and value in pattern.too_slow_for else None


def _tag_and_namespace(registry: Registry, violation: Violation) -> tuple[str | None, str | None]:
    """The tag and the namespace that a violation is about, where it has them."""
    if violation.code in (MISSING_REQUIRED, TOO_MANY_VALUES):
        return None, violation.subject
    if violation.code == BROKEN_CONSTRAINT:
        return None, None
    namespace = registry.read(violation.subject).namespace
    return violation.subject, namespace.name if namespace else None
