"""Carry new names to what else in a bank names a tag: directives, mental models and config."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tagctl.bank.contract.model import Contract
from tagctl.engine.planning.planner import WITHHELD, Planner
from tagctl.errors import Forbidden
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.reconcile.dependants import carry, describe, new_names
from tagctl.reconcile.requests import Requests
from tagctl.registry.model import Registry
from tagctl.stores.interface import Reader, read_tag_filters
from tagctl.util.patterns import glob_matches


@dataclass
class Dependants:
    """A bank's dependants, with the labels that they must go on naming."""

    found: list[Document] = field(default_factory=list)
    labels: frozenset[str] = frozenset()
    """Labels that are on facts. No write respells those."""
    warnings: list[Finding] = field(default_factory=list)

    @classmethod
    def read(cls, reader: Reader, registry: Registry, requests: Requests) -> "Dependants":
        """Read them from a store. Most kinds of store have none."""
        try:
            found = read_tag_filters(reader)
        except Forbidden as error:
            message = f"the token may not read what else names a tag in the bank: {error.said}"
            return cls(warnings=[Finding("dependants-unread", "warning", message)])
        entries = [entry for each in found for entry in each.tags]
        if not new_names(registry, requests, entries):
            return cls(found)
        labels = reader.hazards().labels
        globs = {entry for entry in entries if any(glob_matches(entry, tag) for tag in labels)}
        return cls(found, labels | globs)

    def outdated(self, registry: Registry) -> Iterator[Finding]:
        """Yield an error for each entry that a plan or the guard respells on documents."""
        for each in self.found:
            movable = (entry for entry in each.tags if entry not in self.labels)
            for old, new in new_names(registry, Requests(), movable).items():
                message = f'{describe(each)} names "{old}", so it misses memories tagged "{new}"'
                yield Finding("dependant-outdated-tag", "error", message, tag=old)

    def changes(self, planner: Planner, contract: Contract, requests: Requests) -> list[Change]:
        """Return the changes that carry new names. What is left out joins `warnings`."""
        registry, changes = planner.session.registry, []
        for each in self.found:
            moved = new_names(registry, requests, each.tags)
            if not moved or _is_governed(contract, each):
                continue
            staying, kept = set(self.labels), planner.decided(each).kept
            for old in moved:
                if old in self.labels:
                    cause = f'it keeps "{old}", which is a label on facts that no write respells'
                    self.warnings.append(Finding("label-stays", "warning", cause, describe(each)))
                elif old in kept and not (planner.redo or requests.naming(registry, old)):
                    staying.add(old)
                    self.warnings.append(Finding("withheld", "warning", WITHHELD, describe(each)))
            if change := carry(registry, requests, each, staying):
                changes.append(planner.as_redo(change, each) if planner.redo else change)
        return changes


def _is_governed(contract: Contract, dependant: Document) -> bool:
    """Whether the bank contract gives its tags, and would set them back."""
    if dependant.kind == "directive":
        return "tags" in contract.directives.get(dependant.name or "", {})
    return dependant.kind == "config_tags" and dependant.id in contract.config
