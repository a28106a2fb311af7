"""A bank's facts and observations, and the settings that decide what a write does to them."""

from typing import Any

from tagctl.bank.labels import labelled_namespaces
from tagctl.bank.memory import Fact, Memory, Observation
from tagctl.policy.document import Scopes
from tagctl.stores.hindsight.api import BankApi, Json, Reply, follows_scopes
from tagctl.stores.hindsight.listing import PAGE_ROWS, total_of

_MOST_TAGS = 10_000_000


class _Unit(Reply):
    """A fact or an observation."""

    id: str
    fact_type: str | None = None
    document_id: str | None = None
    tags: frozenset[str] | None = None
    source_memory_ids: frozenset[str] | None = None
    consolidated_at: Any = None
    entities: Any = None


class _Tag(Reply):
    tag: str


class _Tags(Reply):
    items: list[_Tag]


def read_memory(api: BankApi, config: Json) -> Memory:
    """List every fact and observation of a bank that has this config."""
    facts, observations = [], []
    for row in api.list_route("/memories/list", limit=PAGE_ROWS):
        unit = api.parse(_Unit, row, "a fact")
        tags = unit.tags or frozenset()
        if unit.fact_type == "observation":
            observations.append(Observation(tags, unit.source_memory_ids or frozenset()))
        else:
            labels = tags.intersection(str(unit.entities).split(", "))
            facts.append(Fact(unit.id, unit.document_id, tags, bool(unit.consolidated_at), labels))
    consolidates = config.get("enable_observations", True)
    return Memory(
        facts,
        observations,
        label_keys=labelled_namespaces(config),
        follows_scopes=follows_scopes(api),
        default_scopes=parse_scopes(config.get("default_observation_scopes")),
        facts_per_call=(config.get("consolidation_llm_batch_size") or 8) if consolidates else None,
    )


def fact_tags(api: BankApi) -> frozenset[str]:
    """Return every tag that is on a fact or an observation, without listing those."""
    page = api.parse(_Tags, api.get("/tags", limit=_MOST_TAGS), "a list of tags")
    return frozenset(each.tag for each in page.items)


def count_observations(api: BankApi) -> int:
    """Return how many observations a bank has."""
    return total_of(api.get("/memories/list", type="observation", limit=1)) or 0


def parse_scopes(given: Any) -> Scopes | str | None:
    """Read observation scopes, which are lists of tags or the name of a mode."""
    if isinstance(given, list):
        return tuple(tuple(scope) for scope in given if isinstance(scope, list)) or None
    return given if isinstance(given, str) else None
