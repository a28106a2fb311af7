"""`tagctl sweep`: classify what is missing, then plan it or write it batch by batch."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from tagctl.config import BUILTIN_MODEL, ClassifierSettings, Limits, RecallFilter
from tagctl.gate import request_permit
from tagctl.ops.agenda import choose_namespaces, open_classifier
from tagctl.ops.deployment import Deployment
from tagctl.ops.local_first import settle_locally
from tagctl.ops.plan import plan_path, publish, save
from tagctl.ops.progress import SILENT, Progress
from tagctl.ops.session import open_session
from tagctl.ops.show import impact_of, summarise, take_snapshot
from tagctl.ops.sweeping import Sweeper, Swept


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
        arguments = (session, listing, chosen, settings, deployment.root, progress)
        with closing(open_classifier(*arguments)) as classifier:
            is_paired = settings.local_first and settings.model != BUILTIN_MODEL
            name, saved = settle_locally(*arguments) if is_paired else (classifier.name, None)
            sweeper = Sweeper(session, listing, classifier, name, settings, chosen, limit, progress)
            result = sweeper.result
            result.calls_saved = saved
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
