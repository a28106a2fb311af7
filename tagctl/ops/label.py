"""`tagctl label`: a person's answers about typical documents, which the learner learns from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tagctl.classify.learner import shortfall
from tagctl.classify.learner.examples import Example, examples_needed, is_enough, sample
from tagctl.config import ClassifierSettings
from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.privacy.typos import check_globs
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Listing, open_session
from tagctl.engine.sweep.classifiers import as_example, load_texts
from tagctl.engine.sweep.focus import choose_namespaces
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.selector import Selector
from tagctl.reconcile.deciding import tags_given
from tagctl.reconcile.decision import Decision
from tagctl.reconcile.plan import questions_for
from tagctl.registry.model import Namespace

if TYPE_CHECKING:
    from tagctl.classify.learner.training import Training

# Fewer than a sweep takes, so that learning from an answer is too quick to notice.
_MOST_EXAMPLES = 1_000


@dataclass(frozen=True)
class Question:
    """One namespace of one document."""

    document: str
    namespace: Namespace
    text: str
    position: int
    """The document's, among those that the learner has read."""


@dataclass(frozen=True)
class Reach:
    """How far the examples of one namespace go."""

    examples: int
    examples_needed: int
    gaps: int
    share: float | None
    """Of the gaps, how many a sweep would fill. None while there are too few examples."""
    unseen: str | None
    """A sentence on the values that have no example."""


class Labelling:
    """The questions, the most telling first. Each answer is saved and learnt from at once."""

    def __init__(
        self, planner: Planner, listing: Listing, training: "Training", questions: list[Question]
    ) -> None:
        self.questions = questions
        self.decisions_path = planner.session.decisions.path
        self._planner = planner
        self._listing = listing
        self._training = training
        asked = {question.namespace for question in questions}
        self._models = {each: training.fit(each) for each in training.namespaces if each in asked}
        self._said: dict[Question, tuple[Decision | None, Example]] = {}
        """Each answer, and the document as the learner had it before."""

    @property
    def answers(self) -> int:
        """How many questions have an answer."""
        return len(self._said)

    @property
    def warnings(self) -> list[Finding]:
        """What could not be read, and the answers that a plan will not be able to write."""
        planner = self._planner
        answered = filter(None, map(self._listing.get, {each.document for each in self._said}))
        for document in answered:
            planner.change_for(document, planner.prior(document))
        return [*planner.unread_warnings(), *planner.warnings]

    def guess(self, question: Question) -> str:
        """The likeliest value. With no examples, it goes by the values' descriptions."""
        tags = self._training.documents[question.position].tags
        return self._models[question.namespace].guess(self._training.compare([question.text]), tags)

    def reach(self) -> dict[str, Reach]:
        """For each namespace, what a sweep could do with the examples so far."""
        documents, found = self._training.documents, {}
        for namespace, model in self._models.items():
            chosen = model.for_gaps.values()
            is_ready = is_enough(documents, namespace, self._training.precision)
            found[namespace.name] = Reach(
                examples=sum(bool(each.labels.get(namespace.name)) for each in documents),
                examples_needed=examples_needed(self._training.precision),
                gaps=len(chosen),
                share=sum(map(bool, chosen)) / max(1, len(chosen)) if is_ready else None,
                unseen=shortfall.values_without_examples(documents, namespace),
            )
        return found

    def answer(self, question: Question, values: Sequence[str]) -> None:
        """Give a document these values. None at all means that none fits."""
        namespace, registry = question.namespace, self._planner.session.registry
        tags = tags_given(registry, namespace, values)
        document = self._listing.get(question.document)
        decision = self._planner.session.decide(
            question.document,
            "label",
            add=tags,
            sets=() if values else (namespace.name,),
            hash=document.content_hash if document else None,
        )
        before = self._training.documents[question.position]
        self._said[question] = decision, before
        after = (document and as_example(self._planner, (), document)) or before
        gaps = tuple(name for name in before.gaps if name != namespace.name)
        self._learn(question, replace(after, gaps=gaps))

    def undo(self, question: Question) -> None:
        """Take back the latest answer, if it was to this question."""
        if question in self._said:
            decision, before = self._said.pop(question)
            ends = [decision.identity] if decision else []
            self._planner.session.decide(question.document, "label", ends=ends)
            self._learn(question, before)

    def _learn(self, question: Question, example: Example) -> None:
        self._training.documents[question.position] = example
        self._models[question.namespace] = self._training.fit(question.namespace)


@contextmanager
def label(
    deployment: Deployment,
    target: str | None = None,
    *,
    count: int | None = None,
    namespaces: Sequence[str] = (),
    selector: Selector,
    settings: ClassifierSettings,
    progress: Progress = SILENT,
) -> Iterator[Labelling]:
    """Read a target, and choose the documents to ask about: `count`, or all that are read."""
    from tagctl.classify.learner.training import Training

    registry = deployment.registry
    if not registry.classifiable:
        raise InputError("the registry has no namespace with `set_by: model` and listed values.")
    chosen = choose_namespaces(registry, namespaces)
    with open_session(deployment, deployment.target(target)) as session:
        planner = Planner(session)
        source, listing = TextSource(planner), Listing(planner.documents(allow_empty=False))
        selector.require_matches(registry, listing)
        check_globs(planner, listing, progress)
        drawn = sample(_examples(planner, listing, chosen, selector), _MOST_EXAMPLES)
        texts = load_texts(source, settings.max_document_chars, progress, [e.id for e in drawn])
        documents = [each for each, text in zip(drawn, texts, strict=True) if text]
        texts = list(filter(None, texts))
        training = Training(documents, texts, registry.classifiable, settings, deployment.root)
        asked = training.centres([at for at, each in enumerate(documents) if each.gaps])
        questions = [
            Question(documents[at].id, registry.namespaces[name], texts[at], at)
            for at in asked[:count]
            for name in documents[at].gaps
        ]
        yield Labelling(planner, listing, training, questions)


def _examples(
    planner: Planner, listing: Listing, chosen: Sequence[Namespace], selector: Selector
) -> Iterator[Example]:
    """What a classifier may read. Only a selected document's empty namespaces count as gaps."""
    registry = planner.session.registry
    for document in filter(TextSource(planner).may_classify, listing):
        if example := as_example(planner, chosen, document):
            prior = replace(planner.prior(document), verdicts={})
            asked = questions_for(registry, document, prior, chosen)
            gaps = [each.name for each in asked if each.name not in example.labels]
            if gaps and selector.ids:  # Of copies of one text, the one that was named is asked.
                example = replace(example, text_key=f"{example.text_key} {example.id}")
            yield replace(example, gaps=tuple(gaps) if selector.takes(registry, document) else ())
