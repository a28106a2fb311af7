"""The part of an audit that only a bank has: its facts, scopes, dependants and guard."""

from collections.abc import Iterator
from functools import cache, partial

from tagctl.bank import checks
from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.dependants import Dependants
from tagctl.engine.recall import guard_warnings
from tagctl.engine.session import require_one_name
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.reconcile.editor import NO_REQUESTS
from tagctl.stores.interface import HasFacts
from tagctl.targets import Target
from tagctl.util.threads import in_background


class BankAudit:
    """Is shown each of a bank's documents, and then checks the bank as a whole.

    With `facts`, it reads every fact even where the bank has no labels.
    """

    def __init__(
        self, deployment: Deployment, target: Target, reader: HasFacts, facts: bool
    ) -> None:
        self._bank = reader
        self._registry = deployment.registry
        self._target = str(target)
        self._checks_drift = facts
        self._tag_sets: set[frozenset[str]] = set()
        self._scoped: list[Document] = []
        # These are read beside the listing, so that they add no time.
        self._name = in_background(partial(require_one_name, deployment, target, reader))
        self._guard = in_background(partial(guard_warnings, deployment.root, reader, target))
        self._dependants = in_background(
            partial(Dependants.read, reader, self._registry, NO_REQUESTS)
        )

    def examine(self, document: Document, is_skipped: bool) -> Iterator[Finding]:
        """Take in a document, and yield what is wrong with its facts."""
        self._tag_sets.add(frozenset(document.tags))
        if document.explicit_scopes and not is_skipped:
            self._scoped.append(document)
        if not (self._checks_drift or document.labels):
            return
        memory = self._bank.memory()
        self._tag_sets.update(fact.tags for fact in memory.by_document.get(document.id, ()))
        if self._checks_drift and not is_skipped:
            yield from checks.drift_findings(self._registry, memory, document, self._target)
        if not is_skipped:
            yield from checks.label_findings(self._registry, memory, document)

    def conclude(self) -> Iterator[Finding]:
        """Yield the findings that need all of the documents, or none."""
        self._name.result()
        registry, dependants = self._registry, self._dependants.result()
        yield from checks.scope_findings(registry, self._scoped, set().union(*self._tag_sets))
        yield from dependants.outdated(registry)
        yield from dependants.warnings
        of_observations = cache(self._bank.observation_scopes)
        yield from checks.dependant_findings(
            registry, dependants.found, self._tag_sets, of_observations
        )
        yield from self._guard.result()
