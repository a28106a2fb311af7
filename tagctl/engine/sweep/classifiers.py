"""Make the classifier that the settings name: a chat model, or a learner of the target's tags."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from tagctl.classify.interface import Classifier
from tagctl.classify.learner.classifier import Learner
from tagctl.classify.learner.examples import Example, example_from
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.engine.fanout import READ_THREADS
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.progress import Progress
from tagctl.engine.sweep.dispatcher import Dispatcher, ModelShare
from tagctl.engine.sweep.focus import Focus
from tagctl.engine.sweep.work_queue import Workload, WorkQueue
from tagctl.policy.document import Document
from tagctl.policy.verdict import pair
from tagctl.registry.model import Namespace


@contextmanager
def open_chat_model(settings: ClassifierSettings) -> Iterator[Classifier | None]:
    """Connect to the settings' chat model. None if they name the built-in learner."""
    if settings.model == BUILTIN_MODEL:
        yield None
        return
    from tagctl.classify.llm.classifier import LlmClassifier  # Only a chat model needs httpx.

    with closing(LlmClassifier(settings)) as model:
        yield model


def make_learner(
    planner: Planner,
    documents: Iterable[Document],
    focus: Focus,
    settings: ClassifierSettings,
    root: Path,
    progress: Progress,
) -> Learner:
    """A learner whose examples are those of the documents that a classifier may read."""
    texts, describe = TextSource(planner), partial(as_example, planner, focus.chosen)

    def tags_of(document: Document) -> tuple[str, ...]:
        example = describe(document)
        return example.tags if example else ()

    examples = filter(None, map(describe, filter(texts.may_classify, documents)))
    load = partial(load_texts, texts, settings.max_document_chars, progress)
    return Learner(examples, load, settings, root, focus.recheck, tags_of)


def as_example(planner: Planner, chosen: Sequence[Namespace], document: Document) -> Example | None:
    """A document as the learner sees it, in a sweep of the `chosen` namespaces."""
    registry = planner.session.registry
    abstained = planner.session.state.verdicts.abstentions(document, registry.classifiable)
    return example_from(registry, document, planner.prior(document), chosen, abstained)


def ask_learner_first(
    planner: Planner,
    documents: Iterable[Document],
    focus: Focus,
    settings: ClassifierSettings,
    learner: Learner,
) -> tuple[str, int]:
    """`--local-first`: cache the learner's verdicts before the chat model is asked.

    Returns the name under which both classifiers' verdicts count, and the calls that are saved.
    """
    candidates = focus.chosen or planner.session.registry.classifiable
    texts = TextSource(planner)

    def workload(model: str, askable: Sequence[Namespace]) -> Workload:
        view = planner.with_models(dict.fromkeys(askable, model))
        return WorkQueue(view, TextSource(view), focus, askable).fill(documents).workload()

    def calls(model: str) -> int:
        return math.ceil(len(workload(model, candidates).jobs) / settings.batch_size)

    state = planner.session.state
    with Dispatcher(learner, settings, ModelShare(1), texts.excerpt, state) as dispatcher:
        dispatcher.start(workload(learner.name, list(filter(learner.can_answer, candidates))))
        for _ in dispatcher.outcomes():
            pass  # The cache has the verdicts, and the sweep will find them there.
    if dispatcher.stopped:
        raise dispatcher.stopped
    both = pair(learner.name, settings.model)
    return both, calls(settings.model) - calls(both)


def load_texts(
    source: TextSource, max_chars: int, progress: Progress, ids: Sequence[str]
) -> list[str]:
    """Read the excerpts of a learner's examples, several at a time. One with none is empty."""
    progress.start("Reading examples", len(ids))
    texts = []
    pool = ThreadPoolExecutor(READ_THREADS)
    try:
        for text in pool.map(partial(source.text_of, max_chars=max_chars), ids):
            texts.append(text)
            progress.advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    progress.start("Learning")
    return texts
