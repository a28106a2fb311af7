"""`audit --idle`: errors become warnings on a document that may still be being written."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tagctl.findings import Finding
from tagctl.policy.document import Document

RECENT_NOTE = " (only a warning: the document was touched within the --idle time)"


def is_recent(document: Document, idle: timedelta | None) -> bool:
    """Whether a document was touched within the idle time. One with no time was not."""
    if not idle or document.updated is None:
        return False
    # A store's clock may run ahead, but a date years away must not excuse a document until then.
    return abs(datetime.now(UTC) - document.updated) < idle


def excused(finding: Finding) -> Finding:
    """An error as a warning that says why it is one."""
    if finding.severity != "error":
        return finding
    return replace(finding, severity="warning", message=finding.message + RECENT_NOTE)


def is_excused(finding: Finding) -> bool:
    """Whether a finding would be an error but for `--idle`."""
    return finding.severity == "warning" and finding.message.endswith(RECENT_NOTE)


def unexcused(finding: Finding) -> Finding:
    """A finding as it is without `--idle`. A baseline knows some findings by their message."""
    if not is_excused(finding):
        return finding
    return replace(finding, severity="error", message=finding.message.removesuffix(RECENT_NOTE))
