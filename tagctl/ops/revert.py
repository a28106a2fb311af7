"""`tagctl revert`: a plan that undoes one run. Applying it goes through the gate like any other."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, Summed, across
from tagctl.engine.plan_summary import PlanResult, save_and_summarise
from tagctl.engine.proposal import Filters, Proposal, for_several, plan_path, propose
from tagctl.engine.session import Listing, Session, open_session
from tagctl.engine.write.undo import net_of
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import SETTINGS, Document, Key
from tagctl.policy.revert import NetWrite, inverse
from tagctl.state.journal import WROTE, Entry, Run, WriteState
from tagctl.state.plans import Changes
from tagctl.targets import BankTarget, Target, is_glob
from tagctl.util.spool import ROWS_AT_ONCE, batched


def revert(
    deployment: Deployment,
    target: str | None = None,
    *,
    run: int | None = None,
    out: Path | str | None = None,
    recall: Filters | None = None,
) -> PlanResult:
    """By default the last run that wrote. For a glob, only runs over several banks count."""
    path, filters = plan_path(deployment, out), deployment.recall_filters(recall)
    resolved = deployment.target_or_glob(target)
    if is_glob(resolved):
        return save_and_summarise(
            deployment, resolved, _undo_set(deployment, resolved, run, filters), path
        )
    with open_session(deployment, resolved) as session:
        wrote = [each for each in session.state.journal.runs() if each.written]
        # The id of a run over several banks stands for this bank's part in it.
        run = next((each.id for each in wrote if run and each.set_id == run), run)
        proposal = _undo(session, _choose([each.id for each in wrote], run, resolved), filters)
    return save_and_summarise(deployment, resolved, proposal, path)


def _undo_set(
    deployment: Deployment, glob: BankTarget, wanted: int | None, filters: Filters
) -> Proposal:
    """Each bank's own last run would not do: some banks had no part in the last command."""
    banks = [bank for bank in deployment.banks(glob) if deployment.state_path(bank).exists()]
    sets: dict[int, dict[str, int]] = {}

    def runs_of(bank: BankTarget) -> list[Run]:
        with open_session(deployment, bank) as session:
            return session.state.journal.runs()

    def note(bank: str, runs: list[Run]) -> Figures:
        for run in runs:
            if run.written and run.set_id:
                sets.setdefault(run.set_id, {})[bank] = run.id
        return {}

    across(banks, runs_of, note, survey := Summed())
    if survey.failures and wanted not in sets:
        # The last command may have written to no other bank.
        name, error = next(iter(survey.failures.items()))
        error.args = (f"{name}'s journal cannot be read, so no run was chosen: {error}",)
        raise error
    set_id = _choose(sets, wanted, glob)
    runs = sets[set_id]

    def work(bank: BankTarget) -> Proposal:
        with open_session(deployment, bank) as session:
            return _undo(session, runs[bank.bank], filters)

    whole = for_several(deployment, glob, set_id)
    whole.failures = survey.failures
    across([bank for bank in banks if bank.bank in runs], work, whole.merge, whole)
    return whole


def _undo(session: Session, run: int, filters: Filters) -> Proposal:
    listing, changes, notes = Listing(session.reader.documents()), Changes(), []
    for part in batched(_net_writes(session.state.journal.of_run(run)), ROWS_AT_ONCE):
        others = session.reader.subjects([key for key, _ in part if key[0] != "document"])
        for key, net in part:
            subject = listing.get(key[1]) if key[0] == "document" else others.get(key)
            change, left = _undo_one(session, run, key, net, subject)
            changes.extend([change] if change else [])
            notes += [Finding("not-reverted", "warning", left, key[1])] if left else []
    proposal = propose(session, listing, changes, filters, reverts=run)
    proposal.warnings += notes
    return proposal


def _undo_one(
    session: Session, run: int, key: Key, net: NetWrite, subject: Document | None
) -> tuple[Change | None, str | None]:
    """The change, and why it does not undo everything if it does not."""
    if key[0] == "document" and key[1] in session.skips:
        return None, "it is on the skip list, so it is not reverted"
    if subject and not subject.readable:
        return None, "it cannot be read, so it is not reverted. Mend it, and revert again"
    moved = "it has changed or gone since the run, and that is kept"
    if subject is None:
        return None, moved
    since = (e for e in session.state.journal.of_subject(key) if e.run >= run)
    disturbed = any(entry.state in (WriteState.LOST, WriteState.MISMATCH) for entry in since)
    change = inverse(session.registry, net, subject, disturbed)
    after = change.applied_to(subject.tags) if change else subject.tags
    undone = after == net.before if key[0] in SETTINGS else net.removed <= set(after)
    return change, None if undone else moved


def _net_writes(entries: Iterable[Entry]) -> Iterator[tuple[Key, NetWrite]]:
    wrote = (entry for entry in entries if entry.state in WROTE)
    for key, own in groupby(wrote, lambda entry: entry.change.key):
        if net := net_of(list(own)):
            yield key, net


def _choose(wrote: Collection[int], wanted: int | None, target: Target) -> int:
    if not wrote and is_glob(target):
        raise InputError(f"no run over several banks wrote to {target}. Name a bank to revert.")
    if not wrote:
        raise InputError(f"the journal has no write to {target}, so there is none to revert.")
    if wanted is not None and wanted not in wrote:
        recent = ", ".join(map(str, sorted(wrote)[-10:]))
        more = (
            f", and {len(wrote) - 10:,} more in `status --format json`" if len(wrote) > 10 else ""
        )
        raise InputError(f"--run: run {wanted} wrote nothing here. These did: {recent}{more}.")
    return max(wrote) if wanted is None else wanted
