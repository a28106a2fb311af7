"""What a plan can change in a bank besides documents: its config, directives and mental models."""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, cast

from tagctl.bank.contract.settings import NEVER_NULL
from tagctl.policy.change import as_tags, value_in
from tagctl.policy.document import Document, Key, Notice
from tagctl.stores.hindsight.api import BankApi, Json, Reply, Request, escape
from tagctl.stores.interface import Edit

_PAGE = 1_000


class _Config(Reply):
    config: Json
    overrides: Json


class _Tagged(Reply):
    """A directive or a mental model."""

    id: str
    name: str | None = None
    tags: tuple[str, ...] | None = None
    trigger: Json | None = None


def read_settings(api: BankApi, keys: Collection[Key]) -> Iterator[Document]:
    """Read config keys and named directives. Fails if the bank has gone: a PATCH would make it."""
    if names := [name for kind, name in keys if kind == "config"]:
        reply = api.parse(_Config, api.get_from_bank("/config"), "a config and its overrides")
        config, overrides = reply.config, reply.overrides
        for name in filter(config.__contains__, names):
            # The bank's own setting, so that a revert gives an inherited default back as one.
            # Some keys cannot be unset, and for those the value in force is the nearest thing.
            own = as_tags((config if name in NEVER_NULL else overrides).get(name))
            yield Document(name, own, "", kind="config", metadata={"in_force": config[name]})
    if names := [name for kind, name in keys if kind == "contract_directive"]:
        rows = list_directives(api)
        for name in names:
            yield _directive(name, [row for row in rows if row.get("name") == name])


def config_request(edit: Edit) -> Request:
    """The request that sets or unsets a config key."""
    return "PATCH", "/config", {"updates": {edit.seen.id: value_in(edit.tags)}}


def directive_request(edit: Edit) -> Request:
    """The request that creates, changes or deletes a directive of the contract."""
    directive, fields = edit.seen, value_in(edit.tags)
    if not directive.tags:
        return "POST", "/directives", {**fields, "name": directive.id}
    path = f"/directives/{escape(str(directive.metadata['id']))}"
    return ("DELETE", path, None) if fields is None else ("PATCH", path, fields)


def _directive(name: str, rows: list[Json]) -> Document:
    absent = Document(name, (), "", kind="contract_directive")
    if len(rows) > 1:
        message = f'{len(rows)} directives are named "{name}". Delete all but one'
        notice = Notice("duplicate-directive", message)
        return replace(absent, reachable=False, readable=False, notices=(notice,))
    if not rows:
        return absent
    fields = {field: rows[0].get(field) for field in ("content", "priority", "is_active")}
    fields["tags"] = sorted(rows[0].get("tags") or ())
    return replace(absent, tags=as_tags(fields), metadata={"id": rows[0]["id"]})


def list_directives(api: BankApi) -> list[Json]:
    """Every directive of the bank."""
    # By default inactive ones are hidden.
    return api.list_route("/directives", limit=_PAGE, active_only="false")


def list_tag_filters(api: BankApi) -> Iterator[Document]:
    """The directives, mental models and tag groups, which a document's PATCH leaves as they are."""
    for row in list_directives(api):
        each = api.parse(_Tagged, row, "a directive")
        yield Document(each.id, each.tags or (), "", kind="directive", name=each.name)
    # By default a mental model comes without its trigger.
    for row in api.list_route("/mental-models", limit=_PAGE, detail="content"):
        each = api.parse(_Tagged, row, "a mental model")
        model = Document(each.id, each.tags or (), "", kind="mental_model", name=each.name)
        trigger = each.trigger or {}
        match = "groups" if trigger.get("tag_groups") else trigger.get("tags_match")
        yield replace(model, metadata={"match": match})
        if leaves := tuple(_leaves(trigger.get("tag_groups"))):
            shape = _refilled(trigger["tag_groups"], iter([""] * len(leaves)))
            digest = hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()
            metadata = {"trigger": trigger}
            yield replace(
                model, kind="tag_group", tags=leaves, content_hash=digest, metadata=metadata
            )


def directive_tags_request(edit: Edit) -> Request:
    """The request that replaces a directive's tags."""
    return "PATCH", f"/directives/{escape(edit.seen.id)}", {"tags": list(edit.tags)}


def model_tags_request(edit: Edit) -> Request:
    """The request that replaces a mental model's tags."""
    return "PATCH", f"/mental-models/{escape(edit.seen.id)}", {"tags": list(edit.tags)}


def tag_group_request(edit: Edit) -> Request:
    """The request that replaces the leaves of a mental model's tag groups."""
    # The whole trigger, so that the rest of it is kept whether the server merges or replaces.
    trigger = cast(Json, edit.seen.metadata["trigger"])
    groups = _refilled(trigger["tag_groups"], iter(edit.tags))
    path = f"/mental-models/{escape(edit.seen.id)}"
    return "PATCH", path, {"trigger": trigger | {"tag_groups": groups}}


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
