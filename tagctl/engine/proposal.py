"""A plan before it is a file: one target's changes and their impact, or several banks' summed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.bank.impact import Impact, Snapshot, assess, sum_impacts
from tagctl.config import RecallFilter
from tagctl.engine.deployment import Deployment, output_path
from tagctl.engine.fanout import Figures, Summed, of_bank
from tagctl.engine.session import Listing, Session
from tagctl.errors import InputError, TagctlError
from tagctl.findings import Finding
from tagctl.policy.change import Origin
from tagctl.state.plans import BankHeader, Changes, Header, is_plan
from tagctl.stores.interface import Reader
from tagctl.targets import BankTarget

Filters = Mapping[str, RecallFilter]


@dataclass
class Proposal(Summed):
    header: Header
    changes: Changes
    documents: int = 0
    impact: Impact | None = None
    warnings: list[Finding] = field(default_factory=list)

    def merge(self, bank: str, part: "Proposal") -> Figures:
        self.changes.extend(replace(change, bank=bank) for change in part.changes)
        # A revert with nothing left to undo still has to be recorded.
        if self.header.banks is not None and (part.changes or part.header.is_revert):
            own = BankHeader(models=part.header.models, reverts=part.header.reverts)
            self.header.banks[bank] = own
        self.merge_impact(bank, part.impact, part.warnings)
        return {"documents": part.documents, "changes": len(part.changes)}

    def merge_impact(self, bank: str, impact: Impact | None, warnings: list[Finding]) -> None:
        self.impact = sum_impacts(self.impact, bank, impact) if impact else self.impact
        self.warnings += of_bank(bank, warnings)


def for_several(deployment: Deployment, glob: BankTarget, reverts: int | None = None) -> Proposal:
    """An empty one, to absorb each bank's."""
    return Proposal(
        Header(target=str(glob), registry=deployment.registry.digest, banks={}, reverts=reverts),
        Changes(),
    )


def propose(
    session: Session,
    listing: Listing,
    changes: Changes,
    filters: Filters,
    snapshot: Snapshot | TagctlError | None = None,
    reverts: int | None = None,
) -> Proposal:
    registry = session.registry
    modelled = {registry.read(t).namespace for c in changes for t in c.only(Origin.MODEL).add}
    models = {ns.name: model for ns, model in session.models.items() if ns in modelled}
    header = Header(
        target=str(session.target), registry=registry.digest, models=models, reverts=reverts
    )
    snapshot = snapshot or take_snapshot(session.reader, bool(changes))
    return Proposal(header, changes, len(listing), *impact_of(snapshot, listing, changes, filters))


def plan_path(deployment: Deployment, out: Path | str | None) -> Path | None:
    return None if out is None else output_path(deployment, out, "plan", is_plan)


def take_snapshot(reader: Reader, has_changes: bool) -> Snapshot | TagctlError:
    """A failure is returned, not raised: a plan is still worth reading without its impact."""
    try:
        if not reader.predicts_impact():
            return InputError(reader.caution())
        if not has_changes:
            return Snapshot()
        return Snapshot(reader.dependants(), reader.memory(), reader.caution())
    except TagctlError as error:
        return error


def impact_of(
    snapshot: Snapshot | TagctlError, listing: Listing, changes: Changes, filters: Filters
) -> tuple[Impact | None, list[Finding]]:
    if isinstance(snapshot, TagctlError):
        return None, [Finding("impact-unknown", "warning", f"the impact is unknown: {snapshot}")]
    impact = assess(snapshot, listing, changes.to, filters)
    warnings = [Finding("caution", "warning", snapshot.caution)] if snapshot.caution else []
    for name, documents in impact.irreversible.items():
        message = (
            f"the bank's entity_labels tag facts in {name}, where a write can add a tag to facts "
            "but nothing takes one off, a revert included"
        )
        warnings += [
            Finding("irreversible", "warning", message, id, namespace=name) for id in documents
        ]
    return impact, warnings
