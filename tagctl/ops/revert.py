"""`tagctl revert`: a plan that undoes one run. Applying it goes through the gate like any other."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tagctl.config import RecallFilter
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.plan import plan_path, publish
from tagctl.ops.session import Session, open_session
from tagctl.ops.show import PlanSummary
from tagctl.policy.change import Origin, change_to
from tagctl.policy.document import Key
from tagctl.policy.revert import NetWrite, inverse, net_write
from tagctl.state.journal import WROTE, Entry, Intent, Journal, WriteState


def revert(
    deployment: Deployment,
    target: str | None = None,
    *,
    run: int | None = None,
    out: Path | str | None = None,
    recall: Mapping[str, RecallFilter] | None = None,
) -> PlanSummary:
    """By default the last run that wrote."""
    path = plan_path(deployment, out)
    with open_session(deployment, deployment.target(target)) as session:
        run = _choose_run(session, run)
        done = net_writes(session.state.journal, run)
        documents = {document.id: document for document in session.reader.documents()}
        live = {document.key: document for document in documents.values()}
        live |= session.reader.subjects([key for key in done if key[0] != "document"])
        changes, notes = [], []
        for key, net in done.items():
            subject = live.get(key)
            if key[0] == "document" and key[1] in session.skips:
                message = "it is on the skip list, so it is not reverted"
                notes.append(Finding("not-reverted", "warning", message, key[1]))
                continue
            if subject and not subject.readable:
                message = "it cannot be read, so it is not reverted. Mend it, and revert again"
                notes.append(Finding("not-reverted", "warning", message, key[1]))
                continue
            change = inverse(session.registry, net, subject) if subject else None
            changes += [change] if change else []
            if subject is None or net.removed - {*subject.tags, *(change.add if change else ())}:
                message = "it has changed or gone since the run, and that is kept"
                notes.append(Finding("not-reverted", "warning", message, key[1]))
        filters = deployment.config.recall | dict(recall or {})
        return publish(session, documents, changes, path, filters, notes, reverts=run)


def net_writes(journal: Journal, run: int) -> dict[Key, NetWrite]:
    by_subject: dict[Key, list[Entry]] = {}
    for entry in journal.of_run(run):
        if entry.state in WROTE:
            by_subject.setdefault(entry.change.key, []).append(entry)
    return {
        key: net_write([entry.change for entry in entries], entries[0].intent.scopes_before)
        for key, entries in by_subject.items()
    }


def note_what_needs_no_undoing(session: Session, reverted: int, run: int) -> None:
    """A write that a retain has erased has no line in a revert, yet must not be restored later."""
    done, intents = net_writes(session.state.journal, reverted), []
    for live in session.reader.documents():
        net = done.get(live.key)
        if net is None or not live.readable:
            continue
        absent, back = net.added - set(live.tags), net.removed & set(live.tags)
        as_written = replace(live, tags=(*(tag for tag in live.tags if tag not in back), *absent))
        why = dict.fromkeys(absent | back, Origin.REVERT)
        if change := change_to(as_written, live.tags, why, {}):
            intents.append(Intent(change))
    session.state.journal.enter(run, intents, WriteState.NOTED)


def _choose_run(session: Session, wanted: int | None) -> int:
    wrote = [run.id for run in session.state.journal.runs() if run.written]
    if not wrote:
        raise InputError(
            f"the journal has no write to {session.target}, so there is none to revert."
        )
    if wanted is not None and wanted not in wrote:
        recent = ", ".join(map(str, wrote[-10:]))
        raise InputError(f"--run: run {wanted} wrote nothing here. These did: {recent}.")
    return wrote[-1] if wanted is None else wanted
