"""Which of a corpus's own tags the built-in learner may learn from."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from tagctl.config import BUILTIN_MODEL
from tagctl.policy.document import Document
from tagctl.policy.editor import TagEditor
from tagctl.policy.plan import open_namespaces
from tagctl.policy.prior import Prior
from tagctl.policy.verdict import family
from tagctl.registry.model import Namespace, Registry
from tagctl.util.spool import batched

# Training inverts a matrix of this many rows: about 70 MB, and seconds.
MAX_EXAMPLES = 3_000
SAMPLED_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True)
class Example:
    """One tagged document to learn from. Its text is loaded only when training starts."""

    id: str
    text_key: str
    labels: Mapping[str, tuple[str, ...]]
    """Values by namespace. An empty tuple: a model or a reviewer found that none fits."""
    left_out: tuple[str, ...] = ()
    """Optional namespaces that whoever tagged it gave no value."""


def example_from(
    registry: Registry,
    document: Document,
    prior: Prior,
    chosen: Sequence[Namespace] = (),
    abstained: Collection[str] = (),
    any_classifier: bool = False,
) -> Example | None:
    """Make an example of a document's trusted tags, or return None if it teaches nothing.

    Tags that the learner wrote are not trusted, unless a person vouched for them. With
    `any_classifier`, nor are those that a chat model wrote.
    """
    if not (document.has_text and document.reachable):
        return None
    unwanted = prior.word.unwanted_in(document.tags) if prior.word else ()
    untrusted = {*prior.rejected, *(registry.read(tag).canonical for tag in unwanted)}
    for tag, model in prior.written.items():
        if any_classifier or family(model) == BUILTIN_MODEL:
            untrusted.add(registry.read(tag).canonical)
    trusted = [tag for tag in document.tags if registry.read(tag).canonical not in untrusted]
    reviewed = replace(document, tags=(*trusted, *prior.accepted, *prior.word.has))
    tags = TagEditor(registry, reviewed, Prior(now=prior.now)).tags
    filled = {registry.read(tag).namespace for tag in tags}
    refused = {registry.read(tag).namespace for tag in (*prior.rejected, *prior.word.lacks)}
    unknown = open_namespaces(registry, tags, chosen)
    labels, left_out = {}, []
    for namespace in registry.classifiable:
        values = tuple(value for value in namespace.offered if namespace.tag(value) in tags)
        optional_gap = not namespace.spec.required and namespace not in filled
        none_fits = optional_gap and (namespace.name in abstained or namespace in refused)
        if 0 < len(values) <= (namespace.spec.max or len(values)) or none_fits:
            labels[namespace.name] = values
        elif optional_gap and namespace not in unknown:
            left_out.append(namespace.name)
    return Example(document.id, document.text_key, labels, tuple(left_out)) if labels else None


def sample(examples: Iterable[Example]) -> list[Example]:
    """Choose up to MAX_EXAMPLES, the same on every run, favouring the rarer namespaces.

    Copies of one text count once, or leaving one out would test the learner on its twin.
    """
    kept: list[Example] = []
    # One that misses the cut in a part of the corpus would miss it in the whole.
    for more in batched(examples, SAMPLED_AT_ONCE):
        kept = [each for rank, each in _ranked(kept + more) if rank <= MAX_EXAMPLES]
    return kept[:MAX_EXAMPLES]


def _ranked(examples: list[Example]) -> list[tuple[int, Example]]:
    """Return the distinct examples with their ranks, lowest first.

    Taken in order of hash, an example's rank is its place among those of its rarest namespace.
    """
    ordered = sorted(examples, key=lambda example: (example.text_key, example.id))
    distinct = list({example.text_key: example for example in ordered}.values())
    seen: Counter[str] = Counter()

    def rank(example: Example) -> int:
        seen.update(example.labels.keys())
        return min(seen[name] for name in example.labels)

    return sorted(((rank(each), each) for each in distinct), key=itemgetter(0))
