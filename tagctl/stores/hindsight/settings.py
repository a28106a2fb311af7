"""A bank's config keys and its directives by name, as subjects that a plan can change."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from tagctl.bank.contract.settings import NEVER_NULL
from tagctl.errors import Incomplete
from tagctl.policy.document import Document, Key, Notice
from tagctl.policy.setting_values import as_tags, value_in
from tagctl.stores.hindsight.api import BankApi, Json, Request, escape
from tagctl.stores.hindsight.dependants import list_directives


def read_settings(api: BankApi, keys: Collection[Key]) -> Iterator[Document]:
    """A config PATCH would create a bank that has gone. The read before it fails instead."""
    if names := [name for kind, name in keys if kind == "config"]:
        reply = api.get_from_bank("/config")
        config, overrides = reply.get("config"), reply.get("overrides")
        if not isinstance(config, dict) or not isinstance(overrides, dict):
            raise Incomplete(f"{api.target}/config did not answer with a config and its overrides")
        for name in filter(config.__contains__, names):
            # The bank's own setting, so that a revert gives an inherited default back as one.
            # Some keys cannot be unset, and for those the value in force is the nearest thing.
            own = as_tags((config if name in NEVER_NULL else overrides).get(name))
            yield Document(name, own, "", kind="config", metadata={"in_force": config[name]})
    if names := [name for kind, name in keys if kind == "contract_directive"]:
        rows = list_directives(api)
        for name in names:
            yield _directive(name, [row for row in rows if row.get("name") == name])


def request_for(setting: Document, tags: tuple[str, ...]) -> Request:
    value = value_in(tags)
    if setting.kind == "config":
        return "PATCH", "/config", {"updates": {setting.id: value}}
    if not setting.tags:
        return "POST", "/directives", {**value, "name": setting.id}
    path = f"/directives/{escape(str(setting.metadata['id']))}"
    return ("DELETE", path, None) if value is None else ("PATCH", path, value)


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
