"""A bank's settings against its contract: what has drifted, and the change that mends it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tagctl.bank.contract.model import Contract
from tagctl.bank.labels import with_other_groups
from tagctl.findings import Finding, Severity
from tagctl.policy.change import Change, Origin, as_tags, set_to, value_in
from tagctl.policy.document import Document, Key

_LONGEST_QUOTED = 80


def governed(contract: Contract) -> list[Key]:
    """The settings that the contract names."""
    config: list[Key] = [("config", key) for key in contract.config]
    return [*config, *(("contract_directive", name) for name in contract.directives)]


def mend(contract: Contract, setting: Document) -> Change | None:
    """The change that meets the contract, if one is needed. A default that agrees is left."""
    wanted = _wanted(contract, setting.key, setting.tags)
    in_force = as_tags(setting.metadata.get("in_force"))
    if wanted == setting.tags or (wanted and wanted == in_force) or not setting.reachable:
        return None
    return set_to(setting, wanted, Origin.CONTRACT)


def drift(contract: Contract, settings: Mapping[Key, Document]) -> Iterator[Finding]:
    """An error for each setting that differs from the contract, or cannot be brought to it."""
    for key in governed(contract):
        setting = settings.get(key)
        if setting and (change := mend(contract, setting)):
            code = "config-drift" if setting.kind == "config" else "directive-drift"
            yield _finding(contract, key, code, "error", _difference(setting, change))
    yield from unmendable(contract, settings, "error")


def unmendable(
    contract: Contract, settings: Mapping[Key, Document], severity: Severity
) -> Iterator[Finding]:
    """A finding for each governed setting that no plan can mend."""
    for key in governed(contract):
        if key not in settings:
            message = f'this server has no config key "{key[1]}". Upgrade it, or drop the key'
            yield _finding(contract, key, "unknown-config-key", severity, message)
        for notice in settings[key].notices if key in settings else ():
            yield _finding(contract, key, notice.code, severity, notice.message)


def contract_objection(contract: Contract, bank: str | None, change: Change) -> str | None:
    """Why a plan may not set this, if it may not."""
    if bank is None or not contract.covers(bank) or change.key not in governed(contract):
        return f'the bank contract does not govern "{change.id}" here.'
    if change.becomes != _wanted(contract, change.key, change.was or ()):
        return f'this is not the value that the bank contract gives "{change.id}".'
    return None


def in_brief(value: Any) -> str:
    """A value as JSON, shortened for a message."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTED else f"{text[:_LONGEST_QUOTED]}…"


def _wanted(contract: Contract, key: Key, present: tuple[str, ...]) -> tuple[str, ...]:
    kind, name = key
    if key == ("config", "entity_labels"):
        return as_tags(with_other_groups(contract.config[name], value_in(present)))
    if kind == "config":
        return as_tags(contract.config[name])
    fields = value_in(present)
    # A new directive gets the server's defaults, and they are spelt out so that it reads back.
    kept = fields if isinstance(fields, dict) else {"priority": 0, "is_active": True, "tags": []}
    return as_tags({**kept, **contract.directives[name]})


def _difference(setting: Document, change: Change) -> str:
    has, wanted = value_in(change.was), value_in(change.becomes)
    if setting.kind == "config":
        should = "the server's default" if wanted is None else in_brief(wanted)
        has = setting.metadata.get("in_force")
        return (
            f"{setting.id} is {'unset' if has is None else in_brief(has)}, and should be {should}"
        )
    if has is None:
        return f'the directive "{setting.id}" is missing'
    fields = ", ".join(name for name in wanted if has.get(name) != wanted[name])
    return f'the directive "{setting.id}" differs from the contract in {fields}'


def _finding(contract: Contract, key: Key, code: str, severity: Severity, message: str) -> Finding:
    line = contract.lines.get((key[0].removeprefix("contract_"), key[1]))
    return Finding(code, severity, message, file=contract.file, line=line)
