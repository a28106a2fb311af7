"""The registry as Markdown, for people and for an agent's prompt. It lists what may be used now."""

import re
from collections.abc import Iterator

from tagctl.registry.model import Namespace, Registry
from tagctl.report.terminal import Terminal

_WHO_SETS_IT = {
    "model": "A classifier may set it.",
    "rule": "Set by rules or by people, never by a classifier.",
    "external": "Another system owns it: do not add or remove it.",
}


def print_text(out: Terminal, registry: Registry) -> None:
    """Print the registry as Markdown."""
    for line in markdown_lines(registry):
        out.line(line)


def markdown_lines(registry: Registry) -> Iterator[str]:
    """Yield the lines of the registry as Markdown."""
    yield from ("# Tags", "", "A tag is `namespace:value`. Use only these, spelt exactly.")
    for namespace in registry.namespaces.values():
        if not namespace.spec.deprecated:
            yield from _namespace_section(namespace)
    if registry.spec.bare:
        yield from ("", "## Tags with no namespace", "")
        for pattern in registry.spec.bare_patterns:
            yield f"- Matching {_code(pattern)}"
    if registry.spec.constraints:
        yield from ("", "## Constraints", "")
    for constraint in registry.spec.constraints:
        for glob in constraint.requires:
            yield f"- {_code(constraint.if_)} needs {_code(glob)}."
        for glob in constraint.excludes:
            yield f"- {_code(constraint.if_)} rules out {_code(glob)}."
    if retired := list(_retired_lines(registry)):
        yield from ("", "## Do not use", "", *retired)


def _namespace_section(namespace: Namespace) -> Iterator[str]:
    spec = namespace.spec
    count = f"At most {spec.max}." if spec.max else "Any number."
    facts = [_prose(spec.description), "Required." if spec.required else "Optional.", count]
    yield from ("", f"## {_code(namespace.name)}", "")
    yield from (" ".join([*facts, _WHO_SETS_IT[spec.set_by]]).strip(), "")
    for value, value_spec in spec.values.items():
        if not value_spec.deprecated:
            meaning = f": {_prose(value_spec.description)}" if value_spec.description else ""
            reserved = " (Only a person may give it.)" if value_spec.reserved else ""
            yield f"- {_code(namespace.tag(value))}{meaning}{reserved}"
    if spec.pattern:
        yield f"- Any value that matches {_code(spec.pattern)}"


def _retired_lines(registry: Registry) -> Iterator[str]:
    """Yield a line for each alias and deprecated tag, with what to use instead."""
    for namespace in registry.namespaces.values():
        spec = namespace.spec
        instead = {f"{alias}:*": namespace.tag("*") for alias in spec.aliases}
        if spec.deprecated:
            instead[namespace.tag("*")] = f"{spec.replaced_by}:*" if spec.replaced_by else ""
        for value, value_spec in spec.values.items():
            old_values = list(value_spec.aliases)
            if value_spec.deprecated:
                old_values.append(value)
            for old in old_values:
                instead[namespace.tag(old)] = registry.read(namespace.tag(old)).replacement or ""
        for old, new in instead.items():
            yield f"- {_code(old)}: use {_code(new)}." if new else f"- {_code(old)}"


def _code(text: str) -> str:
    """Format text as inline code, whatever backticks it holds."""
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    """Put text on one line, and escape what Markdown would take for formatting."""
    return re.sub(r"[\\`*<\[]|^[#>-]", r"\\\g<0>", " ".join(text.split()))
