"""Check the contract's `config` as the server would, and for what the server lets through."""

from collections.abc import Collection
from typing import Any

from tagctl.bank.contract.labels import check_written_labels
from tagctl.bank.contract.settings import (
    NEVER_NULL,
    REFLECT_BUDGET,
    SETTINGS,
    VERSIONS,
    is_credential,
)
from tagctl.bank.contract.shape import LIST, MAPPING, fits, invalid, label, texts
from tagctl.errors import did_you_mean
from tagctl.registry.source import KeyPath, Source


def check_config(
    config: dict[str, Any], newer: Collection[str], source: Source, path: KeyPath = ("config",)
) -> None:
    good = {}
    for key, value in config.items():
        here = (*path, key)
        if key not in SETTINGS:
            _check_unknown(key, newer, here, source)
        elif value is None:
            _check_null(key, here, source)
        elif fits(value, SETTINGS[key], here, source):
            good[key] = value
            _check_value(key, value, here, source)
    _check_strategies(good, newer, path, source)
    least, most = good.get("recall_budget_min"), good.get("recall_budget_max")
    if least and most and least > most:
        invalid(source, (*path, "recall_budget_min"), "must not be above recall_budget_max.")


def _check_unknown(key: str, newer: Collection[str], path: KeyPath, source: Source) -> None:
    if is_credential(key):
        message = (
            f"{label(path)}: a bank cannot hold a credential or a provider's address. Remove it, "
            "set it in the server's environment, and replace any secret that was committed."
        )
        source.report("credential-setting", path, message)
    elif key not in newer:
        hint = did_you_mean(key.lower().removeprefix("hindsight_api_"), SETTINGS)
        message = (
            f'{label(path[:-1])}: "{key}" is not a bank setting in Hindsight {VERSIONS}.{hint} '
            "If your server is newer and has it, list it under newer_keys."
        )
        source.report("unknown-setting", path, message)


def _check_null(key: str, path: KeyPath, source: Source) -> None:
    if key == REFLECT_BUDGET:
        _no_budget("null leaves the server's default, normally -1, which", path, source)
    elif key in NEVER_NULL:
        invalid(source, path, "the server refuses null here. Give a value, or leave the key out.")


def _check_value(key: str, value: Any, path: KeyPath, source: Source) -> None:
    if key == REFLECT_BUDGET and value < 1:
        _no_budget(str(value), path, source)
    elif key.startswith("recall_budget_adaptive_") and value <= 0:
        invalid(source, path, "must be above 0.")
    elif key == "entity_labels":
        check_written_labels(value, path, source)
    elif key == "mcp_enabled_tools":
        texts(value, path, source)
    elif key == "default_observation_scopes" and isinstance(value, list):
        for index, scope in enumerate(value):
            if fits(scope, LIST, (*path, index), source):
                texts(scope, (*path, index), source)
    elif key == "default_timezone":
        _check_zone(value, path, source)


def _no_budget(subject: str, path: KeyPath, source: Source) -> None:
    message = f"{label(path)}: {subject} sets no finite budget. Give 1 or more, such as 4096."
    source.report("no-reflect-budget", path, message)


def _check_zone(name: str, path: KeyPath, source: Source) -> None:
    from zoneinfo import available_timezones

    # Windows has no zone database of its own, and then the server is the judge.
    if (zones := available_timezones() | {"UTC"}) != {"UTC"} and name not in zones:
        invalid(source, path, f"must be an IANA time zone.{did_you_mean(name, zones)}")


def _check_strategies(
    config: dict[str, Any], newer: Collection[str], path: KeyPath, source: Source
) -> None:
    """A strategy is more settings, and the server ignores a misspelt one without a word."""
    strategies = config.get("retain_strategies")
    if strategies is None:
        return
    for name, settings in strategies.items():
        here = (*path, "retain_strategies", name)
        if not name.strip():
            invalid(source, here[:-1], "a strategy's name must not be blank.")
        elif fits(settings, MAPPING, here, source):
            check_config(settings, newer, source, here)
    default = config.get("retain_default_strategy")
    if default and default not in strategies:
        problem = f"must name one of retain_strategies.{did_you_mean(default, strategies)}"
        invalid(source, (*path, "retain_default_strategy"), problem)
