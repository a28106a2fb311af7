"""`tagctl plan`: restores, requests, repairs, rules and cached verdicts. No model is asked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tagctl.config import RecallFilter
from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.outputs import output_path
from tagctl.ops.session import Session, open_session
from tagctl.ops.show import PlanSummary, summarise, take_snapshot
from tagctl.policy.change import Change, Origin
from tagctl.policy.document import Document
from tagctl.policy.requests import Requests, carry_renames, parse_requests
from tagctl.registry.model import Registry
from tagctl.state.plans import Header, Plan, is_plan, save_plan


def plan(
    deployment: Deployment,
    target: str | None = None,
    *,
    rename: Iterable[tuple[str, str]] = (),
    remove: Iterable[str] = (),
    redo: bool = False,
    recall: Mapping[str, RecallFilter] | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
) -> PlanSummary:
    registry, path = deployment.registry, plan_path(deployment, out)
    requests = parse_requests(registry, rename, remove)
    with open_session(deployment, deployment.target(target), redo=redo) as session:
        documents = {document.id: document for document in session.documents(allow_empty)}
        dependants = session.reader.dependants() if requests.renames else []
        planned = [session.change_for(document, requests) for document in documents.values()]
        planned += [carry_renames(registry, dependant, requests) for dependant in dependants]
        changes = [change for change in planned if change]
        subjects = [*documents.values(), *dependants] if requests else []
        notes = [*_unmet(registry, requests, subjects, changes), *session.withheld.values()]
        filters = deployment.config.recall | dict(recall or {})
        return publish(session, documents, changes, path, filters, notes)


def plan_path(deployment: Deployment, out: Path | str | None) -> Path | None:
    return None if out is None else output_path(deployment, out, "plan", is_plan)


def publish(
    session: Session,
    documents: Mapping[str, Document],
    changes: Sequence[Change],
    path: Path | None,
    filters: Mapping[str, RecallFilter],
    notes: Sequence[Finding] = (),
    reverts: int | None = None,
) -> PlanSummary:
    saved = save(session, changes, path, reverts)
    snapshot = take_snapshot(session.reader, documents, bool(changes))
    summary = summarise(session.registry, saved, snapshot, filters)
    return replace(summary, warnings=[*summary.warnings, *notes])


def save(
    session: Session, changes: Sequence[Change], path: Path | None, reverts: int | None = None
) -> Plan:
    """Write the plan, by default into the target's state folder."""
    registry = session.registry
    modelled = {registry.read(t).namespace for c in changes for t in c.only(Origin.MODEL).add}
    models = {ns.name: model for ns, model in session.models.items() if ns in modelled}
    header = Header(
        target=str(session.target), registry=registry.digest, models=models, reverts=reverts
    )
    return save_plan(path or session.folder.plan_path, header, changes)


def _unmet(
    registry: Registry, requests: Requests, subjects: Sequence[Document], changes: Sequence[Change]
) -> Iterator[Finding]:
    """Requests that match nothing, and documents that will keep a tag that a request names."""
    by_key = {change.key: change for change in changes}
    unused = dict.fromkeys([*requests.renames, *requests.removals])
    for subject in subjects:
        after = (
            by_key[subject.key].applied_to(subject.tags) if subject.key in by_key else subject.tags
        )
        for tag in subject.tags:
            request = requests.naming(registry, tag)
            unused.pop(request or "", None)
            if request and tag in after and requests.new_name(registry, tag) != tag:
                message = (
                    f'"{tag}" stays: the document is skipped or unreachable, or the result would '
                    "break the registry"
                )
                yield Finding("request-unmet", "warning", message, subject.name or subject.id, tag)
    in_use = {tag for subject in subjects for tag in subject.tags} if unused else set()
    for request in unused:
        message = f'nothing carries "{request}".{did_you_mean(request, in_use)}'
        yield Finding("request-unmatched", "warning", message, tag=request)
