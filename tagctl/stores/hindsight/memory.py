"""A bank's facts and observations, and the settings that decide what a write does to them."""

from collections.abc import Iterator
from typing import Any

from tagctl.bank.labels import parse_label_groups
from tagctl.bank.memory import Fact, Memory, Observation
from tagctl.policy.document import Scopes
from tagctl.stores.hindsight.api import BankApi, Json, Reply, follows_scopes
from tagctl.stores.hindsight.listing import PAGE_ROWS


class _Unit(Reply):
    """A fact or an observation."""

    id: str
    fact_type: str | None = None
    document_id: str | None = None
    tags: frozenset[str] | None = None
    source_memory_ids: frozenset[str] | None = None
    consolidated_at: Any = None


def read_memory(api: BankApi, config: Json) -> Memory:
    """List every fact and observation of a bank that has this config."""
    facts, observations = [], []
    for row in api.list_route("/memories/list", limit=PAGE_ROWS):
        unit = api.parse(_Unit, row, "a fact")
        tags = unit.tags or frozenset()
        if unit.fact_type == "observation":
            observations.append(Observation(tags, unit.source_memory_ids or frozenset()))
        else:
            facts.append(Fact(unit.id, unit.document_id, tags, bool(unit.consolidated_at)))
    consolidates = config.get("enable_observations", True)
    return Memory(
        facts,
        observations,
        label_keys=label_keys(config),
        follows_scopes=follows_scopes(api),
        default_scopes=parse_scopes(config.get("default_observation_scopes")),
        facts_per_call=(config.get("consolidation_llm_batch_size") or 8) if consolidates else None,
        config_tags={key: frozenset(_listed_texts(value)) for key, value in config.items()},
    )


def label_keys(config: Json) -> frozenset[str]:
    """The namespaces in which a config's `entity_labels` put tags on facts."""
    groups = parse_label_groups(config.get("entity_labels"))
    return frozenset(group.key.lower() for group in groups if group.tags_facts)


def _listed_texts(value: Any) -> Iterator[str]:
    """The strings in a setting's lists, at any depth. That is where a setting names tags."""
    if isinstance(value, dict):
        for part in value.values():
            yield from _listed_texts(part)
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, str):
                yield item
            else:
                yield from _listed_texts(item)


def parse_scopes(given: Any) -> Scopes | str | None:
    """Read observation scopes, which are lists of tags or the name of a mode."""
    if isinstance(given, list):
        return tuple(tuple(scope) for scope in given if isinstance(scope, list)) or None
    return given if isinstance(given, str) else None
