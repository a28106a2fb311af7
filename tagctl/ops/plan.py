"""`tagctl plan`: restores, requests, repairs, rules, cached verdicts and the bank contract."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tagctl.bank.contract.drift import governed, mend, unmendable
from tagctl.bank.contract.model import Contract
from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import across
from tagctl.engine.plan_summary import PlanResult, save_and_summarise
from tagctl.engine.proposal import Filters, Proposal, for_several, plan_path, propose
from tagctl.engine.session import WITHHELD, Listing, Session, open_session, unread_warnings
from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.requests import Requests, carry_renames, parse_requests
from tagctl.registry.model import Registry
from tagctl.state.journal import WROTE
from tagctl.state.plans import Changes
from tagctl.targets import Target, is_glob


def plan(
    deployment: Deployment,
    target: str | None = None,
    *,
    rename: Iterable[tuple[str, str]] = (),
    remove: Iterable[str] = (),
    redo: bool = False,
    recall: Filters | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
) -> PlanResult:
    """No model is asked."""
    registry, path = deployment.registry, plan_path(deployment, out)
    requests = parse_requests(registry, rename, remove)
    resolved = deployment.target_or_glob(target)
    filters = deployment.recall_filters(recall)
    usage = _RequestUsage(registry, requests)

    def work(one: Target) -> Proposal:
        contract = deployment.contract_for(one)
        with open_session(deployment, one, redo=redo) as session:
            listing = Listing(session.documents(allow_empty or one is not resolved))
            changes = Changes(filter(None, (session.change_for(d, requests) for d in listing)))
            dependants = session.reader.dependants() if requests.renames else []
            changes.extend(filter(None, (carry_renames(registry, d, requests) for d in dependants)))
            notes = list(usage.unmet(chain(listing, dependants), changes)) if requests else []
            notes += [*session.warnings, *unread_warnings(session)]
            notes += _add_settings(session, contract, changes)
            proposal = propose(session, listing, changes, filters)
        proposal.warnings += notes
        return proposal

    if is_glob(resolved):
        whole = for_several(deployment, resolved)
        across(deployment.banks(resolved), work, whole.merge, whole)
        whole.require_documents(resolved, allow_empty)
    else:
        whole = work(resolved)
    whole.warnings += usage.unmatched()
    return save_and_summarise(deployment, resolved, whole, path)


def _add_settings(session: Session, contract: Contract, changes: Changes) -> list[Finding]:
    """Returns warnings of what it left out."""
    settings = session.reader.subjects(governed(contract))
    notes = list(unmendable(contract, settings, "warning"))
    for change in filter(None, (mend(contract, each) for each in settings.values())):
        if session.redo or not _was_reverted(session, change):
            changes.add(change)
        else:
            notes.append(Finding("withheld", "warning", f"{change.id}: {WITHHELD}"))
    return notes


def _was_reverted(session: Session, change: Change) -> bool:
    writes = [e.change for e in session.state.journal.of_subject(change.key) if e.state in WROTE]
    return bool(writes) and writes[-1].is_revert and writes[-1].was == change.becomes


class _RequestUsage:
    """Which requests matched something, in any bank."""

    def __init__(self, registry: Registry, requests: Requests) -> None:
        self._registry = registry
        self._requests = requests
        self._unused = dict.fromkeys([*requests.renames, *requests.removals])
        self._tags_in_use: set[str] = set()

    def unmet(self, subjects: Iterable[Document], changes: Changes) -> Iterator[Finding]:
        """The subjects that will keep a tag that a request names."""
        registry, requests = self._registry, self._requests
        for subject in subjects:
            self._tags_in_use.update(subject.tags if self._unused else ())
            for tag in subject.tags:
                if (request := requests.naming(registry, tag)) is None:
                    continue
                self._unused.pop(request, None)
                change = changes.to(subject.key)
                after = change.applied_to(subject.tags) if change else subject.tags
                if tag in after and requests.new_name(registry, tag) != tag:
                    message = (
                        f'"{tag}" stays: the document is skipped or unreachable, or the result '
                        "would break the registry"
                    )
                    name = subject.name or subject.id
                    yield Finding("request-unmet", "warning", message, name, tag)

    def unmatched(self) -> Iterator[Finding]:
        for request in self._unused:
            message = f'nothing carries "{request}".{did_you_mean(request, self._tags_in_use)}'
            yield Finding("request-unmatched", "warning", message, tag=request)
