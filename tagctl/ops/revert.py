"""`tagctl revert`: a plan that undoes one run. Applying it goes through the gate like any other."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, Selection, Summed, for_each_target
from tagctl.engine.plan_summary import PlanResult, save_and_summarise
from tagctl.engine.planner import Planner
from tagctl.engine.proposal import Filters, Proposal, empty_proposal, plan_path, propose
from tagctl.engine.session import Listing, Session, open_session
from tagctl.engine.write.undo import net_of
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.change import Change, change_type
from tagctl.policy.document import Document, Key
from tagctl.policy.revert import NetWrite, inverse
from tagctl.state.journal import WROTE, Entry, WriteState
from tagctl.state.plans import Changes
from tagctl.stores.interface import read_subjects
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
    """Plan the undoing of one run's writes, less whatever people have changed since.

    Args:
        deployment: The folder with the registry and the state.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        run: The run's id. By default the last that wrote; for a glob, the last over several banks.
        out: Where to save the plan. By default, the target's state folder.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
    """
    path, filters = plan_path(deployment, out), deployment.recall_filters(recall)
    resolved = deployment.target_or_glob(target)
    if is_glob(resolved):
        proposal = _undo_set(deployment, resolved, run, filters)
    else:
        with open_session(deployment, resolved) as session:
            wrote = [each for each in session.state.journal.runs() if each.written]
            # The id of a run over several banks stands for this bank's part in it.
            run = next((each.id for each in wrote if run and each.set_id == run), run)
            proposal = _undo(session, _choose([each.id for each in wrote], run, resolved), filters)
    return save_and_summarise(deployment, resolved, proposal, path)


@dataclass
class _Sets(Summed):
    """The commands that wrote to several banks: by id, each with its run in each bank."""

    runs: dict[int, dict[Target, int]] = field(default_factory=dict)

    def merge(self, _: str, part: "_Sets") -> Figures:
        for set_id, runs in part.runs.items():
            self.runs.setdefault(set_id, {}).update(runs)
        return {}


def _undo_set(
    deployment: Deployment, glob: BankTarget, wanted: int | None, filters: Filters
) -> Proposal:
    """Undo one command in each bank that had a part in it, which may not be its last run."""
    banks = [bank for bank in deployment.banks(glob) if deployment.state_path(bank).exists()]

    def sets_in(bank: Target) -> _Sets:
        with open_session(deployment, bank) as session:
            runs = session.state.journal.runs()
        return _Sets({run.set_id: {bank: run.id} for run in runs if run.written and run.set_id})

    sets = for_each_target(Selection(glob, banks), sets_in, _Sets())
    if sets.failures and wanted not in sets.runs:
        # The last command may have written to no other bank.
        name, error = next(iter(sets.failures.items()))
        error.args = (f"{name}'s journal cannot be read, so no run was chosen: {error}",)
        raise error
    set_id = _choose(sets.runs, wanted, glob)
    runs = sets.runs[set_id]

    def undo_in(bank: Target) -> Proposal:
        with open_session(deployment, bank) as session:
            return _undo(session, runs[bank], filters)

    whole = empty_proposal(deployment, glob, set_id)
    whole.failures = sets.failures
    return for_each_target(Selection(glob, [b for b in banks if b in runs]), undo_in, whole)


def _undo(session: Session, run: int, filters: Filters) -> Proposal:
    listing, changes, notes = Listing(session.reader.documents()), Changes(), []
    for part in batched(_net_writes(session.state.journal.of_run(run)), ROWS_AT_ONCE):
        apart = {key for key, _ in part if not change_type(key[0]).is_to_document}
        others = read_subjects(session.reader, apart)
        for key, net in part:
            subject = others.get(key) if key in apart else listing.get(key[1])
            change, left = _undo_one(session, run, key, net, subject)
            if change:
                changes.add(change)
            if left:
                notes.append(Finding("not-reverted", "warning", left, key[1]))
    proposal = propose(Planner(session), listing, changes, filters, reverts=run)
    proposal.warnings += notes
    return proposal


def _undo_one(
    session: Session, run: int, key: Key, net: NetWrite, subject: Document | None
) -> tuple[Change | None, str | None]:
    """The change, and why it does not undo everything if it does not."""
    shape = change_type(key[0])
    if shape.is_to_document and key[1] in session.skips:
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
    undone = after == net.before if shape.is_to_setting else net.removed <= set(after)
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
        if len(wrote) > 10:
            recent += f", and {len(wrote) - 10:,} more in `status --format json`"
        raise InputError(f"--run: run {wanted} wrote nothing here. These did: {recent}.")
    return max(wrote) if wanted is None else wanted
