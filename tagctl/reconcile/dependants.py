"""What chooses memories by tag, and how it follows a tag to its new name.

A dependant is a directive, a mental model or page, a setting of the bank, or a document's
observation scopes. Each names tags by entries, which are tags or globs of them.
"""

from collections.abc import Container, Iterable

from tagctl.policy.change import Change, Origin, change_to
from tagctl.policy.document import Document
from tagctl.reconcile.requests import Requests
from tagctl.registry.model import Defect, Registry
from tagctl.registry.tags import name_of

_NOUNS = {
    "directive": "directive",
    "mental_model": "mental model",
    "tag_group": "mental model",
    "config_tags": "setting",
}


def describe(dependant: Document) -> str:
    """Return a dependant's kind and name, for a message."""
    return f'the {_NOUNS[dependant.kind]} "{dependant.name or dependant.id}"'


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


def carry(
    registry: Registry, requests: Requests, dependant: Document, staying: Container[str]
) -> Change | None:
    """Return the change that gives a dependant's entries their new names, but for `staying`."""
    movable = (entry for entry in dependant.tags if entry not in staying)
    moved = new_names(registry, requests, movable)
    why = {}
    for old, new in moved.items():
        why[old] = why[new] = _origin(registry, old, new)
    return change_to(dependant, [moved.get(each, each) for each in dependant.tags], why, moved)


def glob_under_new_name(registry: Registry, glob: str) -> str:
    """Return a glob with its namespace's present name, if it has an alias or a retired one."""
    name, colon, rest = glob.partition(":")
    namespace = registry.find_namespace(name) if colon else None
    while namespace and namespace.spec.set_by != "external":
        if not namespace.spec.replaced_by:
            return namespace.tag(rest)
        namespace = registry.namespaces.get(namespace.spec.replaced_by)
    return glob


def _origin(registry: Registry, old: str, new: str) -> Origin:
    if new != _new_name(registry, Requests(), old):
        return Origin.RENAME
    if "*" in old:
        is_retired = name_of(old) in registry.namespaces
    else:
        is_retired = registry.read(old).defect is not Defect.ALIASED
    return Origin.DEPRECATED if is_retired else Origin.ALIAS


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
