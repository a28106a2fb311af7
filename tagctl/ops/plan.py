"""`tagctl plan`: restores, requests, repairs, rules, cached verdicts and the bank contract."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from tagctl.bank.contract.drift import governed, mend, unmendable
from tagctl.bank.contract.model import Contract
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import Selection, for_each_target
from tagctl.engine.planning.dependants import Dependants
from tagctl.engine.planning.planner import WITHHELD, Planner
from tagctl.engine.planning.proposal import Proposal, empty_proposal, plan_path, propose
from tagctl.engine.planning.summary import PlanResult, save_and_summarise
from tagctl.engine.privacy.renames import require_private_renames
from tagctl.engine.session import Listing, Session, open_session, require_matches_in
from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import left_in_text
from tagctl.policy.selector import Selector
from tagctl.reconcile.requests import Requests, parse_requests
from tagctl.registry.model import Registry
from tagctl.state.plans import Changes
from tagctl.stores.interface import HasSavedSearches, read_subjects
from tagctl.targets import Target


def plan(
    deployment: Deployment,
    target: str | None = None,
    *,
    rename: Iterable[tuple[str, str]] = (),
    remove: Iterable[str] = (),
    ids: Sequence[str] = (),
    tags: Sequence[str] = (),
    redo: bool = False,
    recall: Mapping[str, RecallFilter] | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
) -> PlanResult:
    """Plan every change that needs no new verdict, and save the plan. No model is asked.

    Args:
        deployment: The folder with the registry and the state.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        rename: Pairs of a tag, or a glob of tags, and its new name.
        remove: Tags, or globs of tags, to take off.
        ids: Plan only for documents whose id matches one of these globs.
        tags: Plan only for documents that have all of these tags, or globs of tags.
        redo: Propose again what a person reverted or removed.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
        out: Where to save the plan. By default, the target's state folder.
        allow_empty: Accept a target with no documents.
    """
    registry, path = deployment.registry, plan_path(deployment, out)
    requests = parse_requests(registry, rename, remove)
    selection = Selection.of(deployment, deployment.target_or_glob(target))
    filters = RecallSettings(deployment, recall)
    usage, selector = _RequestUsage(registry, requests), Selector(tuple(ids), tuple(tags))
    if selection.is_glob:
        require_matches_in(selection.banks, registry, selector)

    def plan_one(one: Target) -> Proposal:
        # What belongs to the whole bank is no part of a plan for a chosen few.
        contract = Contract() if selector else deployment.contract_for(one)
        with open_session(deployment, one) as session:
            planner = Planner(session, redo=redo)
            listing = Listing(planner.documents(allow_empty or selection.is_glob))
            if not selection.is_glob:
                selector.require_matches(registry, listing)
            chosen = [d for d in listing if selector.takes(registry, d)] if selector else listing
            changes = Changes(planner.changes_for(chosen, requests))
            require_private_renames(session.privacy.globs, requests, changes)
            dependants = Dependants()
            if not selector:
                dependants = Dependants.read(session.reader, registry, requests)
            changes.extend(dependants.changes(planner, contract, requests))
            renamed = dependants.found if requests.renames else []
            notes = (
                list(usage.unmet(chain(chosen, renamed), changes, dependants.labels))
                if requests
                else []
            )
            notes += dependants.warnings
            notes += usage.beyond_reach(session, chosen, changes)
            notes += [*planner.warnings, *planner.unread_warnings()]
            notes += _add_settings(planner, contract, changes)
            proposal = propose(planner, listing, changes, filters)
        proposal.warnings += notes
        return proposal

    whole = for_each_target(selection, plan_one, empty_proposal(deployment, selection.target))
    selection.require_documents(whole, allow_empty)
    whole.warnings += usage.unmatched()
    return save_and_summarise(deployment, selection.target, whole, path)


def _add_settings(planner: Planner, contract: Contract, changes: Changes) -> list[Finding]:
    """Add the changes that meet the bank's contract, and return warnings of those left out."""
    settings = read_subjects(planner.session.reader, governed(contract))
    notes = list(unmendable(contract, settings, "warning"))
    for setting in settings.values():
        change = mend(contract, setting)
        if change is None:
            continue
        if planner.redo:
            changes.add(planner.as_redo(change, setting))
        elif planner.decided(setting).objection(change, {}):
            notes.append(Finding("withheld", "warning", f"{change.id}: {WITHHELD}"))
        else:
            changes.add(change)
    return notes


class _RequestUsage:
    """Which requests matched something, in any bank."""

    def __init__(self, registry: Registry, requests: Requests) -> None:
        self._registry = registry
        self._requests = requests
        self._unused = dict.fromkeys([*requests.renames, *requests.removals])
        self._tags_in_use: set[str] = set()

    def unmet(
        self, subjects: Iterable[Document], changes: Changes, labels: Container[str]
    ) -> Iterator[Finding]:
        """Yield a warning for each subject that will keep a tag that a request names."""
        registry = self._registry
        for subject in subjects:
            requests = self._requests.in_terms_of(subject.program)
            self._tags_in_use.update(subject.tags if self._unused else ())
            for tag in subject.tags:
                if (request := requests.naming(registry, tag)) is None:
                    continue
                self._unused.pop(request, None)
                if tag in labels and subject.kind != "document":
                    continue
                change = changes.to(subject.key)
                after = change.applied_to(subject.tags) if change else subject.tags
                if tag in after and requests.new_name(registry, tag) != tag:
                    message = (
                        f'"{tag}" stays: it is skipped, unreachable or governed by the bank '
                        "contract, or the result would break the registry"
                    )
                    name = subject.name or subject.id
                    yield Finding("request-unmet", "warning", message, name, tag)

    def beyond_reach(
        self, session: Session, documents: Iterable[Document], changes: Changes
    ) -> Iterator[Finding]:
        """The texts and files that will go on using a tag that is renamed or removed."""
        reader = session.reader
        if isinstance(reader, HasSavedSearches):
            renamed = {old for change in changes for old in change.renames}
            for note in (each for each in documents if each.id not in session.skips):
                outgoing = self._outgoing(note, note.body_tags, renamed)
                yield from (left_in_text(note, tag) for tag in outgoing)
            for search in reader.saved_searches() if self._requests or renamed else ():
                yield from self._in_search(search, renamed)
        left_out = reader.left_out() if self._requests else ()
        missed: dict[str, list[str]] = {}
        for each in left_out:
            if each.may_have_tags:
                missed.setdefault(each.reason, []).append(each.path)
        for reason, paths in missed.items():
            message = f"a tag in it stays, since it is {reason} ({len(paths):,} such in all)"
            yield Finding("left-out", "warning", message, paths[0])

    def _in_search(self, search: Document, renamed: set[str]) -> Iterator[Finding]:
        if not search.readable:
            message = "it could not be read, and may choose notes by an old tag"
            yield Finding("unreadable-file", "warning", message, search.id)
        for tag in self._outgoing(search, search.tags, renamed):
            message = f'it chooses notes by "{search.program.spelling_of(tag)}". Edit it yourself'
            yield Finding("tag-in-base", "warning", message, search.id, tag)

    def _outgoing(self, owner: Document, tags: Iterable[str], renamed: set[str]) -> Iterator[str]:
        """Those of the tags that a request names, or that the plan renames elsewhere."""
        requests = self._requests.in_terms_of(owner.program)
        for tag in tags:
            request = requests.naming(self._registry, tag)
            self._unused.pop(request or "", None)
            if tag in renamed or (request and requests.new_name(self._registry, tag) != tag):
                yield tag

    def unmatched(self) -> Iterator[Finding]:
        """A warning for each request that named nothing in any bank."""
        for request in self._unused:
            hint = did_you_mean(request, self._tags_in_use)
            message = f'nothing that a plan can change carries "{request}".{hint}'
            yield Finding("request-unmatched", "warning", message, tag=request)
