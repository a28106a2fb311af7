"""A bank's facts and observations, and the settings that decide what a write does to them."""

import re
from typing import Any

from tagctl.policy.document import Scopes
from tagctl.policy.memory import Fact, Memory, Observation
from tagctl.registry.labels import parse_label_groups
from tagctl.stores.hindsight.api import BankApi, Json
from tagctl.stores.hindsight.listing import EVERYTHING

# From here on a PATCH takes observation_scopes, and spares observations whose scopes stay.
_SCOPES_SINCE = (1, 2)


def read_memory(api: BankApi, config: Json) -> Memory:
    facts, observations = [], []
    for row in api.list_route("/memories/list", limit=EVERYTHING):
        tags = frozenset(row.get("tags") or ())
        if row.get("fact_type") == "observation":
            observations.append(Observation(tags, frozenset(row.get("source_memory_ids") or ())))
        else:
            facts.append(
                Fact(row["id"], row.get("document_id"), tags, bool(row.get("consolidated_at")))
            )
    groups = parse_label_groups(config.get("entity_labels"))
    consolidates = config.get("enable_observations", True)
    return Memory(
        facts,
        observations,
        label_keys=frozenset(group.key.lower() for group in groups if group.tags_facts),
        follows_scopes=follows_scopes(api),
        default_scopes=parse_scopes(config.get("default_observation_scopes")),
        facts_per_call=(config.get("consolidation_llm_batch_size") or 8) if consolidates else None,
    )


def follows_scopes(api: BankApi) -> bool:
    version = re.findall(r"\d+", str(api.version))
    return tuple(map(int, version[:2])) >= _SCOPES_SINCE


def parse_scopes(given: Any) -> Scopes | str | None:
    if isinstance(given, list):
        return tuple(tuple(scope) for scope in given if isinstance(scope, list)) or None
    return given if isinstance(given, str) else None
