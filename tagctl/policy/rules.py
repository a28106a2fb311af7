"""Which tags the registry's rules give a document."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from tagctl.findings import Finding
from tagctl.markup.front_matter import read_front_matter
from tagctl.policy.check import Violation
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.registry.model import Registry, ResolvedTag
from tagctl.registry.schema import RuleSpec
from tagctl.registry.tags import value_of, with_colon
from tagctl.util.patterns import fold, glob_matches, glob_occurs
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
        return rule.gives
    # The text's author chose these, so only what the registry and the rule both allow is taken.
    offered = _offered(registry, rule, document)
    return [*rule.gives, *(each.canonical for each in offered if not _why_refused(registry, each))]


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
            if reading.tag in accounted or reading.canonical in accounted:
                continue
            if not _is_replaced(registry, reading, document, tags, now):
                why = (
                    _why_refused(registry, reading)
                    or f'"{reading.tag}" would break a max or a constraint'
                )
                message = f"a tag in its front matter is not copied: {why}"
                yield Finding("tag-not-copied", "warning", message, document.id, reading.tag)


def _is_replaced(
    registry: Registry,
    reading: ResolvedTag,
    document: Document,
    tags: Collection[str],
    now: datetime | None,
) -> bool:
    """Whether a rule's `set` would take this tag off the document again."""
    for rule in registry.spec.rules:
        is_its_namespace = any(registry.read(t).namespace is reading.namespace for t in rule.set)
        if is_its_namespace and _applies(rule, document, [*tags, reading.canonical], now):
            return True
    return False


def _applies(
    rule: RuleSpec, document: Document, tags: Collection[str], now: datetime | None
) -> bool:
    return all(_holds(key, tests, document, tags, now) for key, tests in rule.when.items())


def reads_front_matter(registry: Registry) -> bool:
    """Whether some rule needs documents' front matter."""
    return bool(front_matter_keys(registry)) or any(rule.copy_tags for rule in registry.spec.rules)


def front_matter_keys(registry: Registry) -> list[str]:
    """Return the keys of front matter that rules test."""
    tests = (key.partition(".") for rule in registry.spec.rules for key in rule.when)
    return sorted({name for kind, _, name in tests if kind.lower() == "front_matter"})


def tested_front_matter(registry: Registry, document: Document) -> dict[str, list[str]]:
    """Return as much of a document's front matter as the rules can tell apart."""
    keys = ["tags", *front_matter_keys(registry)]
    return {key: list(_texts(document.front_matter or {}, key)) for key in keys}


def reads_age(registry: Registry) -> bool:
    """Whether some rule needs documents' dates."""
    return any(key.lower() == "older_than" for rule in registry.spec.rules for key in rule.when)


def text_globs(registry: Registry) -> list[str]:
    """The globs that rules look for in documents' texts."""
    tests = (test for rule in registry.spec.rules for test in rule.when.items())
    return [glob for key, globs in tests if key.lower() == "text" for glob in globs]


def with_text_tested(registry: Registry, document: Document, text: str) -> Document:
    """The document with what the rules' `text` tests find in its text."""
    found = frozenset(glob for glob in text_globs(registry) if glob_occurs(glob, text))
    return replace(document, found_in_text=found)


def with_front_matter(document: Document, text: str) -> Document:
    """The document with its text's front matter. Raises Unreadable."""
    if document.front_matter is not None:
        return document
    front = read_front_matter(text.removeprefix("\ufeff"))
    return replace(document, front_matter={**front.fields, "tags": list(front.tags)})


def stated_tags(registry: Registry, document: Document) -> list[ResolvedTag]:
    """The tags in a document's front matter, each in its most likely spelling."""
    return [min(spellings, key=_likelihood) for spellings in _spellings(registry, document)]


def only_copying_gives(
    registry: Registry, tag: str, document: Document, tags: Collection[str], now: datetime | None
) -> bool:
    """Whether a rule for this document may copy the tag from front matter, and none adds it."""
    rules = [rule for rule in registry.spec.rules if _applies(rule, document, tags, now)]
    is_added = any(tag in rule.gives for rule in rules)
    return not is_added and any(_is_named(rule, registry.read(tag)) for rule in rules)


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
        case "text":
            return not document.found_in_text.isdisjoint(tests)
        case "id":
            subjects: Collection[str] = [document.id]
        case "tag":
            subjects = {each for tag in tags for each in document.program.spellings(tag)}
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
    for spellings in _spellings(registry, document):
        if matched := [each for each in spellings if _is_named(rule, each)]:
            yield min(matched, key=_likelihood)


def _spellings(registry: Registry, document: Document) -> Iterator[list[ResolvedTag]]:
    """Each tag in the front matter, as it stands and with a vault's `/` taken for the colon."""
    for written in _texts(document.front_matter or {}, "tags"):
        tag = written.removeprefix("#")
        yield [registry.read(tag), registry.read(with_colon(tag))]


def _likelihood(reading: ResolvedTag) -> tuple[bool, bool]:
    """A sort key for the spellings of one tag, with the likeliest first."""
    return not reading.is_current, reading.namespace is None


def _is_named(rule: RuleSpec, reading: ResolvedTag) -> bool:
    spellings = [reading.canonical]
    if not reading.is_current and reading.namespace:  # It has no meaning, but its namespace does.
        spellings.append(reading.namespace.tag(fold(value_of(reading.tag))))
    return any(glob_matches(glob, each) for glob in rule.copy_tags for each in spellings)


def _why_refused(registry: Registry, reading: ResolvedTag) -> str | None:
    if reading.defect and not reading.is_current:
        return explain(registry, Violation(reading.defect, reading.tag))
    if reading.external:
        return f'"{reading.tag}" is in an external namespace'
    if reading.is_reserved:
        return f'"{reading.tag}" is reserved for people'
    if reading.is_template:
        return f'"{reading.tag}" is a template that nothing filled in'
    return None
