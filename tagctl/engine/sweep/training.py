"""The built-in learner on a target's own tags, alone or ahead of a chat model."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from tagctl.classify.learner.classifier import Learner
from tagctl.classify.learner.examples import Example, example_from
from tagctl.config import ClassifierSettings
from tagctl.engine.commons import READ_THREADS, Commons
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.engine.sweep.dispatcher import Asker
from tagctl.engine.sweep.work_queue import Agenda, Workload
from tagctl.policy.document import Document
from tagctl.policy.verdict import pair
from tagctl.registry.model import Namespace


def open_learner(
    session: Session,
    documents: Iterable[Document],
    chosen: Sequence[Namespace],
    settings: ClassifierSettings,
    root: Path,
    progress: Progress,
) -> Learner:
    def example(document: Document) -> Example | None:
        registry = session.registry
        abstained = session.state.verdicts.abstentions(document, registry.classifiable)
        return example_from(registry, document, session.prior(document), chosen, abstained)

    examples = map(example, filter(session.may_classify, documents))
    load_texts = partial(load_excerpts, session, settings.max_document_chars, progress)
    return Learner(filter(None, examples), load_texts, settings, root)


def settle_locally(
    session: Session,
    documents: Iterable[Document],
    chosen: Sequence[Namespace],
    settings: ClassifierSettings,
    learner: Learner,
) -> tuple[str, int]:
    """`--local-first`: the name under which both classifiers' verdicts count, and calls saved."""
    candidates = chosen or session.registry.classifiable

    def workload(model: str, askable: Sequence[Namespace]) -> Workload:
        view = replace(session, models=dict.fromkeys(askable, model))
        return Agenda(view, chosen, askable).draw_up(documents).workload()

    def calls(model: str) -> int:
        return math.ceil(len(workload(model, candidates).jobs) / settings.batch_size)

    work = workload(learner.name, list(filter(learner.can_answer, candidates)))
    if work.jobs:
        learner.prepare(work.namespaces)
        # The chat model's slots and faults are not the learner's.
        own = replace(session, commons=Commons())
        Asker(own, learner, settings).run(work.batches(settings.batch_size), lambda _: None)
    both = pair(learner.name, settings.model)
    return both, calls(settings.model) - calls(both)


def load_excerpts(
    session: Session, limit: int, progress: Progress, ids: Sequence[str]
) -> list[str]:
    progress.start("Reading examples", len(ids))
    texts = []
    pool = ThreadPoolExecutor(READ_THREADS)
    try:
        for text in pool.map(partial(session.text_of, limit=limit), ids):
            texts.append(text)
            progress.advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    progress.start("Learning")
    return texts
