"""The registry as an agent needs it: what it may give, in full and in brief."""

from collections.abc import Iterator

from tagctl.errors import InputError, did_you_mean
from tagctl.mcp.results import NamespaceEntry, Value, Vocabulary
from tagctl.policy.typed_tags import tags_for_agents
from tagctl.registry.model import Namespace, Registry
from tagctl.registry.tags import value_of

_MOST_BRIEF_CHARS = 3_000


def vocabulary_of(registry: Registry, name: str | None) -> Vocabulary:
    """The whole vocabulary, or with a name only that namespace's."""
    chosen = _current(registry)
    if name is not None:
        chosen = [each for each in chosen if each is registry.find_namespace(name)]
        if not chosen:
            hint = did_you_mean(name, (each.name for each in _current(registry)))
            raise InputError(f'the registry has no current namespace "{name}".{hint}')
    return Vocabulary(
        namespaces=[_entry(each) for each in chosen if each.spec.set_by != "external"],
        bare=registry.spec.bare_patterns,
        constraints=list(_constraints(registry)),
        not_for_agents=[tag for each in chosen for tag in _not_for_agents(each)],
    )


def tags_in_brief(registry: Registry) -> str:
    """The tags that an agent may give, a line for each namespace, for a tool's description."""
    lines = ["The tags, which `vocabulary` explains and has up to date:"]
    room, left_out = _MOST_BRIEF_CHARS, 0
    for entry in vocabulary_of(registry, None).namespaces:
        choices = [each.tag for each in entry.values]
        if entry.pattern:
            choices.append(f"or any value that matches {entry.pattern}")
        limits = "required" if entry.required else "optional"
        limits += f", at most {entry.max}" if entry.max else ""
        line = f"- {entry.name} ({limits}): {', '.join(choices)}"
        if len(line) > room:
            left_out += 1
        elif choices:
            lines.append(line)
            room -= len(line)
    if left_out:
        lines.append(f"- Namespaces for which there is no room here: {left_out:,}")
    return "\n".join(lines)


def _current(registry: Registry) -> list[Namespace]:
    """The namespaces in use. The required ones are first, so are the last to be cut."""
    current = (each for each in registry.namespaces.values() if not each.spec.deprecated)
    return sorted(current, key=lambda each: not each.spec.required)


def _entry(namespace: Namespace) -> NamespaceEntry:
    spec = namespace.spec
    return NamespaceEntry(
        name=namespace.name,
        description=spec.description,
        required=spec.required,
        max=spec.max,
        pattern=spec.pattern,
        values=[
            Value(tag=tag, description=spec.values[value_of(tag)].description)
            for tag in tags_for_agents(namespace)
        ],
    )


def _not_for_agents(namespace: Namespace) -> list[str]:
    if namespace.spec.set_by == "external":
        return [namespace.tag("*")]
    return [namespace.tag(name) for name, spec in namespace.spec.values.items() if spec.reserved]


def _constraints(registry: Registry) -> Iterator[str]:
    for each in registry.spec.constraints:
        yield from (f"{each.if_} needs {glob}" for glob in each.requires)
        yield from (f"{each.if_} rules out {glob}" for glob in each.excludes)
