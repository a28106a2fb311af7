"""Which tags the registry's rules give a document."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from tagctl.findings import Finding
from tagctl.policy.check import Violation
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.registry.model import Registry, ResolvedTag
from tagctl.registry.schema import RuleSpec
from tagctl.util.patterns import fold, glob_matches
from tagctl.util.times import parse_duration


def tags_from(
    registry: Registry,
    rule: RuleSpec,
    document: Document,
    tags: Collection[str],
    now: datetime | None,
) -> list[str]:
    """The tags that one rule gives a document with these `tags`: none unless it matches."""
    if not _applies(rule, document, tags, now):
        return []
    if not rule.copy_tags:
        return rule.add
    # The text's author chose these, so only what the registry and the rule both allow is taken.
    offered = _offered(registry, rule, document)
    return [*rule.add, *(each.canonical for each in offered if not _why_refused(registry, each))]


def uncopied(
    registry: Registry,
    document: Document,
    tags: Collection[str],
    accounted: Collection[str],
    now: datetime | None,
) -> Iterator[Finding]:
    """A warning for each tag that `copy_tags` matches and that is not `accounted` for."""
    for rule in registry.spec.rules:
        if not (rule.copy_tags and _applies(rule, document, tags, now)):
            continue
        for reading in _offered(registry, rule, document):
            if reading.tag not in accounted and reading.canonical not in accounted:
                why = (
                    _why_refused(registry, reading)
                    or f'"{reading.tag}" would break a max or a constraint'
                )
                message = f"a tag in its front matter is not copied: {why}"
                yield Finding("tag-not-copied", "warning", message, document.id, reading.tag)


def _applies(
    rule: RuleSpec, document: Document, tags: Collection[str], now: datetime | None
) -> bool:
    return all(_holds(key, tests, document, tags, now) for key, tests in rule.when.items())


def reads_front_matter(registry: Registry) -> bool:
    """Whether some rule needs documents' front matter."""
    return any(
        rule.copy_tags or any(key.lower().startswith("front_matter.") for key in rule.when)
        for rule in registry.spec.rules
    )


def _holds(
    key: str, tests: list[str], document: Document, tags: Collection[str], now: datetime | None
) -> bool:
    kind, _, name = key.partition(".")
    match kind.lower():
        case "older_than":
            age = parse_duration(tests[0])
            if age is None or now is None or document.date is None:
                return False
            return now - document.date > age
        case "id":
            subjects: Collection[str] = [document.id]
        case "tag":
            subjects = tags
        case "front_matter":
            subjects = list(_texts(document.front_matter or {}, name))
        case _:
            subjects = list(_texts(document.metadata, name))
    return any(glob_matches(glob, text) for text in subjects for glob in tests)


def _texts(fields: Mapping[str, object], name: str) -> Iterator[str]:
    value = fields.get(name)
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, bool):
            yield str(item).lower()
        elif isinstance(item, str | int | float):
            yield str(item)


def _offered(registry: Registry, rule: RuleSpec, document: Document) -> Iterator[ResolvedTag]:
    """The front matter's tags that the rule's globs match, each in its most likely spelling."""
    for written in _texts(document.front_matter or {}, "tags"):
        tag = written.removeprefix("#")
        readings = map(registry.read, (tag, tag.replace("/", ":", 1)))
        matched = [each for each in readings if _is_named(rule, each)]
        if matched:
            yield min(matched, key=lambda each: (_is_faulty(each), each.namespace is None))


def _is_named(rule: RuleSpec, reading: ResolvedTag) -> bool:
    spellings = [reading.canonical]
    if _is_faulty(reading) and reading.namespace:  # It has no meaning, but its namespace does.
        spellings.append(reading.namespace.tag(fold(reading.tag.partition(":")[2])))
    return any(glob_matches(glob, each) for glob in rule.copy_tags for each in spellings)


def _is_faulty(reading: ResolvedTag) -> bool:
    return reading.defect is not None and reading.replacement is None


def _why_refused(registry: Registry, reading: ResolvedTag) -> str | None:
    if reading.defect and _is_faulty(reading):
        return explain(registry, Violation(reading.defect, reading.tag))
    if reading.external:
        return f'"{reading.tag}" is in an external namespace'
    if reading.is_template:
        return f'"{reading.tag}" is a template that nothing filled in'
    return None
