"""`tagctl revert`: a plan that undoes one run. Applying it goes through the gate like any other."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import Figures, Selection, Summed, for_each_target
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import Proposal, empty_proposal, plan_path, propose
from tagctl.engine.planning.summary import PlanResult, save_and_summarise
from tagctl.engine.session import Listing, Session, open_session
from tagctl.engine.write.pages import replaced_page
from tagctl.engine.write.undo import decisions_of_run, net_of
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.change import Change, DocumentChange, Origin, change_type, namespace_name
from tagctl.policy.document import NO_PAGE, Document, Key, absent
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import TAG_LISTS
from tagctl.reconcile.revert import NetWrite, inverse
from tagctl.state.journal import WROTE, Journal, Run, WriteState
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
    recall: Mapping[str, RecallFilter] | None = None,
) -> PlanResult:
    """Plan the undoing of one run's writes, less whatever people have changed since.

    Args:
        deployment: The folder with the registry and the state.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        run: The run's id. By default the last that wrote; for a glob, the last over several banks.
        out: Where to save the plan. By default, the target's state folder.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
    """
    path, filters = plan_path(deployment, out), RecallSettings(deployment, recall)
    resolved = deployment.target_or_glob(target)
    if is_glob(resolved):
        proposal = _undo_set(deployment, resolved, run, filters)
    else:
        with open_session(deployment, resolved) as session:
            wrote = _runs_to_undo(session)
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
    deployment: Deployment, glob: BankTarget, wanted: int | None, filters: RecallSettings
) -> Proposal:
    """Undo one command in each bank that had a part in it, which may not be its last run."""
    banks = [bank for bank in deployment.banks(glob) if deployment.state_path(bank).exists()]

    def sets_in(bank: Target) -> _Sets:
        with open_session(deployment, bank) as session:
            runs = _runs_to_undo(session)
        return _Sets({run.set_id: {bank: run.id} for run in runs if run.set_id})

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


def _runs_to_undo(session: Session) -> list[Run]:
    """Those that wrote, or that recorded a decision with nothing to write."""
    return [run for run in session.state.journal.runs() if run.written or run.decided]


def _undo(session: Session, run: int, filters: RecallSettings) -> Proposal:
    listing, changes, notes = Listing(session.documents()), Changes(), []
    for part in batched(_net_writes(session.state.journal, run), ROWS_AT_ONCE):
        apart = {key for key, _ in part if not change_type(key[0]).is_to_document}
        others = read_subjects(session.reader, apart)
        for key, net in part:
            subject = others.get(key) if key in apart else listing.get(key[1])
            released = decisions_of_run(session, run, key)
            change, left = (
                _undo_one(session, run, key, net, subject, released) if net else (None, None)
            )
            # A page that stays keeps its decisions.
            if released and subject and key not in apart and (change or not (net and net.pages)):
                change = _releasing(
                    session, change or DocumentChange(key[1], was=subject.tags), released
                )
            if change:
                changes.add(change)
            if left:
                notes.append(Finding("not-reverted", "warning", left, key[1]))
    proposal = propose(Planner(session), listing, changes, filters, reverts=run)
    proposal.warnings += notes
    return proposal


def _undo_one(
    session: Session,
    run: int,
    key: Key,
    net: NetWrite,
    subject: Document | None,
    released: set[str],
) -> tuple[Change | None, str | None]:
    """The change, and why it does not undo everything if it does not."""
    shape = change_type(key[0])
    if shape.is_to_document and key[1] in session.skips:
        return None, "it is on the skip list, so it is not reverted"
    if subject and not subject.readable:
        return None, "it cannot be read, so it is not reverted. Mend it, and revert again"
    moved = "it has changed or gone since the run, and that is kept"
    if subject is None and net.pages:
        subject = absent(key[1])
    if subject is None:
        return None, moved
    since = (e for e in session.state.journal.of_subject(key) if e.run >= run)
    disturbed = any(entry.state in (WriteState.LOST, WriteState.MISMATCH) for entry in since)
    others = [each for each in session.decisions.of(key) if each.identity not in released]
    decided = Decided(session.registry, others)
    change = inverse(session.registry, net, subject, disturbed, decided)
    if net.pages:
        return (
            _if_the_text_was_kept(session, run, change)
            if change
            else (None, None if subject.content_hash == net.pages[0] else moved)
        )
    after = change.applied_to(subject.tags) if change else subject.tags
    if theirs := net.added.intersection(after, decided.has):
        return change, f"a person has given it {min(theirs)}, and that is kept"
    undone = after == net.before if shape.is_to_setting else net.removed <= set(after)
    return change, None if undone else moved


def _if_the_text_was_kept(
    session: Session, run: int, change: Change
) -> tuple[Change | None, str | None]:
    try:
        replaced_page(session, run, change.id, change.page or NO_PAGE)
    except InputError as error:
        return None, str(error).removesuffix(".")
    return change, None


def _releasing(session: Session, change: Change, identities: set[str]) -> Change:
    """Return the change, showing the namespaces in which it ends the run's decisions."""
    names: set[str] = set()
    for each in session.decisions.of(change.key):
        if each.identity in identities:
            named = [
                tag
                for key in (*TAG_LISTS, "sets", "releases", "renames")
                for tag in getattr(each, key)
            ]
            names.update(namespace_name(session.registry, tag) for tag in named)
    # A decision that only ended others names no tag.
    names = names or {"decisions"}
    why = {**change.why, **dict.fromkeys(sorted(names), Origin.REVERT)}
    return replace(change, releases=tuple(sorted(names)), why=why)


def _net_writes(journal: Journal, run: int) -> Iterator[tuple[Key, NetWrite | None]]:
    """Each subject that a run wrote or spoke of, once, with what it wrote there."""
    for entry in journal.of_run(run):
        own = [each for each in journal.of_subject(entry.change.key) if each.run == run]
        wrote = [each for each in own if each.state in WROTE]
        if entry.id == own[0].id and (wrote or any(each.intent.decisions for each in own)):
            yield entry.change.key, net_of(wrote)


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
