"""`--idle`: a document that is still being written is not repaired, and its errors are excused."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tagctl.engine.session import Session
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.stores.interface import Reader
from tagctl.targets import Target

IN_USE = "another writer touched it within the --idle time"


def require_times(reader: Reader, target: Target, idle: timedelta | None) -> None:
    """Raise if `--idle` is given for a store that cannot say what is in use."""
    if idle and not reader.keeps_times:
        raise InputError(f"--idle: {target} does not record when documents change.")


def is_recent(document: Document, idle: timedelta | None) -> bool:
    """Whether anyone touched a document within the idle time. One with no time was not."""
    if not idle or document.updated is None:
        return False
    # A store's clock may run ahead, but a date years away must not excuse a document until then.
    return abs(datetime.now(UTC) - document.updated) < idle


def is_in_use(session: Session, idle: timedelta | None, document: Document) -> bool:
    """Whether a writer other than tagctl touched a document within the idle time."""
    if not is_recent(document, idle):
        return False
    entries = session.state.journal.of_subject(document.key)
    return document.updated not in [entry.store_time for entry in entries]


def excused(finding: Finding) -> Finding:
    """An error as a warning, since its document is in use."""
    return (
        replace(finding, severity="warning", in_use=True)
        if finding.severity == "error"
        else finding
    )
