"""`tagctl tag`: a person's edit of some documents' tags, which is recorded as a decision."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tagctl.bank.labels import is_in
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import Selection
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import plan_path, propose
from tagctl.engine.planning.summary import PlanResult, save_and_summarise
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Listing, Session, no_such_document, open_session
from tagctl.engine.write.decisions import Source
from tagctl.engine.write.result import ApplyResult
from tagctl.engine.write.run import WriteLimits, open_write_run
from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding
from tagctl.gate import request_permit
from tagctl.policy.change import Change, loses_a_tag, namespace_name
from tagctl.policy.document import IGNORED_TAG, Document
from tagctl.policy.explain import left_in_text, obstacles
from tagctl.policy.selector import spellings_on
from tagctl.policy.typed_tags import from_vault_spelling
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import latest_date
from tagctl.reconcile.edit import PersonsEdit, change_for_edit, parse_edit
from tagctl.state.plans import Changes, Header
from tagctl.stores.interface import HasFacts
from tagctl.targets import PathTarget


def tag(
    deployment: Deployment,
    target: str | None,
    ids: Sequence[str],
    *,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    set_to: Sequence[str] = (),
    release: Sequence[str] = (),
    reason: str | None = None,
    out: Path | str | None = None,
    apply: bool = False,
    progress: Progress = SILENT,
) -> PlanResult | ApplyResult:
    """Plan a person's edit of some documents, or with `apply` write it.

    Args:
        deployment: The folder with the registry, the decisions and the state.
        target: A store, or a name in tagctl.toml. With None, `default_target`.
        ids: The documents.
        add: Tags to give them.
        remove: Tags to take off, and keep off.
        set_to: Tags that replace all other values of their namespaces.
        release: Namespaces to hand back to rules and classifiers.
        reason: Why, for whoever reads the decisions file.
        out: Where to save the plan. By default, the state folder, unless `apply` is set.
        apply: Write now. The gate must be open.
        progress: Told how the writing is getting on.
    """
    registry, resolved = deployment.registry, deployment.target(target)
    if isinstance(resolved, PathTarget) and resolved.kind == "markdown":
        add, remove, set_to = (
            [from_vault_spelling(registry, typed) for typed in given]
            for given in (add, remove, set_to)
        )
    edit = parse_edit(registry, add, remove, set_to, release, reason)
    if not ids:
        raise InputError("name at least one document.")
    path = plan_path(deployment, out)
    permit = request_permit(deployment.root, resolved, None) if apply else None
    with open_session(deployment, resolved) as session:
        planner = Planner(session)
        documents = list(session.privacy.watch(_read(session, ids)))
        _require_removable(session, documents, edit)
        changes = Changes()
        for each in documents:
            after = latest_date(session.decisions.of(each.key))
            changes.add(change_for_edit(registry, each, edit, after))
        warnings = [w for change in changes for w in _warnings(session, change)]
        warnings += [w for each in documents for w in _left_in_text(session, each, edit)]
        warnings += [w for each in documents for w in _unseen(each, changes)]
        if path or permit is None:
            listing = Listing(session.documents())
            proposal = propose(planner, listing, changes, RecallSettings(deployment))
            proposal.warnings += warnings
            planned = save_and_summarise(deployment, resolved, proposal, path)
            if permit is None:
                return planned
        # Whoever names a document wants it written now, in use or not.
        limits = deployment.config.limits.model_copy(update={"idle": None})
        bounds = WriteLimits(Selection(resolved), limits)
        removals = sum(loses_a_tag(registry, change) for change in changes)
        bounds.reserve_removals(
            removals, remedy=f"set max_removals = {removals} under [limits] in tagctl.toml"
        )
        with open_write_run(
            session, permit, bounds, command="tag", source=Source({}), progress=progress
        ) as writes:
            progress.start("Writing", len(changes))
            writes.write(changes, progress.advance)
    header = Header(target=str(resolved), registry=registry.digest)
    return ApplyResult(
        str(resolved), path, header, len(changes), writes.receipt, writes.stopped, warnings=warnings
    )


def _read(session: Session, ids: Sequence[str]) -> Iterator[Document]:
    """The named documents. Raises for one that is not there, or that may not be written."""
    found = session.reader.read(set(ids))
    for id in dict.fromkeys(ids):
        if id not in found:
            raise no_such_document(session.reader, session.target, id)
        if id in session.skips:
            raise InputError(f'"{id}" is on the skip list. Take it off with `tagctl skip remove`.')
        if not (found[id].reachable and found[id].readable):
            raise InputError(f"{id}: {next(obstacles(found[id])).message}.")
        yield found[id]


def _require_removable(session: Session, documents: list[Document], edit: PersonsEdit) -> None:
    """A tag that neither the registry nor any of the documents knows is a slip."""
    in_use = {tag for document in documents for tag in spellings_on(session.registry, document)}
    for document in documents:
        in_use |= session.privacy.remembered(document.id)
    for typed in edit.remove:
        if typed not in in_use and not session.registry.read(typed).is_current:
            hint = did_you_mean(typed, in_use) or did_you_mean(
                typed, session.registry.listed_tags()
            )
            raise InputError(f'--remove: "{typed}" is neither there nor in the registry.{hint}')


def _left_in_text(session: Session, document: Document, edit: PersonsEdit) -> Iterator[Finding]:
    """A warning for each tag that the edit takes off and that a note's text still has."""
    registry = session.registry
    unwanted = {registry.read(document.program.tag_for(tag)).canonical for tag in edit.remove}
    for tag in document.body_tags:
        meaning = registry.read(tag).canonical
        is_replaced = namespace_name(registry, tag) in edit.sets and meaning not in edit.add
        if meaning in unwanted or is_replaced:
            yield left_in_text(document, tag)


def _unseen(document: Document, changes: Changes) -> Iterator[Finding]:
    """The warnings of a note that needs no write, though its program ignores some of its tags."""
    change = changes.to(document.key)
    if change and change.is_done(document):
        for notice in (each for each in document.notices if each.code == IGNORED_TAG):
            yield Finding(notice.code, "warning", notice.message, document.id)


def _warnings(session: Session, change: Change) -> Iterator[Finding]:
    registry, reader, before = session.registry, session.reader, change.was or ()
    filled = {namespace_name(registry, each) for each in change.applied_to(before)}
    for removed in change.remove:
        reading = registry.read(removed)
        if removed not in before:
            message = f"it does not have {removed} now, and no rule or classifier will give it"
            if isinstance(reader, HasFacts) and is_in(reader.labelled(), removed):
                message += ". Any of its facts that have that label keep it: no write takes one off"
            yield Finding("not-there", "warning", message, change.id, removed)
        namespace = reading.namespace if reading.is_current else None
        if namespace and namespace.spec.required and namespace.name not in filled:
            message = (
                f"{namespace.name} is required, and no classifier will fill it now. Give a value "
                f"with --set, or hand it back with --release {namespace.name}"
            )
            yield Finding("left-empty", "warning", message, change.id, namespace=namespace.name)
    decided = Decided(registry, session.decisions.of(change.key))
    tags = (*decided.has, *decided.lacks, *decided.withheld)
    named = decided.exact | {namespace_name(registry, each) for each in tags}
    for name in (name for name in change.releases if name not in named):
        message = f"no person has decided its {name}, so there is nothing to release"
        yield Finding("nothing-to-release", "warning", message, change.id, namespace=name)
