"""A plan before it is a file: one target's changes and their impact, or several banks' summed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.bank.impact import Impact, Snapshot, assess, sum_impacts
from tagctl.bank.irreversible import WAY_ON, Hazards, irreversible
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment, output_path
from tagctl.engine.fanout import Figures, Summed, of_bank
from tagctl.engine.planning.planner import Planner
from tagctl.engine.session import Listing
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.policy.change import Origin
from tagctl.state.plans import BankHeader, Changes, Header, is_plan
from tagctl.stores.interface import HasFacts, Reader, read_tag_filters
from tagctl.targets import Target

Filters = Mapping[str, RecallFilter]


@dataclass
class Proposal(Summed):
    """Changes that are not yet saved, with their impact on the store."""

    header: Header
    changes: Changes
    documents: int = 0
    impact: Impact | None = None
    warnings: list[Finding] = field(default_factory=list)

    def merge(self, bank: str, part: "Proposal") -> Figures:
        """Add one bank's proposal to this sum, and return the figures to list for it."""
        self.changes.extend(replace(change, bank=bank) for change in part.changes)
        # A revert with nothing left to undo still has to be recorded.
        if self.header.banks is not None and (part.changes or part.header.is_revert):
            own = BankHeader(models=part.header.models, reverts=part.header.reverts)
            self.header.banks[bank] = own
        if part.impact:
            self.impact = sum_impacts(self.impact, bank, part.impact)
        self.warnings += of_bank(bank, part.warnings)
        return {"documents": part.documents, "changes": len(part.changes)}


def empty_proposal(deployment: Deployment, glob: Target, reverts: int | None = None) -> Proposal:
    """A proposal for several banks, into which each bank's is merged."""
    return Proposal(
        Header(target=str(glob), registry=deployment.registry.digest, banks={}, reverts=reverts),
        Changes(),
    )


def propose(
    planner: Planner,
    listing: Listing,
    changes: Changes,
    filters: Filters,
    snapshot: Snapshot | None = None,
    reverts: int | None = None,
) -> Proposal:
    """Put a header on the changes, and assess their impact, by default on the store as it is."""
    session, registry = planner.session, planner.session.registry
    modelled = {registry.read(t).namespace for c in changes for t in c.only(Origin.MODEL).add}
    models = {ns.name: model for ns, model in planner.models.items() if ns in modelled}
    header = Header(
        target=str(session.target), registry=registry.digest, models=models, reverts=reverts
    )
    snapshot = snapshot or take_snapshot(session.reader, bool(changes))
    return Proposal(header, changes, len(listing), *impact_of(snapshot, listing, changes, filters))


def plan_path(deployment: Deployment, out: Path | str | None) -> Path | None:
    """Check and resolve `--out`, if it was given."""
    return None if out is None else output_path(deployment, out, "plan", is_plan)


def take_snapshot(reader: Reader, has_changes: bool) -> Snapshot:
    """Read what the store has derived. A failure is kept in it: a plan is of use without."""
    snapshot = Snapshot()
    try:
        if has_changes:
            snapshot = Snapshot(hazards=reader.hazards())
        if isinstance(reader, HasFacts) and not reader.predicts_impact():
            return replace(snapshot, failure=reader.caution())
        if not has_changes:
            return snapshot
        memory = reader.memory() if isinstance(reader, HasFacts) else None
        return Snapshot(read_tag_filters(reader), memory, reader.caution(), snapshot.hazards)
    except TagctlError as error:
        return replace(snapshot, failure=str(error))


def impact_of(
    snapshot: Snapshot, listing: Listing, changes: Changes, filters: Filters
) -> tuple[Impact | None, list[Finding]]:
    """Return what the changes would do to the store, if that is known, and the warnings."""
    warnings = list(_irreversible(snapshot.hazards, listing, changes))
    if snapshot.failure:
        message = f"the impact is unknown: {snapshot.failure}"
        return None, [Finding("impact-unknown", "warning", message), *warnings]
    impact = assess(snapshot, listing, changes.to, filters)
    for each in warnings:
        impact.irreversible.setdefault(each.namespace or "", []).append(each.document or "")
    if snapshot.caution:
        warnings.insert(0, Finding("caution", "warning", snapshot.caution))
    return impact, warnings


def _irreversible(hazards: Hazards, listing: Listing, changes: Changes) -> Iterator[Finding]:
    if hazards == Hazards(follows_scopes=hazards.follows_scopes):
        return
    for change in changes.of_kind("document"):
        document = listing.get(change.id)
        for loss in irreversible(hazards, change, document) if document else ():
            message = f"this cannot be reverted, since {loss.cause}. {WAY_ON}"
            yield Finding("irreversible", "warning", message, change.id, namespace=loss.subject)
