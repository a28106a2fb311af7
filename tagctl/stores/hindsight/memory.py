"""A bank's facts and observations, and the settings that decide what a write does to them."""

from functools import cache
from typing import Any

from tagctl.bank.labels import labelled_namespaces
from tagctl.bank.memory import OBSERVATION, Fact, Memory, Observation, Recalled
from tagctl.policy.document import Scopes
from tagctl.stores.hindsight.api import BankApi, Json, Reply, follows_scopes
from tagctl.stores.hindsight.listing import total_of

# A page of facts takes about 5 kB a row while it is read.
_PAGE_ROWS = 10_000
_MOST_SCOPES = 1_000
_MOST_TAGS = 10_000_000


class _Unit(Reply):
    """A fact or an observation."""

    id: str
    fact_type: str | None = None
    document_id: str | None = None
    text: str | None = None
    tags: tuple[str, ...] | None = None
    source_memory_ids: tuple[str, ...] | None = None
    consolidated_at: Any = None
    entities: Any = None

    @property
    def entity_names(self) -> list[str]:
        """Its entities, among which are its labels."""
        return str(self.entities).split(", ")


class _Scope(Reply):
    tags: frozenset[str]


class _Scopes(Reply):
    scopes: list[_Scope]


class _Tag(Reply):
    tag: str


class _Tags(Reply):
    items: list[_Tag]


def read_memory(api: BankApi, config: Json) -> Memory:
    """List every fact and observation of a bank that has this config."""
    facts, observations = {}, []
    shared_fact, shared_tags = cache(Fact), cache(frozenset[str])
    # By default, 0.10.2 gives facts of the same time in no fixed order.
    for row in api.each_of_route("/memories/list", limit=_PAGE_ROWS, time_field="created_at"):
        unit = api.parse(_Unit, row, "a fact")
        tags = shared_tags(unit.tags or ())
        if unit.fact_type == OBSERVATION:
            observations.append(Observation(tags, tuple(map(hash, unit.source_memory_ids or ()))))
            continue
        labels = shared_tags(tuple(tag for tag in unit.tags or () if tag in unit.entity_names))
        facts[hash(unit.id)] = shared_fact(
            unit.document_id, unit.fact_type or "world", tags, bool(unit.consolidated_at), labels
        )
    consolidates = config.get("enable_observations", True)
    return Memory(
        facts,
        observations,
        label_keys=labelled_namespaces(config),
        follows_scopes=follows_scopes(api),
        default_scopes=parse_scopes(config.get("default_observation_scopes")),
        facts_per_call=(config.get("consolidation_llm_batch_size") or 8) if consolidates else None,
    )


def facts_of(api: BankApi, document_id: str) -> list[Recalled]:
    """Return one document's facts, with their texts."""
    rows = api.list_route("/memories/list", document_id=document_id, limit=_PAGE_ROWS)
    units = [api.parse(_Unit, row, "a fact") for row in rows]
    return [
        Recalled(
            each.id, each.text or "", each.fact_type or "world", each.tags or (), (document_id,)
        )
        for each in units
        if each.document_id == document_id
    ]


def observation_scopes(api: BankApi) -> list[frozenset[str]]:
    """Return the tag sets that a bank's observations have, without listing those."""
    found: list[frozenset[str]] = []
    while True:
        page = api.get("/observations/scopes", limit=_MOST_SCOPES, offset=len(found))
        scopes = api.parse(_Scopes, page, "a list of scopes").scopes
        found += [each.tags for each in scopes]
        if not scopes or len(found) >= (total_of(page) or 0):
            return found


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
