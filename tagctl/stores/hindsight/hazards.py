"""What a write to a bank would do for good, read from its config, its version and its facts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tagctl.bank.irreversible import Hazards
from tagctl.bank.labels import is_in, labelled_namespaces, own_labelled_namespaces
from tagctl.bank.memory import Memory
from tagctl.policy.document import Document
from tagctl.registry.tags import name_of
from tagctl.stores.hindsight.api import BankApi, Json, follows_scopes, is_too_old
from tagctl.stores.hindsight.memory import count_observations, fact_tags
from tagctl.util.patterns import glob_matches


def read_hazards(
    api: BankApi,
    config: Json,
    documents: Callable[[], Iterable[Document]],
    read_memory: Callable[[], Memory],
) -> Hazards:
    """Read a bank's hazards. Its facts are listed unless none has a tag that could be a label."""
    labelled = labelled_namespaces(config)
    # A PATCH spares the bank's own labels, and not a strategy's. An old server spares none.
    spared = own_labelled_namespaces(config)
    if api.version is None or is_too_old(api):
        spared = frozenset()
    on_facts = fact_tags(api)
    labels = frozenset(tag for tag in on_facts if is_in(labelled, tag))
    hazards = Hazards(
        labelled, labelled - spared, labels=labels, follows_scopes=follows_scopes(api)
    )

    others = {tag for tag in on_facts - labels if ":" in tag}
    if not others and not (_is_capped(config) and count_observations(api)):
        return hazards
    memory = read_memory()
    suspects = [fact for fact in memory.counts if not others.isdisjoint(fact.labels)]
    own_tags = {each.id: each.tags for each in documents()} if suspects else {}
    former: dict[str, frozenset[str]] = {}
    for fact in suspects:
        own = own_tags.get(fact.document or "", ())
        if found := fact.labels.intersection(others).difference(own):
            names = {name_of(tag) for tag in found}
            former[fact.document or ""] = frozenset(
                names.union(former.get(fact.document or "", ()))
            )
            labels |= found
    return replace(hazards, former=former, labels=labels, observed=_observed(config, memory))


def waits_to_be_asked(config: Json) -> bool:
    """Whether a bank makes observations, but only when it is told to."""
    is_automatic = config.get("enable_auto_consolidation", True)
    return bool(config.get("enable_observations", True)) and not is_automatic


def _observed(config: Json, memory: Memory) -> frozenset[str]:
    """Return the documents behind the observations of scopes that have more than they may."""
    counts = Counter(each.tags for each in memory.observations)
    over = {scope for scope, count in counts.items() if 0 <= _cap(config, scope) < count}
    doomed = (each for each in memory.observations if each.tags in over)
    return frozenset(fact.document or "" for each in doomed for fact in memory.cited_by(each))


def _is_capped(config: Json) -> bool:
    return _cap(config, frozenset()) >= 0 or any(cap >= 0 for _, _, cap in _cap_rules(config))


def _cap(config: Json, scope: frozenset[str]) -> int:
    """Return how many observations the server will make under these tags, or -1 for any number."""
    if not config.get("enable_observations", True):
        return 0
    for globs, is_exact, cap in _cap_rules(config):
        matched = [{tag for tag in scope if glob_matches(glob, tag)} for glob in globs]
        if all(matched) and not (is_exact and scope.difference(*matched)):
            return cap
    bank_wide = config.get("max_observations_per_scope")
    return bank_wide if isinstance(bank_wide, int) else -1


def _cap_rules(config: Json) -> Iterator[tuple[list[str], bool, int]]:
    """Yield each rule's globs, whether they must cover the whole scope, and its cap."""
    for strategy in config.get("consolidation_strategies") or ():
        match strategy:
            case {"scopes": list(patterns), "max_observations_per_scope": int(cap)}:
                for each in patterns:
                    if isinstance(each, dict) and each.get("tags"):
                        yield each["tags"], each.get("tags_match") == "exact", cap
    for rule in config.get("observation_scope_limits") or ():
        match rule:
            case {"scope": [_, *_] as globs, "limit": int(cap)}:
                yield list(globs), True, cap
