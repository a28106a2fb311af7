"""`tagctl verify`: are the tags that tagctl wrote still there? It reads one listing."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from tagctl.agents.erasers import likely_writer
from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Figures, Selection, Summed, for_each_target, of_bank
from tagctl.engine.finding_log import FindingLog
from tagctl.engine.idle import excused, is_in_use, require_times
from tagctl.engine.planning.planner import Planner
from tagctl.engine.session import open_session, require_some
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.change import Origin
from tagctl.policy.document import Document
from tagctl.policy.explain import unreadable
from tagctl.reconcile.losses import Losses, losses
from tagctl.reconcile.prior import Prior
from tagctl.state.folder import StateFolder
from tagctl.targets import BankTarget, Target
from tagctl.util.files import display_path

_COUNTS = ("documents", "checked", "erased", "recent", "to_classify", "deleted")


@dataclass
class VerifyResult(Summed):
    """How many of tagctl's writes still stand, with a finding for each that does not."""

    JSON_KEYS = "target checked erased recent deleted findings=finding_log targets failures"

    target: str
    documents: int = 0
    checked: int = 0
    """Documents that tagctl has written, and that are still there and not skipped."""
    erased: int = 0
    recent: int = 0
    """Erased too, but touched within `idle`, so only warned of."""
    to_classify: int = 0
    deleted: int = 0
    finding_log: FindingLog = field(default_factory=FindingLog)
    has_state: bool = False

    @cached_property
    def findings(self) -> list[Finding]:
        """Every finding, loaded into memory."""
        return list(self.finding_log)

    def merge(self, bank: str, part: "VerifyResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        figures = self.add_counts(part, _COUNTS)
        self.finding_log.extend(of_bank(bank, part.finding_log))
        self.has_state |= part.has_state
        if not (part.has_state and part.checked):
            message = "no write to it is on record here that could be checked"
            self.finding_log.extend([Finding("no-state", "warning", message, target=bank)])
        return figures


def verify(
    deployment: Deployment,
    target: str | None = None,
    *,
    allow_empty: bool = False,
    idle: timedelta | None = None,
) -> VerifyResult:
    """Check that the tags which tagctl wrote are still on their documents.

    Args:
        deployment: The folder with the registry and the state that did the writing.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        allow_empty: Accept a target with no documents, or with no write that can be checked.
        idle: Only warn of a document that another writer touched within this time.
    """
    resolved = deployment.target_or_glob(target)
    selection = Selection.of(deployment, resolved)
    whole = for_each_target(
        selection,
        lambda one: _verify(deployment, one, allow_empty or selection.is_glob, idle),
        VerifyResult(str(resolved)),
    )
    selection.require_documents(whole, allow_empty)
    if not (whole.failures or allow_empty):
        _require_a_check(deployment, whole)
    return whole


def _require_a_check(deployment: Deployment, result: VerifyResult) -> None:
    """Raise, with the cause, if no write was compared with the store."""
    if not result.has_state:
        raise InputError(
            f"{display_path(deployment.root / 'state')} has no write to {result.target}, "
            "so nothing was checked. Run verify with the state that did the writing, which git "
            "does not keep. If nothing has been written yet, pass --allow-empty."
        )
    if result.checked or result.finding_log.severities["error"]:
        return
    cause = f"tagctl has written to no document in {result.target} that is not skipped"
    if result.deleted:
        cause = f"the documents that tagctl wrote to are no longer in {result.target}"
    raise InputError(f"{cause}, so nothing was checked. If that is expected, pass --allow-empty.")


def _verify(
    deployment: Deployment, target: Target, allow_empty: bool, idle: timedelta | None
) -> VerifyResult:
    result = VerifyResult(str(target))
    has_database = StateFolder(deployment.state_path(target)).has_database()
    with open_session(deployment, target, lock=has_database) as session:
        require_times(session.reader, target, idle)
        # A plan or an earlier verify makes a database too, with no run in it.
        result.has_state = bool(session.state.journal.runs())
        journal, planner = session.state.journal, Planner(session)
        result.deleted = sum(id not in session.skips for id in journal.written_ids())
        listed = require_some(session.documents(), target, allow_empty)
        for document in listed:
            result.documents += 1
            is_written = journal.has_written(document.id)
            lines = session.decisions.of(document.key)
            is_decided = any(each.add or each.remove or each.sets for each in lines)
            if document.id in session.skips or not (is_written or is_decided):
                continue
            result.deleted -= is_written
            if document.readable:
                _check(planner, document, idle, result)
            else:
                result.finding_log.extend([unreadable(document)])
        result.finding_log.extend([*planner.warnings, *planner.unread_warnings()])
    return result


def _check(
    planner: Planner, document: Document, idle: timedelta | None, result: VerifyResult
) -> None:
    """Count one document, and add its findings."""
    prior = planner.prior(document)
    lost = _losses(planner, document, prior)
    errors = _errors(document, lost, prior)
    result.checked += 1
    if errors and is_in_use(planner.session, idle, document):
        result.recent += 1
        errors = [excused(each) for each in errors]
    elif errors:
        result.erased += 1
        result.to_classify += bool(lost.outdated)
    result.finding_log.extend(errors)
    for tag in lost.replaced:
        if not prior.decided.missing_from(document.tags):
            message = f"someone has replaced or deleted {tag}, and that stays"
            result.finding_log.extend(
                [Finding("replaced-tag", "warning", message, document.id, tag)]
            )
    if errors and prior.history.erasures:
        suspect = likely_writer(
            document, is_in_a_bank=isinstance(planner.session.target, BankTarget)
        )
        times = prior.history.erasures + 1
        message = f"erased {times} times, probably by {suspect.writer}. {suspect.remedy}"
        result.finding_log.extend([Finding("erased-repeatedly", "warning", message, document.id)])


def _losses(planner: Planner, document: Document, prior: Prior) -> Losses:
    """Its text is read only if a tag is gone that its author may have taken out."""
    lost = losses(planner.session.registry, document, prior)
    sources = map(prior.history.sources.get, (*lost.missing, *lost.outdated))
    if any(
        s and s.origin == Origin.RULE and s.content_hash != document.content_hash for s in sources
    ):
        return losses(planner.session.registry, planner.with_text_read(document), prior)
    return lost


def _errors(document: Document, lost: Losses, prior: Prior) -> list[Finding]:
    theirs = [
        tag for tag in prior.decided.missing_from(document.tags) if tag not in prior.unwritten
    ]
    ruled_out = [] if prior.unwritten else filter(prior.decided.forbids, document.tags)
    errors = [
        *(("erased-tag", tag, f"{tag} is gone, though a person gave it") for tag in theirs),
        *(("erased-tag", tag, f"{tag} is gone") for tag in lost.missing),
        *(("erased-tag", tag, f"{tag} is gone, and the text has changed") for tag in lost.outdated),
    ]
    for tag in dict.fromkeys([*lost.returned, *ruled_out]):
        errors.append(("returned-tag", tag, f'"{tag}" was removed, and is back'))
    return [Finding(code, "error", message, document.id, tag) for code, tag, message in errors]
