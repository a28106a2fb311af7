"""A recall from a bank, and the one that asks whether the guard is on. Neither changes anything."""

from collections.abc import Sequence

from tagctl.bank.filters import Group
from tagctl.bank.memory import Recalled
from tagctl.bank.probe import ANSWERS, PROBE
from tagctl.errors import Incomplete
from tagctl.stores.hindsight.api import BankApi, Json, Reply

# Enough for every candidate that the server ranks, so that one recall shows the whole order.
_MOST_TOKENS = 1_000_000


class _Result(Reply):
    id: str
    text: str
    type: str | None = None
    tags: tuple[str, ...] | None = None
    document_id: str | None = None
    source_fact_ids: tuple[str, ...] | None = None


class _Results(Reply):
    results: list[_Result]
    source_facts: dict[str, _Result] | None = None


def recall(
    api: BankApi, query: str, groups: Sequence[Group], types: Sequence[str]
) -> list[Recalled]:
    """Return what a query finds among the memories that pass the groups, the best first."""
    include = {"entities": None, "source_facts": {"max_tokens": -1}}
    body: Json = {"query": query, "max_tokens": _MOST_TOKENS, "include": include}
    if len(groups) == 1 and "tags" in groups[0]:
        body |= {"tags": groups[0]["tags"], "tags_match": groups[0]["match"]}
    elif groups:
        body["tag_groups"] = groups
    if types:
        body["types"] = types
    reply = api.parse(_Results, api.recall(body), "the results of a recall")
    sources, found = reply.source_facts or {}, []
    for each in reply.results:
        cited = [sources[id] for id in each.source_fact_ids or () if id in sources]
        documents = tuple(sorted({f.document_id for f in (each, *cited) if f.document_id}))
        tags = tuple(sorted(each.tags or ()))
        found.append(Recalled(each.id, each.text, each.type or "world", tags, documents))
    return found


def ask_guard(api: BankApi) -> str | None:
    """Return the guard's answer about this bank, or None if no guard answers."""
    try:
        api.recall(
            {"query": "tagctl", "tags": [PROBE], "tags_match": "all_strict", "budget": "low"}
        )
    except Incomplete as error:
        for answer in ANSWERS:
            if answer in str(error):
                return answer
        raise
    return None
