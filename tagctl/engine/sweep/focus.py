"""Which documents a sweep takes, and what it asks about them."""

import hashlib
import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.standing import Standing
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import Session
from tagctl.errors import InputError, did_you_mean
from tagctl.policy.document import Document
from tagctl.policy.selector import Selector
from tagctl.reconcile.plan import empty_namespaces, questions_for
from tagctl.reconcile.prior import Prior
from tagctl.reconcile.recheck import has_changed_since_tagged, open_to_doubt
from tagctl.registry.model import Namespace, Registry


@dataclass(frozen=True)
class Focus:
    """What `--namespace`, the selectors, `--sample`, `--recheck` and `--changed` ask for."""

    chosen: Sequence[Namespace] = ()
    """With none, every namespace that a model may set is swept."""
    selector: Selector = field(default_factory=Selector)
    sample: int | None = None
    recheck: bool = False
    changed: bool = False

    def __post_init__(self) -> None:
        if self.recheck and not self.chosen:
            raise InputError("--recheck needs --namespace: name the one whose values are in doubt.")
        if self.changed and not self.recheck:
            raise InputError("--changed narrows a recheck, so it needs --recheck.")
        if self.sample is not None and self.sample < 1:
            raise InputError("--sample must be 1 or more.")

    @property
    def is_everything(self) -> bool:
        """Whether every gap of every document is swept."""
        return not (self.chosen or self.selector or self.sample)

    def questions(self, registry: Registry, document: Document, prior: Prior) -> list[Namespace]:
        """The namespaces to ask about, which have no verdict yet."""
        if not self.recheck:
            return questions_for(registry, document, prior, self.chosen)
        return [
            ns for ns in self.doubted(registry, document, prior) if ns.name not in prior.verdicts
        ]

    def doubted(self, registry: Registry, document: Document, prior: Prior) -> list[Namespace]:
        """Return the namespaces that a recheck asks about together, with any that are empty."""
        doubted = []
        for namespace in self.chosen:
            tags = open_to_doubt(registry, document, prior, namespace)
            if tags and (not self.changed or has_changed_since_tagged(document, prior, tags)):
                doubted.append(namespace)
        if not doubted:
            return []
        return doubted + empty_namespaces(
            registry, document.tags_and_labels, self.chosen, prior.decided
        )

    def standing(self, session: Session, precision: float, *, writes: bool) -> Standing:
        """Return what the classifier is held to. A sample that is only planned is for checking."""
        names = [each.name for each in self.chosen or session.registry.classifiable]
        return Standing(
            session,
            dict.fromkeys(names, precision),
            doubts_tags=self.recheck,
            is_for_a_check=bool(self.sample) and not writes,
        )

    def select(self, planner: Planner, documents: Iterable[Document]) -> set[str] | None:
        """The ids of the documents that are taken, or None if all are."""
        if not (self.selector or self.sample):
            return None
        registry = planner.session.registry
        selected = (each for each in documents if self.selector.takes(registry, each))
        if self.sample is None:
            return {document.id for document in selected}
        # Verdicts are ignored, so that a second run draws the same sample and pays for none of it.
        texts = TextSource(planner)
        candidates = (
            each.id
            for each in selected
            if each.has_text
            and texts.may_classify(each)
            and self.questions(registry, each, replace(planner.prior(each), verdicts={}))
        )
        return set(heapq.nsmallest(self.sample, candidates, key=lot))


def lot(document_id: str) -> bytes:
    """Return a document's place in a random order that is the same on each run."""
    return hashlib.sha256(document_id.encode()).digest()


def choose_namespaces(registry: Registry, names: Iterable[str]) -> list[Namespace]:
    """Look up the names given with `--namespace`. Raises for one that a model may not set."""
    classifiable = [namespace.name for namespace in registry.classifiable]
    settable = ", ".join(classifiable) or "nothing in this registry"
    chosen = []
    for name in names:
        namespace = registry.find_namespace(name)
        if namespace is None:
            hint = did_you_mean(name, classifiable) or f" A model may set {settable}."
            raise InputError(f'--namespace: the registry has no namespace "{name}".{hint}')
        if not namespace.offered:
            raise InputError(
                f"--namespace: a model may not set {namespace.name}. It may set {settable}."
            )
        chosen.append(namespace)
    return list(dict.fromkeys(chosen))
