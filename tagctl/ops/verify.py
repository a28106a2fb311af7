"""`tagctl verify`: are the tags that tagctl wrote still there? It reads one listing."""

from dataclasses import dataclass, field

from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import open_session
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.policy.history import Losses, losses
from tagctl.policy.writers import likely_writer


@dataclass
class Verified:
    target: str
    checked: int = 0
    """Documents that tagctl has written, and that are still there and not skipped."""
    erased: int = 0
    to_classify: int = 0
    deleted: int = 0
    findings: list[Finding] = field(default_factory=list)


def verify(
    deployment: Deployment, target: str | None = None, *, allow_empty: bool = False
) -> Verified:
    with open_session(deployment, deployment.target(target)) as session:
        result = Verified(str(session.target))
        unseen = session.state.journal.written_documents() - session.skips.keys()
        for document in session.documents(allow_empty):
            if document.id not in unseen:
                continue
            unseen.remove(document.id)
            if not document.readable:
                result.findings += obstacles(document)
                continue
            known = session.known(document)
            lost = losses(session.registry, document, known.history, known.verdicts)
            result.checked += 1
            result.erased += lost.erased
            result.to_classify += bool(lost.outdated)
            result.findings += _findings(document, lost, known.history.erasures + 1)
    result.deleted = len(unseen)
    result.findings.sort(key=lambda finding: finding.document or "")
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
