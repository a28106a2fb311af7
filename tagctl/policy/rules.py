"""Which of the registry's rules apply to a document."""

from collections.abc import Collection, Iterator

from tagctl.patterns import glob_matches
from tagctl.policy.document import Document
from tagctl.registry.schema import RuleSpec


def rule_matches(rule: RuleSpec, document: Document, tags: Collection[str]) -> bool:
    return all(
        any(glob_matches(glob, text) for text in _subjects(key, document, tags) for glob in globs)
        for key, globs in rule.when.items()
    )


def _subjects(key: str, document: Document, tags: Collection[str]) -> Iterator[str]:
    kind, _, name = key.partition(".")
    if kind.lower() == "id":
        yield document.id
    elif kind.lower() == "tag":
        yield from tags
    else:
        value = document.metadata.get(name)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, bool):
                yield str(item).lower()
            elif isinstance(item, str | int | float):
                yield str(item)
