"""Which of a corpus's own tags the built-in learner may learn from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tagctl.config import BUILTIN_MODEL
from tagctl.policy.document import Document
from tagctl.policy.draft import Draft
from tagctl.policy.plan import open_namespaces
from tagctl.policy.verdict import family
from tagctl.registry.model import Namespace, Registry

# Training inverts a matrix of this many rows: about 70 MB, and seconds.
MAX_EXAMPLES = 3_000


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    content_hash: str
    labels: Mapping[str, tuple[str, ...]]
    """Values by namespace. An empty tuple: tagged by someone, who left this namespace out."""


def example_from(
    registry: Registry, document: Document, written: Mapping[str, str], chosen: Sequence[Namespace]
) -> Example | None:
    """Leaves out what the learner wrote, which would teach it its own mistakes."""
    if not (document.has_text and document.reachable):
        return None
    own = {
        registry.read(tag).meaning
        for tag, model in written.items()
        if family(model) == BUILTIN_MODEL
    }
    trusted = tuple(tag for tag in document.tags if registry.read(tag).meaning not in own)
    tags = Draft(registry, replace(document, tags=trusted)).tags
    filled = {registry.read(tag).namespace for tag in tags}
    unknown = open_namespaces(registry, tags, chosen)
    labels = {}
    for namespace in registry.classifiable:
        values = tuple(value for value in namespace.offered if namespace.tag(value) in tags)
        left_out = not (namespace.spec.required or namespace in filled or namespace in unknown)
        if 0 < len(values) <= (namespace.spec.max or len(values)) or left_out:
            labels[namespace.name] = values
    return Example(document.id, document.content_hash, labels) if any(labels.values()) else None


def sample(examples: Iterable[Example]) -> list[Example]:
    """The same choice on every run, and one that favours the rarer namespaces.

    Copies of one text count once, or leaving one out would test the learner on its twin.
    """
    ordered = sorted(examples, key=lambda example: (example.content_hash, example.id))
    distinct = list({example.content_hash: example for example in ordered}.values())
    seen: Counter[str] = Counter()

    def rank(example: Example) -> int:
        named = [name for name, values in example.labels.items() if values]
        seen.update(named)
        return min(seen[name] for name in named)

    return sorted(distinct, key=rank)[:MAX_EXAMPLES]
