"""What earlier work says of a document: verdicts, people's word, and tagctl's own past writes."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from datetime import datetime

from tagctl.policy.history import History
from tagctl.policy.verdict import Labelled, Verdict
from tagctl.policy.word import NO_WORD, Word
from tagctl.registry.model import Namespace, Registry
from tagctl.util.value_class import value


@value
class Prior:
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
    now: datetime | None = None
    """What ages are counted up to. Without it, no document is older than anything."""
    word: Word = NO_WORD
    unwritten: frozenset[str] = frozenset()
    """The tags of `word` that no run has taken up yet, such as a reviewer's."""

    def placeholders(self, namespaces: Iterable[Namespace]) -> set[str]:
        """The `unclassified` tags that tagctl wrote. They count as empty, unlike a person's."""
        return self.written.keys() & {namespace.unclassified_tag for namespace in namespaces}

    def without_objections(self) -> "Prior":
        """The same, as if nobody had reverted or removed anything."""
        return replace(self, history=replace(self.history, taken_off={}, put_back=set()))

    def reviewed(
        self, registry: Registry, accepted: Iterable[str], rejected: Iterable[str]
    ) -> "Prior":
        """The same with a reviewer's word. A chosen value joins any classifier's verdict."""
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
