"""`tagctl sweep`: classify what is missing, then plan it or write it batch by batch."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tagctl.config import BUILTIN_MODEL, ClassifierSettings, Limits, RecallFilter
from tagctl.gate import request_permit
from tagctl.ops.agenda import asked_in, choose_namespaces, draw_up, open_classifier
from tagctl.ops.asking import Asker
from tagctl.ops.deployment import Deployment
from tagctl.ops.plan import plan_path, publish, save
from tagctl.ops.progress import SILENT, Progress
from tagctl.ops.session import Session, open_session
from tagctl.ops.show import impact_of, summarise, take_snapshot
from tagctl.ops.sweeping import Sweeper, Swept
from tagctl.policy.document import Document
from tagctl.policy.verdict import pair
from tagctl.registry.model import Namespace


def sweep(
    deployment: Deployment,
    target: str | None = None,
    *,
    settings: ClassifierSettings | None = None,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    apply: bool = False,
    limits: Limits | None = None,
    redo: bool = False,
    recall: Mapping[str, RecallFilter] | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
    progress: Progress = SILENT,
) -> Swept:
    resolved = deployment.target(target)
    permit = request_permit(deployment.root, resolved, None) if apply else None
    settings = settings or deployment.config.classifier.overridden({})
    chosen = choose_namespaces(deployment.registry, namespaces)
    filters = deployment.config.recall | dict(recall or {})
    path = plan_path(deployment, out)
    with open_session(deployment, resolved, redo=redo) as session:
        listing = {document.id: document for document in session.documents(allow_empty)}
        with closing(
            open_classifier(session, listing, chosen, settings, deployment.root, progress)
        ) as classifier:
            name, calls = classifier.name, None
            if settings.local_first and settings.model != BUILTIN_MODEL:
                calls = _calls_needed(session, listing, chosen, name, settings)
                name = pair(
                    _settle_locally(session, listing, chosen, settings, deployment.root, progress),
                    name,
                )
            sweeper = Sweeper(session, listing, classifier, name, settings, chosen, limit, progress)
            result = sweeper.result
            if calls is not None:
                result.calls_saved = calls - _calls_needed(session, listing, chosen, name, settings)
            if permit is None:
                changes = sweeper.dry_run()
                result.plan = publish(session, listing, changes, path, filters)
                return result
            # What the writes cost can only be counted from what was there before them.
            before = take_snapshot(session.reader, dict(listing), sweeper.has_work())
            changes = sweeper.one_pass(permit, limits or deployment.config.limits)
        if path:
            result.plan = summarise(session.registry, save(session, changes, path), before, filters)
        else:
            result.impact, warnings = impact_of(before, changes, filters)
            result.warnings += warnings
    return result


def _settle_locally(
    session: Session,
    documents: Mapping[str, Document],
    chosen: list[Namespace],
    settings: ClassifierSettings,
    root: Path,
    progress: Progress,
) -> str:
    """Cache the learner's verdicts, ahead of the chat model's. Returns the learner's name."""
    settings = settings.model_copy(update={"model": BUILTIN_MODEL})
    learner = open_classifier(session, documents, chosen, settings, root, progress)
    askable = list(filter(learner.can_answer, chosen or session.registry.classifiable))
    local = replace(session, models=dict.fromkeys(askable, learner.name))
    if batches := draw_up(local, documents.values(), chosen, askable).batches(
        settings.batch_size, None
    ):
        learner.prepare(asked_in(session.registry, batches))
        Asker(local, learner, settings).run(batches, lambda: None, lambda _: None)
    return learner.name


def _calls_needed(
    session: Session,
    documents: Mapping[str, Document],
    chosen: list[Namespace],
    model: str,
    settings: ClassifierSettings,
) -> int:
    askable = chosen or session.registry.classifiable
    trial = replace(session, models=dict.fromkeys(askable, model))
    return len(
        draw_up(trial, documents.values(), chosen, askable).batches(settings.batch_size, None)
    )
