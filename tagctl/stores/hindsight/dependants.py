"""Directives and mental models. A document's PATCH leaves their tags and filters as they were."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from tagctl.policy.document import Document
from tagctl.stores.hindsight.api import BankApi, Json, escape

_PAGE = 1_000


def list_directives(api: BankApi) -> list[Json]:
    # By default inactive ones are hidden.
    return api.list_route("/directives", limit=_PAGE, active_only="false")


def list_dependants(api: BankApi) -> Iterator[Document]:
    for row in list_directives(api):
        tags = tuple(row.get("tags") or ())
        yield Document(row["id"], tags, "", kind="directive", name=row.get("name"))
    # By default a mental model comes without its trigger.
    for row in api.list_route("/mental-models", limit=_PAGE, detail="content"):
        tags = tuple(row.get("tags") or ())
        trigger = row.get("trigger") or {}
        match = {"match": "groups" if trigger.get("tag_groups") else trigger.get("tags_match")}
        yield Document(
            row["id"], tags, "", metadata=match, kind="mental_model", name=row.get("name")
        )
        if leaves := tuple(_leaves(trigger.get("tag_groups"))):
            shape = _refilled(trigger["tag_groups"], iter([""] * len(leaves)))
            digest = hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()
            metadata = {"trigger": trigger}
            yield Document(
                row["id"], leaves, digest, metadata=metadata, kind="tag_group", name=row.get("name")
            )


def patch_for(dependant: Document, tags: Iterable[str]) -> tuple[str, Json]:
    """The path and the body that give a dependant these tags."""
    route = "directives" if dependant.kind == "directive" else "mental-models"
    path = f"/{route}/{escape(dependant.id)}"
    trigger = dependant.metadata.get("trigger")
    if not isinstance(trigger, dict):
        return path, {"tags": list(tags)}
    # The whole trigger, so that the rest of it is kept whether the server merges or replaces.
    return path, {"trigger": trigger | {"tag_groups": _refilled(trigger["tag_groups"], iter(tags))}}


def _leaves(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _leaves(item)
    elif isinstance(node, dict):
        for key in sorted(node):
            yield from node[key] if key == "tags" else _leaves(node[key])


def _refilled(node: Any, tags: Iterator[str]) -> Any:
    if isinstance(node, list):
        return [_refilled(item, tags) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: [next(tags) for _ in node[key]] if key == "tags" else _refilled(node[key], tags)
        for key in sorted(node)
    }
