"""The contract's `directives`, which are known by name."""

from typing import Any

from tagctl.bank.contract.shape import FLAG, TEXT, TEXTS, Shape, fields, label, texts
from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.registry.model import Defect, Registry, ResolvedTag
from tagctl.registry.source import KeyPath, Source

_FIELDS = {
    "name": TEXT,
    "content": TEXT,
    # The server keeps it in a 32-bit column.
    "priority": Shape((int,), least=-(2**31), most=2**31 - 1),
    "is_active": FLAG,
    "tags": TEXTS,
}


def read_directives(
    entries: list[Any], registry: Registry | None, source: Source
) -> tuple[dict[str, dict[str, Any]], dict[str, int]]:
    """Each directive's fields, and its line, by name."""
    directives: dict[str, dict[str, Any]] = {}
    lines: dict[str, int] = {}
    for index, entry in enumerate(entries):
        path = ("directives", index)
        directive = fields(entry, _FIELDS, path, source, required=("name", "content"))
        if "tags" in directive:
            tags = texts(directive["tags"], (*path, "tags"), source)
            directive["tags"] = sorted(tags)
            if registry:
                _check_tags(registry, tags, source)
        name = directive.pop("name", None)
        if name in directives:
            message = f'directive "{name}" is already given on line {lines[name]}. Rename one.'
            source.report("duplicate-directive", (*path, "name"), message)
        elif name is not None:
            directives[name], lines[name] = directive, source.line_of(path)
    return directives, lines


def _check_tags(registry: Registry, tags: dict[str, KeyPath], source: Source) -> None:
    """One at a time: they select memories, so a document's limits and constraints do not apply."""
    for tag, path in tags.items():
        reading = registry.read(tag)
        if reading.defect:
            message = f'{label(path[:2])}: "{tag}" {_problem(registry, reading)}'
            code, line = str(reading.defect), source.line_of(path)
            finding = Finding(code, "error", message, tag=tag, file=source.file, line=line)
            source.findings.append(finding)


def _problem(registry: Registry, reading: ResolvedTag) -> str:
    if reading.replacement:
        return f"should be {reading.replacement}."
    if reading.defect is Defect.DEPRECATED:
        return "is deprecated, with no replacement. Remove it."
    hint = did_you_mean(reading.tag, registry.listed_tags()) or " Register it, or remove it."
    return f"is not a tag that the registry allows.{hint}"
