"""A plan before it is a file: one target's changes and their impact, or several banks' summed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.bank.checks import strict_filter_findings
from tagctl.bank.impact import Impact, Snapshot, assess, sum_impacts
from tagctl.bank.irreversible import WAY_ON, Hazards, irreversible
from tagctl.deployment.deployment import Deployment, output_path
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import Figures, Summed, of_bank
from tagctl.engine.planning.planner import Planner
from tagctl.engine.recall import Recaller
from tagctl.engine.session import Listing
from tagctl.errors import TagctlError
from tagctl.findings import Finding
from tagctl.policy.change import Origin
from tagctl.state.plans import BankHeader, Changes, Header, is_plan
from tagctl.stores.interface import HasFacts, Reader, read_tag_filters
from tagctl.targets import Target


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
    filters: RecallSettings,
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
    snapshot = snapshot or take_snapshot(session.reader, session.target, filters, bool(changes))
    return Proposal(header, changes, len(listing), *impact_of(snapshot, listing, changes, filters))


def plan_path(deployment: Deployment, out: Path | str | None) -> Path | None:
    """Check and resolve `--out`, if it was given."""
    return None if out is None else output_path(deployment, out, "plan", is_plan)


def take_snapshot(
    reader: Reader, target: Target, settings: RecallSettings, has_changes: bool
) -> Snapshot:
    """Read what the store has derived. A failure is kept in it: a plan is of use without."""
    if not isinstance(reader, HasFacts):
        return Snapshot(caution=reader.caution() if has_changes else None)
    snapshot = Snapshot(is_guarded=settings.is_guarded(target))
    try:
        if has_changes:
            snapshot = replace(snapshot, hazards=reader.hazards())
        if not reader.predicts_impact():
            return replace(snapshot, failure=reader.caution())
        if not has_changes:
            return snapshot
        dependants, memory = read_tag_filters(reader), reader.memory()
        snapshot = replace(snapshot, dependants=dependants, memory=memory, caution=reader.caution())
    except TagctlError as error:
        return replace(snapshot, failure=str(error))
    try:
        recaller = Recaller(settings.registry, reader, target)
        return replace(snapshot, rankings=recaller.rankings(settings.tests_for(target)))
    except TagctlError as error:
        message = f"the recall tests could not be forecast: {error}"
        return replace(snapshot, warnings=[Finding("tests-not-forecast", "warning", message)])


def impact_of(
    snapshot: Snapshot, listing: Listing, changes: Changes, filters: RecallSettings
) -> tuple[Impact | None, list[Finding]]:
    """Return what the changes would do to the store, if that is known, and the warnings."""
    warnings = list(_irreversible(snapshot.hazards, listing, changes))
    if snapshot.failure:
        message = f"the impact is unknown: {snapshot.failure}"
        return None, [Finding("impact-unknown", "warning", message), *warnings]
    impact = assess(filters.registry, snapshot, listing, changes.to, filters.filters)
    for each in warnings:
        impact.irreversible.setdefault(each.namespace or "", []).append(each.document or "")
    if snapshot.caution:
        warnings.insert(0, Finding("caution", "warning", snapshot.caution))
    warnings += [*snapshot.warnings, *_strict_filters(filters, snapshot, listing, changes)]
    return impact, warnings


def _strict_filters(
    settings: RecallSettings, snapshot: Snapshot, listing: Listing, changes: Changes
) -> Iterator[Finding]:
    """Yield a warning for each strict filter that will still hide much after the changes."""
    registry = settings.registry
    covered = Counter(dict.fromkeys(registry.namespaces, 0))
    for document in listing if settings.filters else ():
        change = changes.to(document.key)
        tags = change.applied_to(document.tags_and_labels) if change else document.tags_and_labels
        labels = snapshot.memory.labels_of(document.id) if snapshot.memory else ()
        namespaces = {registry.read(tag).namespace for tag in (*tags, *labels)}
        covered.update(each.name for each in namespaces if each)
    yield from strict_filter_findings(registry, settings.filters, len(listing), covered)


def _irreversible(hazards: Hazards, listing: Listing, changes: Changes) -> Iterator[Finding]:
    if hazards == Hazards(follows_scopes=hazards.follows_scopes):
        return
    for change in changes.of_kind("document"):
        document = listing.get(change.id)
        for loss in irreversible(hazards, change, document) if document else ():
            message = f"this cannot be reverted, since {loss.cause}. {WAY_ON}"
            yield Finding("irreversible", "warning", message, change.id, namespace=loss.subject)
