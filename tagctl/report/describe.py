"""The registry as Markdown, for people and for an agent's prompt. It lists what may be used now."""

import re
from collections.abc import Iterator
from typing import Any

from tagctl.registry.model import Namespace, Registry
from tagctl.report.terminal import Terminal

_WHO = {
    "model": "A classifier may set it.",
    "rule": "Set by rules or by people, never by a classifier.",
    "external": "Another system owns it: do not add or remove it.",
}


def as_json(registry: Registry) -> dict[str, Any]:
    return registry.spec.model_dump(by_alias=True)


def print_text(out: Terminal, registry: Registry) -> None:
    for line in _document(registry):
        out.line(line)


def _document(registry: Registry) -> Iterator[str]:
    yield from ("# Tags", "", "A tag is `namespace:value`. Use only these, spelt exactly.")
    for namespace in registry.namespaces.values():
        if not namespace.spec.deprecated:
            yield from _namespace(namespace)
    if registry.spec.bare:
        yield from ("", "## Tags with no namespace", "")
        yield from (f"- Matching {_code(pattern)}" for pattern in registry.spec.bare)
    if registry.spec.constraints:
        yield from ("", "## Constraints", "")
    for constraint in registry.spec.constraints:
        yield from (f"- {_code(constraint.if_)} needs {_code(g)}." for g in constraint.requires)
        yield from (f"- {_code(constraint.if_)} rules out {_code(g)}." for g in constraint.excludes)
    if retired := list(_retired(registry)):
        yield from ("", "## Do not use", "", *retired)


def _namespace(namespace: Namespace) -> Iterator[str]:
    spec = namespace.spec
    count = f"At most {spec.max}." if spec.max else "Any number."
    facts = [_prose(spec.description), "Required." if spec.required else "Optional.", count]
    yield from ("", f"## {_code(namespace.name)}", "")
    yield from (" ".join([*facts, _WHO[spec.set_by]]).strip(), "")
    for value, each in spec.values.items():
        if not each.deprecated:
            meaning = f": {_prose(each.description)}" if each.description else ""
            yield f"- {_code(namespace.tag(value))}{meaning}"
    if spec.pattern:
        yield f"- Any value that matches {_code(spec.pattern)}"


def _retired(registry: Registry) -> Iterator[str]:
    for namespace in registry.namespaces.values():
        spec = namespace.spec
        instead = {f"{alias}:*": namespace.tag("*") for alias in spec.aliases}
        if spec.deprecated:
            instead[namespace.tag("*")] = f"{spec.replaced_by}:*" if spec.replaced_by else ""
        for value, each in spec.values.items():
            for old in [*each.aliases, *[value] * each.deprecated]:
                instead[namespace.tag(old)] = registry.read(namespace.tag(old)).replacement or ""
        yield from (
            f"- {_code(old)}" + f": use {_code(new)}." * bool(new) for old, new in instead.items()
        )


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    return re.sub(r"[\\`*<\[]|^[#>-]", r"\\\g<0>", " ".join(text.split()))
