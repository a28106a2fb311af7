"""Facts whose tags have parted from their document's, which no document listing shows."""

from collections.abc import Iterable, Iterator

from tagctl.findings import Finding
from tagctl.policy.check import MISSING_REQUIRED, new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.policy.memory import Fact, Memory
from tagctl.registry.model import Registry


def fact_findings(
    registry: Registry, memory: Memory, document: Document, facts: Iterable[Fact]
) -> Iterator[Finding]:
    """A label that only the facts carry is by design, so it is held to the registry alone."""
    own = set(document.tags)
    causes: set[tuple[str, str | None, str]] = set()
    for fact in facts:
        for tag in own - fact.tags:
            causes.add(("fact-drift", tag, f'facts lack "{tag}", which their document has'))
        for tag in fact.tags - own:
            if not memory.is_label(tag):
                causes.add(("fact-drift", tag, f'facts carry "{tag}", which their document lacks'))
        for violation in new_violations(registry, own, fact.tags) if fact.tags != own else ():
            if violation.code != MISSING_REQUIRED:
                at_fault = violation.subject if violation.subject in fact.tags else None
                causes.add(
                    ("fact-violation", at_fault, f"on facts, {explain(registry, violation)}")
                )
    for code, subject, message in sorted(causes, key=lambda cause: cause[2]):
        yield Finding(code, "error", message, document.id, subject)
