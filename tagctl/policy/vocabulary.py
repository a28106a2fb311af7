"""Signs that a vocabulary is drifting. They are for a person to judge, so they are not findings."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from tagctl.policy.document import Document
from tagctl.registry.model import Registry
from tagctl.registry.similar import SHAPES, abbreviations, lookalikes, suffixed
from tagctl.registry.tags import name_of, value_of
from tagctl.util.patterns import any_glob

# A namespace with more values than this holds ids, and comparing them says nothing.
_MOST_COMPARED = 5_000
_FEWEST_TO_JUDGE = 20


@dataclass(frozen=True)
class Vocabulary:
    """The tags that are rare, alike, or too many."""

    singletons: list[str]
    synonyms: list[tuple[str, str]]
    """The rarer tag of each pair comes first."""
    per_document: list[str]
    """Namespaces with nearly one value for each document. Bare tags count as one, named ""."""


def unscoped_names(registry: Registry, document: Document) -> list[str]:
    """List the namespace of each tag that the document's observation scopes leave out."""
    if document.scopes != "shared" and not document.explicit_scopes:
        return []
    scoped = any_glob(entry for scope in document.explicit_scopes for entry in scope)
    meanings = [registry.read(tag).canonical for tag in document.tags if not scoped.match(tag)]
    return list(map(_group_of, meanings))


def _group_of(tag: str) -> str:
    return name_of(tag) if ":" in tag else ""


def survey(registry: Registry, tags: Mapping[str, int], unscoped: Counter[str]) -> Vocabulary:
    """Look over the tags in use. Aliases count as what they mean, since an audit reports them.

    `unscoped` counts each namespace's uses that split no observations.
    """
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    distinct: Counter[str] = Counter()
    uses: Counter[str] = Counter()
    for tag, count in tags.items():
        meaning = registry.read(tag).canonical
        name = _group_of(meaning)
        known = counts[name]
        distinct[name] += meaning not in known
        uses[name] += count
        if meaning in known or len(known) <= _MOST_COMPARED:
            known[meaning] += count
    distinct -= unscoped
    uses -= unscoped
    per_document = [n for n in counts if distinct[n] >= max(_FEWEST_TO_JUDGE, 0.8 * uses[n])]
    synonyms = []
    for name, known in counts.items():
        values = {value_of(tag) if ":" in tag else tag: tag for tag in known}
        for pair in _synonyms(registry, name, values):
            rare, common = sorted((values[value] for value in pair), key=known.__getitem__)
            synonyms.append((rare, common))
    singletons = sorted(tag for tag, count in tags.items() if count == 1)
    return Vocabulary(singletons, sorted(synonyms), sorted(per_document))


def _synonyms(registry: Registry, name: str, values: Mapping[str, str]) -> list[tuple[str, str]]:
    spec = registry.spec.namespaces.get(name)
    if (spec and spec.set_by == "external") or len(values) > _MOST_COMPARED:
        return []
    words = [value for value in values if not any(shape.fits(value) for shape in SHAPES)]
    alike = lookalikes(words) + abbreviations(words) + suffixed(values)
    pairs = {(min(pair), max(pair)) for pair in alike}
    # Listing both says that they differ.
    return [pair for pair in pairs if not (spec and spec.values.keys() >= set(pair))]
