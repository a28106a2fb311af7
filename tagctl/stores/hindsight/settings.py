"""What a plan can change in a bank besides documents: its config, directives and mental models."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from tagctl.bank.contract.settings import NEVER_NULL
from tagctl.policy.change import as_tags, value_in
from tagctl.policy.document import Document, Key, Kind, Notice
from tagctl.stores.hindsight.api import BankApi, Json, Reply, Request, escape
from tagctl.stores.interface import Edit

_PAGE = 1_000
# In a trigger or a bank's config, the strings in the lists below these keys are tags or globs.
_KEYS_OF_TAGS = ("tags", "scope", "scopes", "observation_scopes", "default_observation_scopes")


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
        yield replace(model, metadata={"match": match, "types": trigger.get("fact_types")})
        if groups := _with_leaves(model, "tag_group", "tag_groups", trigger.get("tag_groups")):
            yield replace(groups, metadata={"trigger": trigger, "types": trigger.get("fact_types")})


def list_config_tags(config: Json) -> Iterator[Document]:
    """Yield each key of a bank's config that names tags, such as `consolidation_strategies`."""
    for key, value in config.items():
        if setting := _with_leaves(Document(key, (), ""), "config_tags", key, value):
            yield replace(setting, metadata={"value": value})


def _with_leaves(subject: Document, kind: Kind, key: str, value: Any) -> Document | None:
    """Return a subject with the tags in a value, and a hash of the rest, if it has any tags."""
    leaves: list[str] = []

    def take(tag: str) -> str:
        leaves.append(tag)
        return ""

    shape = _with_tags(key, value, take)
    digest = hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()
    return replace(subject, kind=kind, tags=tuple(leaves), content_hash=digest) if leaves else None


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
    groups = _refilled("tag_groups", trigger["tag_groups"], edit.tags)
    path = f"/mental-models/{escape(edit.seen.id)}"
    return "PATCH", path, {"trigger": trigger | {"tag_groups": groups}}


def config_tags_request(edit: Edit) -> Request:
    """The request that replaces the tags in a config key, and keeps the rest of its value."""
    key = edit.seen.id
    value = _refilled(key, edit.seen.metadata["value"], edit.tags)
    return "PATCH", "/config", {"updates": {key: value}}


def _refilled(key: str, value: Any, tags: Iterable[str]) -> Any:
    left = iter(tags)
    return _with_tags(key, value, lambda _: next(left))


def _with_tags(key: str, value: Any, new: Callable[[str], str]) -> Any:
    """Return a key's value with each tag in it replaced, always in the same order."""
    if isinstance(value, dict):
        return {name: _with_tags(name, value[name], new) for name in sorted(value)}
    if not isinstance(value, list):
        return value
    items = []
    for item in value:
        is_tag = isinstance(item, str) and key in _KEYS_OF_TAGS
        items.append(new(item) if is_tag else _with_tags(key, item, new))
    return items
