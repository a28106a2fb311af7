"""What an audit finds beyond documents: in facts, scopes, dependants and recall filters."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from shlex import quote

from tagctl.bank.filters import Group, groups_for, matches
from tagctl.bank.memory import OBSERVATION, Memory
from tagctl.config import RecallFilter
from tagctl.errors import did_you_mean
from tagctl.findings import Finding
from tagctl.policy.change import namespace_name
from tagctl.policy.check import MISSING_REQUIRED, Violation, new_violations
from tagctl.policy.document import Document
from tagctl.policy.explain import explain
from tagctl.reconcile.dependants import describe
from tagctl.registry.model import Registry

# Below this share of documents, a strict filter finds less than no filter at all.
STRICT_NEEDS_PERCENT = 60
TagSets = Collection[frozenset[str]]


def label_findings(registry: Registry, memory: Memory, document: Document) -> Iterator[Finding]:
    """Yield an error for each way in which a document's facts break the registry."""
    own = set(document.tags)
    causes: set[tuple[str, str]] = set()
    for fact in memory.by_document.get(document.id, ()):
        for violation in new_violations(registry, own, fact.tags) if fact.tags != own else ():
            if violation.code != MISSING_REQUIRED:
                at_fault = violation.subject if violation.subject in fact.tags else ""
                causes.add((f"on facts, {explain(registry, violation)}", at_fault))
    for message, tag in sorted(causes):
        yield Finding("fact-violation", "error", message, document.id, tag or None)


def drift_findings(
    registry: Registry, memory: Memory, document: Document, target: str
) -> Iterator[Finding]:
    """Yield an error for each tag in which facts differ from their document, but for labels."""
    own = set(document.tags)
    causes: set[tuple[str, str]] = set()
    for fact in memory.by_document.get(document.id, ()):
        for tag in own - fact.tags:
            causes.add((f'facts lack "{tag}", which their document has', tag))
        for tag in fact.tags - own:
            if not (memory.is_label(tag) or tag in fact.labels):
                causes.add((f'facts carry "{tag}", which their document lacks', tag))
    for message, tag in sorted(causes):
        remedy = _remedy_for_drift(registry, memory, document, quote(target))
        yield Finding("fact-drift", "error", f"{message}. {remedy}", document.id, tag)


def scope_findings(
    registry: Registry, documents: Iterable[Document], in_use: Collection[str]
) -> Iterator[Finding]:
    """Yield a warning for each tag in a document's observation scopes that seems a slip."""
    for document in documents:
        for tag in dict.fromkeys(entry for scope in document.explicit_scopes for entry in scope):
            if tag not in document.tags and (slip := _slip(registry, tag, in_use)):
                message = f"in its observation scopes, {slip}"
                yield Finding("dependant-unknown-tag", "warning", message, document.id, tag)


def dependant_findings(
    registry: Registry,
    dependants: Iterable[Document],
    of_facts: TagSets,
    of_observations: Callable[[], TagSets],
) -> Iterator[Finding]:
    """Yield a warning for each dependant that names an unknown tag, or that matches nothing."""
    in_use = frozenset[str]().union(*of_facts)
    for each in dependants:
        name, is_faulty = describe(each), False
        for tag in dict.fromkeys(each.tags):
            reading = registry.read(tag)
            is_faulty |= "*" in tag or reading.repairable
            is_checked = each.kind == "config_tags" or reading.defect
            if is_checked and (slip := _slip(registry, tag, in_use)):
                is_faulty = True
                yield Finding("dependant-unknown-tag", "warning", f"in {name}, {slip}", tag=tag)
        group = _filter_of(each)
        if is_faulty or group is None:
            continue
        if each.metadata.get("types") == [OBSERVATION]:
            tag_sets, kind = of_observations(), "observation"
        else:
            tag_sets, kind = of_facts, "document"
        if not any(matches(group, tags) for tags in tag_sets):
            yield Finding("dependant-matches-nothing", "warning", f"{name} {_lack(group, kind)}")


def strict_filter_findings(
    registry: Registry,
    filters: Mapping[str, RecallFilter],
    documents: int,
    covered: Mapping[str, int],
) -> Iterator[Finding]:
    """Yield a warning for each strict filter in a namespace that too few documents have."""
    for name, recall in filters.items():
        is_strict = recall.match.endswith("_strict") or recall.match == "exact"
        for namespace in sorted({namespace_name(registry, tag) for tag in recall.tags}):
            count = covered.get(namespace, documents)
            if is_strict and 100 * count < STRICT_NEEDS_PERCENT * documents:
                lenient = recall.model_copy(update={"match": "or_none"})
                groups = groups_for(registry, lenient, list(registry.listed_tags()))
                for_agents = (
                    f", or for an agent tag_groups = {json.dumps(groups)}" if groups else ""
                )
                message = (
                    f'the recall filter "{name}" is strict, so it hides the {documents - count:,} '
                    f"of {documents:,} documents that have no {namespace}. To let undecided "
                    f'memories through, use match = "or_none"{for_agents}'
                )
                yield Finding("strict-filter-hides", "warning", message, namespace=namespace)


def _slip(registry: Registry, tag: str, in_use: Collection[str]) -> str | None:
    """Return what is wrong with a tag that no document has, if it seems a mistake."""
    reading = registry.read(tag)
    if "*" in tag or reading.repairable or tag in in_use:
        return None
    if reading.defect:
        return explain(registry, Violation(reading.defect, tag))
    name = namespace_name(registry, tag)
    values = [each.removeprefix(name) for each in in_use if each.startswith(f"{name}:")]
    hint = did_you_mean(tag.removeprefix(name), values).replace('":', f'"{name}:')
    return (
        f'"{tag}" is on no document.{hint}' if hint and tag not in registry.listed_tags() else None
    )


def _filter_of(dependant: Document) -> Group | None:
    """Return what a dependant asks of a memory's tags, if tagctl can tell."""
    if isinstance(trigger := dependant.metadata.get("trigger"), dict):
        # Only the server can say what a fuzzy leaf finds.
        is_fuzzy = '"resolve": "fuzzy"' in json.dumps(trigger["tag_groups"])
        return None if is_fuzzy else {"and": trigger["tag_groups"]}
    mode = str(dependant.metadata.get("match") or "all_strict")
    if not dependant.tags or mode == "groups" or dependant.kind == "config_tags":
        return None
    # What a loose mode adds, the untagged memories, is not what its tags ask for.
    strict = mode if mode == "exact" else f"{mode.removesuffix('_strict')}_strict"
    return {"tags": sorted(set(dependant.tags)), "match": strict}


def _lack(group: Group, kind: str) -> str:
    if "tags" not in group:
        return f"has tag groups that no {kind} meets"
    listed = ", ".join(group["tags"])
    if group["match"] == "any_strict":
        return f"asks for any of {listed}, and no {kind} has one"
    return f"asks for {listed}, which no {kind} has{' together' if group['tags'][1:] else ''}"


def _remedy_for_drift(registry: Registry, memory: Memory, document: Document, target: str) -> str:
    """Only a real change of a document's tags copies them to its facts."""
    own = set(document.tags)
    edits = [("--remove", tag, own - {tag}) for tag in document.tags]
    edits += [("--add", tag, own | {tag}) for tag in registry.listed_tags() if tag not in own]
    for flag, tag, after in edits:
        broken = [v for v in new_violations(registry, own, after) if v.code != MISSING_REQUIRED]
        if not (broken or registry.read(tag).external or memory.is_label(tag)):
            edit = f"tagctl tag {target} {flag} {quote(tag)} --apply -- {quote(document.id)}"
            undo = f"tagctl revert {target} && tagctl apply {target}"
            return f"A change and its revert copy the tags over: {edit} && {undo}"
    return "Retain the document again to copy its tags over"
