"""Which of a store's documents the built-in learner reads, and which of their tags it trusts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter

from tagctl.config import BUILTIN_MODEL
from tagctl.policy.change import namespace_name
from tagctl.policy.document import Document
from tagctl.policy.verdict import family
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.plan import open_namespaces
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Namespace, Registry
from tagctl.util.spool import batched

# Training holds a matrix of all these by all these: about 150 MB.
MAX_EXAMPLES = 5_000
MAX_GAPS = 1_000
SAMPLED_AT_ONCE = 20_000
FEWEST_EXAMPLES = 10

Labels = dict[int, tuple[str, ...]]
"""Examples' values in one namespace, by position. An empty tuple is "none"."""


@dataclass(frozen=True, slots=True)
class Example:
    """One document as the learner sees it. Its text is loaded only when training starts."""

    id: str
    text_key: str
    labels: Mapping[str, tuple[str, ...]]
    """Values by namespace. An empty tuple: a model or a person found that none fits."""
    left_out: tuple[str, ...] = ()
    """Optional namespaces that whoever tagged it gave no value. A decision is no such sign."""
    gaps: tuple[str, ...] = ()
    """The namespaces that a sweep would ask about, were it not for the learner's own tags."""
    tags: tuple[str, ...] = ()
    """All that are trusted, as evidence for the other namespaces."""
    is_a_persons: bool = False
    asked: tuple[str, ...] = ()
    """The namespaces for which `label` chose it from among the gaps, and a person answered."""


def example_from(
    registry: Registry,
    document: Document,
    prior: Prior,
    chosen: Sequence[Namespace] = (),
    abstained: Collection[str] = (),
    any_classifier: bool = False,
) -> Example | None:
    """Describe a document by its trusted tags, or return None if it has no text to learn from.

    Tags that the learner wrote are not trusted, unless a person vouched for them. With
    `any_classifier`, nor are those that a chat model wrote.
    """
    if not (document.has_text and document.reachable):
        return None
    decided = prior.decided
    untrusted = {registry.read(tag).canonical for tag in decided.unwanted_in(document.tags)}
    for tag, model in prior.written.items():
        if any_classifier or family(model) == BUILTIN_MODEL:
            untrusted.add(registry.read(tag).canonical)
    trusted = [tag for tag in document.tags if registry.read(tag).canonical not in untrusted]
    reviewed = replace(document, tags=(*trusted, *decided.accepted, *decided.has))
    edited = TagEditor(registry, reviewed, Prior(now=prior.now)).all_tags
    tags = {registry.read(tag).canonical for tag in edited}
    placeholders = prior.placeholders(registry.classifiable)
    filled = {registry.read(tag).namespace for tag in (*tags, *document.labels)}
    refused = {registry.read(tag).namespace for tag in decided.lacks}
    unknown = open_namespaces(registry, {*(tags - placeholders), *document.labels}, chosen, decided)
    labels, left_out = {}, []
    for namespace in registry.classifiable:
        values = tuple(value for value in namespace.offered if namespace.tag(value) in tags)
        optional_gap = not namespace.spec.required and namespace not in filled
        is_empty = namespace not in filled or namespace.unclassified_tag in tags
        none_fits = is_empty and (namespace.name in abstained or namespace.name in decided.exact)
        if 0 < len(values) <= (namespace.spec.max or len(values)):
            labels[namespace.name] = values
        elif none_fits or (optional_gap and namespace in refused):
            labels[namespace.name] = ()
        elif optional_gap and namespace not in unknown and not decided.namespaces:
            left_out.append(namespace.name)
    return Example(
        document.id,
        document.text_key,
        labels,
        tuple(left_out),
        gaps=tuple(each.name for each in unknown if each.name not in labels),
        tags=tuple(sorted(tags)),
        is_a_persons=bool(decided.namespaces or decided.accepted),
        asked=tuple(name for name in labels if name in _asked_by_label(registry, prior)),
    )


def sample(documents: Iterable[Example], most_examples: int | None = None) -> list[Example]:
    """Choose the examples, and then documents with gaps. The choice is the same on every run."""
    most_examples = most_examples or MAX_EXAMPLES
    examples: list[Example] = []
    gaps: list[Example] = []
    # One that misses the cut in a part of the corpus would miss it in the whole.
    for more in batched(documents, SAMPLED_AT_ONCE):
        examples = _choose(examples + more, attrgetter("labels"), most_examples)
        gaps = _choose(gaps + more, attrgetter("gaps"), MAX_GAPS)
    examples, gaps = examples[:most_examples], gaps[:MAX_GAPS]
    # Each text counts once, or leaving one out would test the learner on its twin.
    taken = {each.text_key for each in examples}
    # More of the examples' gaps than their share would skew the threshold.
    with_gaps = {each.id for each in gaps}
    return [
        *(each if each.id in with_gaps else replace(each, gaps=()) for each in examples),
        *(replace(each, labels={}) for each in gaps if each.text_key not in taken),
    ]


def labels_in(documents: Sequence[Example], namespace: Namespace, precision: float) -> Labels:
    """Return the examples' values in a namespace."""
    name = namespace.name
    labels = {at: each.labels[name] for at, each in enumerate(documents) if name in each.labels}
    if not precision:
        # A best guess is always a value, so it has no use for examples of "none".
        return {at: values for at, values in labels.items() if values}
    if sum(not values for values in labels.values()) < FEWEST_EXAMPLES:
        # A missing tag is only unknown, but with no recorded "none" it is the safer guide.
        labels |= {
            at: () for at, each in enumerate(documents) if each.labels and name in each.left_out
        }
    return labels


def examples_needed(precision: float) -> int:
    """Fewer examples than this, even with no mistake among them, say little of the precision."""
    return max(FEWEST_EXAMPLES, round(1.5 / (1 - precision)))


def is_enough(documents: Sequence[Example], namespace: Namespace, precision: float) -> bool:
    """Whether a namespace has enough examples to learn from, and not all tagged alike."""
    labels = labels_in(documents, namespace, precision).values()
    return sum(map(bool, labels)) >= examples_needed(precision) and len(set(labels)) > 1


def gaps_in(documents: Sequence[Example], namespace: Namespace) -> list[int]:
    """Return the positions of the documents that lack a namespace."""
    return [at for at, each in enumerate(documents) if namespace.name in each.gaps]


def _asked_by_label(registry: Registry, prior: Prior) -> set[str]:
    names: set[str] = set()
    for decision in prior.decided.decisions:
        if decision.by == "label":
            names.update(decision.sets)
            names.update(namespace_name(registry, tag) for tag in decision.add)
    return names


def _choose(
    documents: list[Example], names_of: Callable[[Example], Collection[str]], most: int
) -> list[Example]:
    """Order distinct texts so that the rarer namespaces come early, and drop the hopeless ones.

    A person's come first, and the rest in order of hash. A document's rank is its place among
    those of its rarest namespace.
    """
    ordered = sorted(
        filter(names_of, documents), key=lambda e: (not e.is_a_persons, e.text_key, e.id)
    )
    seen: Counter[str] = Counter()
    ranked: dict[str, tuple[int, Example]] = {}
    for each in ordered:
        if each.text_key not in ranked:
            seen.update(iter(names_of(each)))
            ranked[each.text_key] = min(seen[name] for name in names_of(each)), each
    return [each for rank, each in sorted(ranked.values(), key=itemgetter(0)) if rank <= most]
