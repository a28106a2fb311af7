"""The settings that Hindsight lets a bank override, and the check of a contract's `config`.

A live test holds the names, types and ranges to real servers.
"""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tagctl.bank.contract.model import LABEL_WARNING
from tagctl.errors import did_you_mean
from tagctl.registry.source import KeyPath, Source
from tagctl.registry.validate import valid_entries
from tagctl.util.validation import located, must_be

VERSIONS = "0.10.2 or 1.2.0"
REFLECT_BUDGET = "reflect_source_facts_max_tokens"
SCOPE_MODES = ("combined", "per_tag", "all_combinations", "shared")

# By ending, so that a provider added after these versions is caught too.
_CREDENTIAL = (
    r"(^|_)(api_?key|account_key|access_key(_id)?|(?<!max_)token(_path)?|secret(_key)?|password"
    r"|client_id|base_url|database_url|litellmrouter_config|(llm|reranker)_members|chatgpt_home)$"
)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank.")
    return text


def _above_zero(number: float) -> float:
    if number <= 0:
        raise ValueError("must be above 0.")
    return number


def _known_time_zone(name: str) -> str:
    from zoneinfo import available_timezones

    zones = available_timezones() | {"UTC"}
    # Windows has no zone database of its own, and then the server is the judge.
    if len(zones) > 1 and name not in zones:
        raise ValueError(f"must be an IANA time zone.{did_you_mean(name, zones)}")
    return name


def _listed_scopes(given: Any) -> Any:
    """Return the scopes that are spelt out as lists of tags. A mode's name spells out none."""
    if isinstance(given, list):
        return given
    if given in SCOPE_MODES:
        return []
    hint = did_you_mean(given.strip().lower(), SCOPE_MODES) if isinstance(given, str) else ""
    raise ValueError(f"must be one of {', '.join(SCOPE_MODES)} or a list.{hint}")


NotBlank = Annotated[str, AfterValidator(_not_blank)]
_Whole = Annotated[int, must_be("a whole number")]
_Positive = Annotated[int, Field(ge=1), must_be("a whole number, 1 or more")]
_Count = Annotated[int, Field(ge=0), must_be("a whole number, 0 or more")]
_Limit = Annotated[int, Field(ge=-1), must_be("a whole number, -1 or more")]
_Trait = Annotated[int, Field(ge=1, le=5), must_be("a whole number from 1 to 5")]
_Ratio = Annotated[int | float, must_be("a number"), AfterValidator(_above_zero)]
_Scopes = Annotated[list[list[str]], BeforeValidator(_listed_scopes)]
_ListOrMapping = Annotated[list[Any] | dict[str, Any], must_be("a list or a mapping")]


class _ServerModel(BaseModel):
    """A mapping that goes to the server as written. Keys that are not declared pass."""

    model_config = ConfigDict(strict=True, defer_build=True)


class _RecallBudget(_ServerModel):
    """The server refuses null for these, so an override of one cannot be taken away by itself."""

    recall_budget_function: Literal["fixed", "adaptive"] | None = None
    recall_budget_fixed_low: _Positive | None = None
    recall_budget_fixed_mid: _Positive | None = None
    recall_budget_fixed_high: _Positive | None = None
    recall_budget_adaptive_low: _Ratio | None = None
    recall_budget_adaptive_mid: _Ratio | None = None
    recall_budget_adaptive_high: _Ratio | None = None
    recall_budget_min: _Positive | None = None
    recall_budget_max: _Positive | None = None


class _NewerSettings(_ServerModel):
    """The settings that Hindsight 1.2.0 has and 0.10.2 lacks."""

    consolidation_use_decision_model: bool | None = None
    default_observation_scopes: _Scopes | None = None
    default_timezone: Annotated[str, AfterValidator(_known_time_zone)] | None = None
    mental_model_delta_use_decision_model: bool | None = None
    mental_model_refresh_use_decision_model: bool | None = None
    recall_decision_model_dedup: bool | None = None
    recall_decision_model_prune: bool | None = None
    recall_prefer_observations: bool | None = None
    reflect_use_decision_model: bool | None = None


class BankSettings(_RecallBudget, _NewerSettings):
    """Every setting that a bank can override. Null asks for no override."""

    # Retain
    retain_mission: str | None = None
    retain_custom_instructions: str | None = None
    retain_extraction_mode: Literal["concise", "verbose", "custom", "verbatim", "chunks"] | None = (
        None
    )
    retain_chunk_size: _Positive | None = None
    retain_structured_chunk_size: _Positive | None = None
    retain_chunk_batch_size: _Positive | None = None
    retain_max_attachments_per_chunk: _Positive | None = None
    retain_default_strategy: str | None = None
    retain_strategies: dict[str, Any] | None = None
    entity_labels: _ListOrMapping | None = None
    entities_allow_free_form: bool | None = None
    store_document_text: bool | None = None
    memory_defense: dict[str, Any] | None = None
    # Observations
    observations_mission: str | None = None
    enable_observations: bool | None = None
    enable_auto_consolidation: bool | None = None
    consolidation_llm_batch_size: _Positive | None = None
    consolidation_llm_parallelism: _Positive | None = None
    consolidation_max_memories_per_round: _Count | None = None
    consolidation_source_facts_max_tokens: _Limit | None = None
    consolidation_source_facts_max_tokens_per_observation: _Limit | None = None
    consolidation_strategies: list[Any] | None = None
    max_observations_per_scope: _Limit | None = None
    observation_scope_limits: list[Any] | None = None
    # Reflect
    reflect_mission: str | None = None
    reflect_source_facts_max_tokens: _Whole | None = None
    reflect_default_options: dict[str, Any] | None = None
    disposition_skepticism: _Trait | None = None
    disposition_literalism: _Trait | None = None
    disposition_empathy: _Trait | None = None
    mental_model_min_refresh_interval_seconds: _Count | None = None
    knowledge_page_default_trigger: dict[str, Any] | None = None
    # Recall
    enable_graph_retrieval: bool | None = None
    enable_reranking: bool | None = None
    enable_temporal_retrieval: bool | None = None
    enable_text_search: bool | None = None
    recall_include_chunks: bool | None = None
    recall_max_tokens: _Count | None = None
    recall_chunks_max_tokens: _Count | None = None
    # The rest
    audit_log_enabled: bool | None = None
    llm_gemini_safety_settings: list[Any] | None = None
    mcp_enabled_tools: list[str] | None = None


SETTINGS = frozenset(BankSettings.model_fields)
NEVER_NULL = frozenset(_RecallBudget.model_fields)
ONLY_IN_1_2 = frozenset(_NewerSettings.model_fields)


class _LabelValue(_ServerModel):
    """One value of an entity label."""

    value: NotBlank
    description: str = ""


class _LabelGroup(_ServerModel):
    """One entity label, with its values."""

    key: NotBlank
    description: str = ""
    type: Literal["value", "multi-values", "text", "multi-text", "map"] = "value"
    optional: bool = True
    tag: bool = False
    values: list[_LabelValue] = []
    fields: dict[str, Any] = {}


class _WrappedLabels(_ServerModel):
    """The form of `entity_labels` that has its list under a key."""

    attributes: list[Any]


def check_config(
    config: Any, newer_keys: Collection[str], source: Source, path: KeyPath = ("config",)
) -> None:
    """Report the settings that the server would refuse, and the mistakes that it would take."""
    valid = valid_entries(BankSettings, config, path, source)
    if not isinstance(config, dict):
        return
    for key, value in config.items():
        if key not in SETTINGS:
            _check_unknown_key(key, newer_keys, path, source)
        elif value is None and key in NEVER_NULL:
            problem = "the server refuses null here. Give a value, or leave the key out."
            source.report_invalid((*path, key), problem)
    if REFLECT_BUDGET in valid:
        _check_reflect_budget(valid[REFLECT_BUDGET], (*path, REFLECT_BUDGET), source)
    if valid.get("entity_labels") is not None:
        _check_labels(valid["entity_labels"], (*path, "entity_labels"), source)
    if valid.get("retain_strategies") is not None:
        _check_strategies(valid, newer_keys, path, source)
    least, most = valid.get("recall_budget_min"), valid.get("recall_budget_max")
    if least and most and least > most:
        source.report_invalid((*path, "recall_budget_min"), "must not be above recall_budget_max.")


def _check_unknown_key(
    key: str, newer_keys: Collection[str], parent: KeyPath, source: Source
) -> None:
    path = (*parent, key)
    if re.search(_CREDENTIAL, key.lower()):
        problem = (
            "a bank cannot hold a credential or a provider's address. Remove it, "
            "set it in the server's environment, and replace any secret that was committed."
        )
        source.report("credential-setting", path, located(path, problem))
    elif key not in newer_keys:
        hint = did_you_mean(key.lower().removeprefix("hindsight_api_"), SETTINGS)
        problem = (
            f'"{key}" is not a bank setting in Hindsight {VERSIONS}.{hint} '
            "If your server is newer and has it, list it under newer_keys."
        )
        source.report("unknown-setting", path, located(parent, problem))


def _check_reflect_budget(budget: int | None, path: KeyPath, source: Source) -> None:
    if budget is None:
        subject = "null leaves the server's default, normally -1, which"
    elif budget < 1:
        subject = str(budget)
    else:
        return
    problem = f"{subject} sets no finite budget. Give 1 or more, such as 4096."
    source.report("no-reflect-budget", path, located(path, problem))


def _check_labels(groups: Any, path: KeyPath, source: Source) -> None:
    if isinstance(groups, dict):
        groups = valid_entries(_WrappedLabels, groups, path, source).get("attributes", [])
        path = (*path, "attributes")
    for index, group in enumerate(groups):
        if valid_entries(_LabelGroup, group, (*path, index), source).get("tag"):
            source.report("labels-tag-facts", (*path, index, "tag"), LABEL_WARNING, "warning")


def _check_strategies(
    config: dict[str, Any], newer_keys: Collection[str], path: KeyPath, source: Source
) -> None:
    """Check each retain strategy as more settings: the server silently ignores a misspelt one."""
    strategies, place = config["retain_strategies"], (*path, "retain_strategies")
    for name, settings in strategies.items():
        if name.strip():
            check_config(settings, newer_keys, source, (*place, name))
        else:
            source.report_invalid(place, "a strategy's name must not be blank.")
    default = config.get("retain_default_strategy")
    if default and default not in strategies:
        problem = f"must name one of retain_strategies.{did_you_mean(default, strategies)}"
        source.report_invalid((*path, "retain_default_strategy"), problem)
