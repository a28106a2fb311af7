"""`sweep --local-first`: the learner settles what it is sure of before a chat model is asked."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.ops.agenda import Job, asked_in, draw_up, open_classifier
from tagctl.ops.asking import Asker
from tagctl.ops.progress import Progress
from tagctl.ops.session import Session
from tagctl.policy.document import Document
from tagctl.policy.verdict import pair
from tagctl.registry.model import Namespace


def settle_locally(
    session: Session,
    documents: Mapping[str, Document],
    chosen: list[Namespace],
    settings: ClassifierSettings,
    root: Path,
    progress: Progress,
) -> tuple[str, int]:
    """The name under which both classifiers' verdicts count, and the calls that this saves."""
    candidates = chosen or session.registry.classifiable

    def batches(model: str, askable: list[Namespace]) -> list[list[Job]]:
        view = replace(session, models=dict.fromkeys(askable, model))
        return draw_up(view, documents.values(), chosen, askable).batches(settings.batch_size, None)

    local = settings.model_copy(update={"model": BUILTIN_MODEL})
    learner = open_classifier(session, documents, chosen, local, root, progress)
    if work := batches(learner.name, list(filter(learner.can_answer, candidates))):
        learner.prepare(asked_in(session.registry, work))
        Asker(session, learner, local).run(work, lambda: None, lambda _: None)
    both = pair(learner.name, settings.model)
    return both, len(batches(settings.model, candidates)) - len(batches(both, candidates))
