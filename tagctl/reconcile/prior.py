"""What earlier work says of a document: verdicts, decisions, and tagctl's own past writes."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from datetime import datetime

from tagctl.policy.verdict import Labelled, Verdict
from tagctl.reconcile.decided import UNDECIDED, Decided
from tagctl.reconcile.history import History
from tagctl.registry.model import Namespace, Registry
from tagctl.registry.tags import value_of
from tagctl.util.value_class import value


@value
class Prior:
    """What earlier work says of one document."""

    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """The verdicts on the document's present text, by namespace."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The tags that tagctl wrote for a classifier, each with that classifier's name."""
    history: History = field(default_factory=History)
    models: Mapping[Namespace, str] = field(default_factory=dict)
    """The classifiers that gave the verdicts."""
    now: datetime | None = None
    """What ages are counted up to. Without it, no document is older than anything."""
    decided: Decided = UNDECIDED
    unwritten: frozenset[str] = frozenset()
    """The tags that a person gave and no run has written yet, such as an answer in `label`."""
    has_owner: bool = False
    """Whether it is a note, in which a change of tags is its owner's."""

    def placeholders(self, namespaces: Iterable[Namespace]) -> set[str]:
        """Return the `unclassified` tags that tagctl wrote. They count as empty."""
        return self.written.keys() & {namespace.unclassified_tag for namespace in namespaces}


def with_accepted(
    registry: Registry, verdicts: Mapping[str, Verdict], accepted: Iterable[str]
) -> dict[str, Verdict]:
    """Return the verdicts, with each value that a reviewer accepted ahead of a classifier's."""
    joined = dict(verdicts)
    for tag in sorted(accepted):
        reading = registry.read(tag)
        if reading.namespace in registry.classifiable and reading.namespace and not reading.defect:
            said = joined.get(reading.namespace.name)
            others = said.values if isinstance(said, Labelled) else ()
            values = tuple(dict.fromkeys([value_of(tag), *others]))
            joined[reading.namespace.name] = Labelled(values[: reading.namespace.spec.max])
    return joined
