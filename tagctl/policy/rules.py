"""Which tags the registry's rules give a document."""

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

from tagctl.patterns import glob_matches
from tagctl.policy.document import Document
from tagctl.registry.model import Registry
from tagctl.registry.schema import RuleSpec
from tagctl.times import parse_duration


def tags_from(
    registry: Registry, rule: RuleSpec, document: Document, tags: Collection[str]
) -> list[str]:
    """Empty if the rule does not match."""
    if not all(_holds(key, tests, document, tags) for key, tests in rule.when.items()):
        return []
    return [*rule.add, *_copied(registry, rule, document)] if rule.copy_tags else rule.add


def reads_front_matter(registry: Registry) -> bool:
    return any(
        rule.copy_tags or any(key.lower().startswith("front_matter.") for key in rule.when)
        for rule in registry.spec.rules
    )


def _holds(key: str, tests: list[str], document: Document, tags: Collection[str]) -> bool:
    kind, _, name = key.partition(".")
    match kind.lower():
        case "older_than":
            age = parse_duration(tests[0])
            return (
                age is not None
                and document.date is not None
                and datetime.now(UTC) - document.date > age
            )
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


def _copied(registry: Registry, rule: RuleSpec, document: Document) -> Iterator[str]:
    """The text's author chose these, so only what the registry and the rule both allow is taken."""
    for written in _texts(document.front_matter or {}, "tags"):
        tag = written.removeprefix("#")
        for reading in map(registry.read, (tag, tag.replace("/", ":", 1))):
            allowed = not reading.external and (reading.replacement or not reading.defect)
            if allowed and any(glob_matches(glob, reading.meaning) for glob in rule.copy_tags):
                yield reading.meaning
                break
