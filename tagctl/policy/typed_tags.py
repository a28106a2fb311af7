"""Tags that a person or an agent has just typed, checked so that a slip can be put right."""

from collections.abc import Iterable

from tagctl.errors import InputError, closest
from tagctl.findings import Finding
from tagctl.markup.program import OBSIDIAN
from tagctl.policy.check import MISSING_REQUIRED
from tagctl.policy.document import Document
from tagctl.policy.explain import findings_for
from tagctl.registry.model import Defect, Namespace, Registry
from tagctl.registry.tags import value_of, with_colon

NOT_FOR_AGENTS = "not-for-agents"
_MOST_CHOICES = 12


def check_typed(registry: Registry, tags: Iterable[str]) -> list[Finding]:
    """What an audit would find on a document with these tags, each with the valid choices.

    A missing required namespace is only a warning, since a rule or a model may yet fill it.
    """
    typed = tuple(dict.fromkeys(tags))
    findings = [
        Finding(
            each.code,
            "warning" if each.code == MISSING_REQUIRED else "error",
            _with_choices(registry, each),
            tag=each.tag,
            namespace=each.namespace,
        )
        for each in findings_for(registry, Document("", typed, ""))
    ]
    for reading in map(registry.read, typed):
        if reading.is_current and reading.is_template:
            message = f'"{reading.tag}" is a template that nothing filled in'
            findings.append(Finding(Defect.MALFORMED.value, "error", message, tag=reading.tag))
    return findings


def current_tag(registry: Registry, typed: str, where: str) -> str:
    """The registry's spelling of a tag. Raises InputError, with the choices, if it has none."""
    reading = registry.read(typed)
    if reading.is_current and not reading.is_template:
        return reading.canonical
    finding = [each for each in check_typed(registry, [typed]) if each.tag == typed][-1]
    raise InputError(f"{where}: {as_sentence(finding.message)}")


def from_vault_spelling(registry: Registry, typed: str) -> str:
    """The tag that `#ns/value` stands for, if the registry knows that one and not this."""
    tag = OBSIDIAN.tag_for(typed)
    return tag if registry.read(typed).defect and registry.read(tag).is_current else typed


def why_not_for_agents(registry: Registry, tag: str) -> str | None:
    """Why an agent may not give this tag, with what it may give instead. None if it may."""
    reading = registry.read(tag)
    if reading.external:
        return f'"{tag}" is in an external namespace, which another system owns. Leave it out'
    if not (reading.is_reserved and reading.namespace):
        return None
    instead = _listed(tags_for_agents(reading.namespace))
    remedy = f"An agent may give {instead}" if instead else "Leave it out"
    return f'"{tag}" is reserved for people. {remedy}'


def refused_to_agents(registry: Registry, tags: Iterable[str]) -> list[Finding]:
    """An error for each of these tags that is external or reserved."""
    return [
        Finding(NOT_FOR_AGENTS, "error", problem, tag=tag)
        for tag in dict.fromkeys(tags)
        if (problem := why_not_for_agents(registry, tag))
    ]


def tags_for_agents(namespace: Namespace) -> list[str]:
    """The tags that a namespace lists and that an agent may give."""
    if namespace.spec.deprecated or namespace.spec.set_by == "external":
        return []
    values = namespace.spec.values.items()
    return [namespace.tag(name) for name, spec in values if not (spec.deprecated or spec.reserved)]


def as_sentence(message: str) -> str:
    """A finding's message with a full stop, unless it ends in a question."""
    return message if message.endswith("?") else f"{message}."


def _with_choices(registry: Registry, finding: Finding) -> str:
    """A finding's message, with the nearest valid tag or else the namespace's values."""
    has_remedy = finding.tag is not None and registry.read(finding.tag).is_current
    if has_remedy or finding.message.endswith("?"):
        return finding.message
    namespace = registry.namespaces.get(finding.namespace or "")
    if namespace is None and finding.tag is not None:
        if (slashed := registry.read(with_colon(finding.tag.lstrip("#")))).is_current:
            return f'{finding.message}. Did you mean "{slashed.canonical}"?'
        by_value = {value_of(tag): tag for tag in registry.listed_tags()}
        if value := closest(finding.tag.rpartition(":")[2].lower(), by_value):
            return f'{finding.message}. Did you mean "{by_value[value]}"?'
        current = [name for name, each in registry.spec.namespaces.items() if not each.deprecated]
        return f"{finding.message}. The namespaces are {_listed(current)}"
    if namespace and (finding.tag is not None or finding.code == MISSING_REQUIRED):
        values = [value for value, spec in namespace.spec.values.items() if not spec.deprecated]
        return f"{finding.message}. Its values are {_listed(values)}" if values else finding.message
    return finding.message


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_CHOICES
    return ", ".join(names[:_MOST_CHOICES]) + (f" and {more:,} more" if more > 0 else "")
