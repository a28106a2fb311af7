"""What chooses memories by tag, and how it follows a tag to its new name.

A dependant is a directive, a mental model or page, a setting of the bank, or a document's
observation scopes. Each names tags by entries, which are tags or globs of them.
"""

from collections.abc import Iterable

from tagctl.policy.requests import Requests
from tagctl.registry.model import Registry


def new_names(registry: Registry, requests: Requests, entries: Iterable[str]) -> dict[str, str]:
    """Return the new name of each entry that a rename, an alias or a deprecation moves.

    A removal is not carried: a filter with one tag fewer would match other memories.
    """
    moved = {}
    for entry in entries:
        new = _new_name(registry, requests, entry)
        if new != entry:
            moved[entry] = new
    return moved


def glob_under_new_name(registry: Registry, glob: str) -> str:
    """Return a glob with its namespace's present name, if it has an alias or a retired one."""
    name, colon, rest = glob.partition(":")
    namespace = registry.find_namespace(name) if colon else None
    while namespace and namespace.spec.set_by != "external":
        if not namespace.spec.replaced_by:
            return namespace.tag(rest)
        namespace = registry.namespaces.get(namespace.spec.replaced_by)
    return glob


def _new_name(registry: Registry, requests: Requests, entry: str) -> str:
    if "*" in entry:
        return _new_glob(registry, requests, entry)
    reading = registry.read(entry)
    requested = requests.new_name(registry, entry)
    if requested and not registry.read(requested).defect:
        return requested
    if reading.repairable and not requests.naming(registry, entry):
        return reading.canonical
    return entry


def _new_glob(registry: Registry, requests: Requests, glob: str) -> str:
    """A glob follows its namespace, or a merge of all that it matches."""
    for spelling in (glob, glob_under_new_name(registry, glob)):
        name, _, rest = spelling.partition(":")
        if moved := requests.renames.get(f"{name}:*"):
            return moved.removesuffix("*") + rest
        if merged := requests.renames.get(spelling):
            return merged
    return glob_under_new_name(registry, glob)
