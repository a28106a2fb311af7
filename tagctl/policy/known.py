"""What classifiers, past writes and reviewers have already said of a document."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace

from tagctl.policy.history import History
from tagctl.policy.verdict import Labelled, Verdict
from tagctl.registry.model import Namespace, Registry
from tagctl.values import value


@value
class Known:
    """What earlier work says of one document."""

    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """By namespace, for the document's present text."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The tags that tagctl wrote for a classifier, each with that classifier's name."""
    history: History = field(default_factory=History)
    models: Mapping[Namespace, str] = field(default_factory=dict)
    """Who gave the verdicts."""
    accepted: frozenset[str] = frozenset()
    rejected: frozenset[str] = frozenset()
    """Like `accepted`, by a reviewer."""

    def placeholders(self, namespaces: Iterable[Namespace]) -> set[str]:
        """An `unclassified` of tagctl's own counts as empty. One that a person set does not."""
        return self.written.keys() & {namespace.unclassified_tag for namespace in namespaces}

    def without_objections(self) -> "Known":
        return replace(self, history=replace(self.history, taken_off={}, put_back=set()))

    def reviewed(
        self, registry: Registry, accepted: Iterable[str], rejected: Iterable[str]
    ) -> "Known":
        """A value that a reviewer chose joins the verdict, whichever classifier gives that."""
        valid = [tag for tag in accepted if not registry.read(tag).defect]
        verdicts = dict(self.verdicts)
        for namespace in registry.classifiable:
            chosen = [
                tag.partition(":")[2] for tag in valid if registry.read(tag).namespace is namespace
            ]
            said = verdicts.get(namespace.name)
            if chosen:
                values = dict.fromkeys(
                    [*chosen, *(said.values if isinstance(said, Labelled) else ())]
                )
                verdicts[namespace.name] = Labelled(tuple(values)[: namespace.spec.max])
        return replace(
            self, verdicts=verdicts, accepted=frozenset(valid), rejected=frozenset(rejected)
        )
