"""`init --from --starter`: give a draft the starter's settings, with the store's own values."""

import re
from operator import attrgetter

from tagctl.drafting.infer import NamespaceDraft, RegistryDraft, exclude_suspects
from tagctl.registry.load import inspect_text
from tagctl.registry.schema import NamespaceSpec, ValueSpec
from tagctl.registry.tags import name_of
from tagctl.util.patterns import fold

# The share of the documents from which a store counts as sorted by a namespace.
_IN_USE = 0.25
_EXAMPLES = re.compile(r"(?m)^  # .*:\n  # - .*")


def add_starter(draft: RegistryDraft, text: str) -> None:
    """Merge in the starter registry, which has this text. What another system owns is left."""
    starter = inspect_text(text, "the starter").registry().spec
    in_use = {fold(name): each for name, each in draft.namespaces.items()}
    copied = [name_of(glob) for rule in starter.rules for glob in rule.copy_tags]
    for name, spec in starter.namespaces.items():
        namespace = in_use.get(fold(name))
        if namespace is None:
            namespace = draft.namespaces[name] = _empty(name, spec)
            exclude_suspects(namespace, draft.suspects)
        elif namespace.set_by == "external" or namespace.is_label:
            continue
        _merge(namespace, spec)
        if name in copied:
            draft.copied.append(f"{namespace.name}:*")
    _require_what_is_in_use(draft)
    draft.examples = _EXAMPLES.findall(text)


def _require_what_is_in_use(draft: RegistryDraft) -> None:
    """A store that is sorted by another of the starter's namespaces need not take up `scope`."""
    candidates = [each for each in draft.namespaces.values() if each.set_by == "model"]
    commonest = max(candidates, key=attrgetter("documents"), default=None)
    if commonest is None or commonest.is_label or commonest.documents < _IN_USE * draft.documents:
        return
    for namespace in candidates:
        if namespace.required and namespace.from_starter:
            namespace.required, commonest.required = False, True


def _empty(name: str, spec: NamespaceSpec) -> NamespaceDraft:
    return NamespaceDraft(name, pattern=spec.pattern, from_starter=True)


def _merge(namespace: NamespaceDraft, spec: NamespaceSpec) -> None:
    namespace.description, namespace.set_by = spec.description, spec.set_by
    namespace.required, namespace.max = spec.required, spec.max
    spellings = {name: _merge_value(namespace, name, each) for name, each in spec.values.items()}
    namespace.unclassified = spellings.get(spec.unclassified or "")
    if not namespace.values:
        namespace.lint_ignore.update(spec.lint_ignore)
    if spec.set_by == "model" and not all(namespace.values.values()):
        namespace.remarks.append("Describe each value: a classifier reads that.")


def _merge_value(namespace: NamespaceDraft, name: str, spec: ValueSpec) -> str:
    """Add one of the starter's values, and return its spelling. The store's own comes first."""
    by_use = sorted(namespace.values, key=namespace.counts.__getitem__, reverse=True)
    same = [value for value in by_use if fold(value) == name]
    aliased = [value for value in by_use if fold(value) in spec.aliases]
    spelling = [*same, *aliased, name][0]
    if not same:  # Beside the starter's own name, they may be meant as other values.
        for rarer in aliased[1:]:
            del namespace.values[rarer]
    namespace.values[spelling] = spec.description
    taken = set(map(fold, namespace.values))
    namespace.aliases[spelling] = [each for each in (name, *spec.aliases) if each not in taken]
    if spec.hidden:
        namespace.hidden.add(spelling)
    return spelling
