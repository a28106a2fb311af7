"""`tagctl verify`: are the tags that tagctl wrote still there? It reads one listing."""

from dataclasses import dataclass, field
from functools import cached_property

from tagctl.agents.erasers import likely_writer
from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, Selection, Summed, for_each_target, of_bank
from tagctl.engine.finding_log import FindingLog
from tagctl.engine.planner import Planner
from tagctl.engine.session import open_session, require_some
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.policy.prior import Losses, losses
from tagctl.state.folder import StateFolder
from tagctl.targets import Target
from tagctl.util.files import display_path

_COUNTS = ("documents", "checked", "erased", "to_classify", "deleted")


@dataclass
class VerifyResult(Summed):
    """How many of tagctl's writes still stand, with a finding for each that does not."""

    target: str
    documents: int = 0
    checked: int = 0
    """Documents that tagctl has written, and that are still there and not skipped."""
    erased: int = 0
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
        if not part.has_state:
            message = "there is no state for it here, so nothing in it was checked"
            self.finding_log.extend([Finding("no-state", "warning", message, target=bank)])
        return figures


def verify(
    deployment: Deployment, target: str | None = None, *, allow_empty: bool = False
) -> VerifyResult:
    """Check that the tags which tagctl wrote are still on their documents.

    Args:
        deployment: The folder with the registry and the state that did the writing.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        allow_empty: Accept a target with no documents, or with no run on record.
    """
    resolved = deployment.target_or_glob(target)
    selection = Selection.of(deployment, resolved)
    whole = for_each_target(
        selection,
        lambda one: _verify(deployment, one, allow_empty or selection.is_glob),
        VerifyResult(str(resolved)),
    )
    selection.require_documents(whole, allow_empty)
    if not (whole.has_state or whole.failures or allow_empty):
        raise InputError(
            f"{display_path(deployment.root / 'state')} has no sweep or apply of {resolved}, so "
            "nothing was checked. Run verify with the state that did the writing, which git does "
            "not keep. If nothing has been written yet, pass --allow-empty."
        )
    return whole


def _verify(deployment: Deployment, target: Target, allow_empty: bool) -> VerifyResult:
    result = VerifyResult(str(target))
    has_database = StateFolder(deployment.state_path(target)).has_database()
    with open_session(deployment, target, lock=has_database) as session:
        # A plan or an earlier verify makes a database too, with no run in it.
        result.has_state = bool(session.state.journal.runs())
        journal, planner = session.state.journal, Planner(session)
        result.deleted = journal.written_documents() - sum(map(journal.has_written, session.skips))
        for document in require_some(session.reader.documents(), target, allow_empty):
            result.documents += 1
            if document.id in session.skips or not journal.has_written(document.id):
                continue
            result.deleted -= 1
            if not document.readable:
                result.finding_log.extend(obstacles(document))
                continue
            prior = planner.prior(document)
            lost = losses(session.registry, document, prior.history, prior.verdicts)
            result.checked += 1
            result.erased += lost.erased
            result.to_classify += bool(lost.outdated)
            result.finding_log.extend(_findings(document, lost, prior.history.erasures + 1))
    return result


def _findings(document: Document, lost: Losses, times: int) -> list[Finding]:
    errors = [
        *(("erased-tag", tag, f"{tag} is gone") for tag in lost.missing),
        *(("erased-tag", tag, f"{tag} is gone, and the text has changed") for tag in lost.outdated),
        *(("returned-tag", tag, f'"{tag}" was removed, and is back') for tag in lost.returned),
    ]
    findings = [Finding(code, "error", message, document.id, tag) for code, tag, message in errors]
    for tag in lost.replaced:
        message = f"someone put another value in place of {tag}, and it stays"
        findings.append(Finding("replaced-tag", "warning", message, document.id, tag))
    if lost.erased and times > 1:
        suspect = likely_writer(document)
        message = f"erased {times} times, probably by {suspect.writer}. {suspect.remedy}"
        findings.append(Finding("erased-repeatedly", "warning", message, document.id))
    return findings
