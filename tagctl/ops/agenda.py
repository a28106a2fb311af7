"""Which documents a sweep asks about, and which classifier it asks."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tagctl.classify.examples import Example, example_from
from tagctl.classify.excerpt import excerpt
from tagctl.classify.interface import Classifier
from tagctl.classify.learner import Learner
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding
from tagctl.ops.progress import Progress
from tagctl.ops.session import Session
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.policy.plan import questions_for
from tagctl.registry.model import Namespace, Registry

# Hindsight's reads gain little beyond this.
READ_THREADS = 4


@dataclass
class Job:
    """One text to classify, and every document that has it."""

    documents: list[Document] = field(default_factory=list)
    namespaces: set[Namespace] = field(default_factory=set)


@dataclass
class Agenda:
    pending: list[tuple[Document, list[Namespace]]]
    """Documents that have failed least come first, so a few bad ones cannot stall every run."""
    wanted: list[Namespace]
    """The namespaces with gaps, whether or not the classifier can answer them."""
    obstacles: list[Finding]

    def batches(self, size: int, limit: int | None) -> list[list[Job]]:
        jobs: dict[str, Job] = {}
        for document, namespaces in self.pending[:limit]:
            job = jobs.setdefault(document.content_hash, Job())
            job.documents.append(document)
            job.namespaces.update(namespaces)
        ordered = list(jobs.values())
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def asked_in(registry: Registry, batches: Iterable[Iterable[Job]]) -> list[Namespace]:
    asked = {namespace for batch in batches for job in batch for namespace in job.namespaces}
    return [namespace for namespace in registry.classifiable if namespace in asked]


def choose_namespaces(registry: Registry, names: Iterable[str]) -> list[Namespace]:
    classifiable = [namespace.name for namespace in registry.classifiable]
    chosen = []
    for name in names:
        namespace = registry.find_namespace(name)
        if namespace is None:
            hint = did_you_mean(name, classifiable)
            raise InputError(f'--namespace: the registry has no namespace "{name}".{hint}')
        if not namespace.offered:
            raise InputError(
                f"--namespace: a model may not set {namespace.name}. "
                f"It may set {', '.join(classifiable) or 'nothing in this registry'}."
            )
        chosen.append(namespace)
    return list(dict.fromkeys(chosen))


def draw_up(
    session: Session,
    documents: Iterable[Document],
    chosen: Sequence[Namespace],
    askable: Sequence[Namespace],
) -> Agenda:
    pending, blocked = [], []
    wanted: set[Namespace] = set()
    for document in (each for each in documents if session.may_classify(each)):
        questions = questions_for(session.registry, document, session.known(document), chosen)
        if questions and (found := list(obstacles(document))):
            blocked += found
            continue
        wanted.update(questions)
        if answerable := [namespace for namespace in questions if namespace in askable]:
            pending.append((document, answerable))
    attempts = {failure.document: failure.attempts for failure in session.state.failures.all()}
    pending.sort(key=lambda pair: (attempts.get(pair[0].id, 0), pair[0].id))
    return Agenda(pending, [ns for ns in session.registry.classifiable if ns in wanted], blocked)


def open_classifier(
    session: Session,
    documents: Mapping[str, Document],
    chosen: Sequence[Namespace],
    settings: ClassifierSettings,
    root: Path,
    progress: Progress,
) -> Classifier:
    if settings.model != BUILTIN_MODEL:
        from tagctl.classify.llm import LlmClassifier

        return LlmClassifier(settings)

    def example(document: Document) -> Example | None:
        registry = session.registry
        abstained = session.state.verdicts.abstentions(document.content_hash, registry.classifiable)
        return example_from(registry, document, session.known(document), chosen, abstained)

    examples = map(example, filter(session.may_classify, documents.values()))
    load_texts = partial(load_excerpts, session, settings.max_document_chars, progress)
    return Learner(filter(None, examples), load_texts, settings, root)


def load_excerpts(
    session: Session, limit: int, progress: Progress, ids: Sequence[str]
) -> list[str | None]:
    progress.start("Reading examples", len(ids))
    texts = []
    pool = ThreadPoolExecutor(READ_THREADS)
    try:
        for content in pool.map(session.reader.content, ids):
            texts.append(excerpt(content.text, limit) if content and content.text else None)
            progress.advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    progress.start("Learning")
    return texts
