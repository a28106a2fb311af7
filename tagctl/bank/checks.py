"""What `audit --facts` finds: facts that have parted from their document, and dead filters."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from tagctl.bank.impact import recalls
from tagctl.bank.memory import Fact, Memory
from tagctl.config import RecallFilter
from tagctl.findings import Finding
from tagctl.policy.check import MISSING_REQUIRED, Violation, new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.reconcile.dependants import describe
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


def dependant_findings(
    registry: Registry,
    memory: Memory,
    dependants: Iterable[Document],
    tag_sets: Collection[frozenset[str]],
) -> Iterator[Finding]:
    """`tag_sets` are those of the bank's documents and facts."""
    in_use = frozenset[str]().union(*tag_sets)
    for each in dependants:
        name, faulty = describe(each), each.kind == "config_tags"
        for tag in dict.fromkeys(each.tags):
            defect = registry.read(tag).defect
            if "*" in tag or registry.read(tag).repairable:
                faulty = True
            elif defect and not (memory.is_label(tag) and tag in in_use):
                faulty = True
                message = f"in {name}, {explain(registry, Violation(defect, tag))}"
                yield Finding("dependant-unknown-tag", "warning", message, tag=tag)
        if not faulty and (lack := _lack(each, tag_sets, in_use)):
            yield Finding("dependant-matches-nothing", "warning", f"{name} {lack}")


def _lack(
    dependant: Document, tag_sets: Collection[frozenset[str]], in_use: frozenset[str]
) -> str | None:
    wanted, mode = set(dependant.tags), str(dependant.metadata.get("match") or "all_strict")
    listed = ", ".join(sorted(wanted))
    if isinstance(trigger := dependant.metadata.get("trigger"), dict):
        is_met = any(_satisfies(tags, trigger["tag_groups"]) for tags in tag_sets)
        return None if is_met else "has tag groups that no document meets"
    if not wanted or mode == "groups":  # Groups take the place of a model's tags.
        return None
    if mode.startswith("any"):
        return None if wanted & in_use else f"asks for any of {listed}, and no document has one"
    if any(wanted == tags if mode == "exact" else wanted <= tags for tags in tag_sets):
        return None
    return f"asks for {listed}, which no document has{' together' if len(wanted) > 1 else ''}"


def _satisfies(tags: frozenset[str], group: Any) -> bool:
    match group:
        case list(parts) | {"and": list(parts)}:
            return all(_satisfies(tags, part) for part in parts)
        case {"or": list(parts)}:
            return any(_satisfies(tags, part) for part in parts)
        case {"not": dict(part)}:
            return not _satisfies(tags, part)
        case {"tags": list(wanted)} if wanted and group.get("resolve") in (None, "exact"):
            match = group.get("match") or "any_strict"
            return recalls(RecallFilter.model_construct(tags=wanted, match=match), tags)
    return True  # Only the server can say what a fuzzy one finds.
