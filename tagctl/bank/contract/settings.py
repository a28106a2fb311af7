"""The settings that Hindsight lets a bank override. A live test holds this to real servers."""

import re

from tagctl.bank.contract.shape import FLAG, LIST, MAPPING, TEXT, Shape

VERSIONS = "0.10.2 or 1.2.0"
REFLECT_BUDGET = "reflect_source_facts_max_tokens"

_POSITIVE = Shape((int,), least=1)
_COUNT = Shape((int,), least=0)
_LIMIT = Shape((int,), least=-1)
_TRAIT = Shape((int,), least=1, most=5)
_RATIO = Shape((float,))

# The server refuses null for these, so an override of one cannot be taken away by itself.
NEVER_NULL = {
    "recall_budget_function": Shape((str,), choices=("fixed", "adaptive")),
    "recall_budget_fixed_low": _POSITIVE,
    "recall_budget_fixed_mid": _POSITIVE,
    "recall_budget_fixed_high": _POSITIVE,
    "recall_budget_adaptive_low": _RATIO,
    "recall_budget_adaptive_mid": _RATIO,
    "recall_budget_adaptive_high": _RATIO,
    "recall_budget_min": _POSITIVE,
    "recall_budget_max": _POSITIVE,
}

# Hindsight 0.10.2 has none of these.
ONLY_IN_1_2 = {
    "consolidation_use_decision_model": FLAG,
    "default_observation_scopes": Shape(
        (str, list), choices=("combined", "per_tag", "all_combinations", "shared")
    ),
    "default_timezone": TEXT,
    "mental_model_delta_use_decision_model": FLAG,
    "mental_model_refresh_use_decision_model": FLAG,
    "recall_decision_model_dedup": FLAG,
    "recall_decision_model_prune": FLAG,
    "recall_prefer_observations": FLAG,
    "reflect_use_decision_model": FLAG,
}

SETTINGS = {
    # Retain
    "retain_mission": TEXT,
    "retain_custom_instructions": TEXT,
    "retain_extraction_mode": Shape(
        (str,), choices=("concise", "verbose", "custom", "verbatim", "chunks")
    ),
    "retain_chunk_size": _POSITIVE,
    "retain_structured_chunk_size": _POSITIVE,
    "retain_chunk_batch_size": _POSITIVE,
    "retain_max_attachments_per_chunk": _POSITIVE,
    "retain_default_strategy": TEXT,
    "retain_strategies": MAPPING,
    "entity_labels": Shape((list, dict)),
    "entities_allow_free_form": FLAG,
    "store_document_text": FLAG,
    "memory_defense": MAPPING,
    # Observations
    "observations_mission": TEXT,
    "enable_observations": FLAG,
    "enable_auto_consolidation": FLAG,
    "consolidation_llm_batch_size": _POSITIVE,
    "consolidation_llm_parallelism": _POSITIVE,
    "consolidation_max_memories_per_round": _COUNT,
    "consolidation_source_facts_max_tokens": _LIMIT,
    "consolidation_source_facts_max_tokens_per_observation": _LIMIT,
    "consolidation_strategies": LIST,
    "max_observations_per_scope": _LIMIT,
    "observation_scope_limits": LIST,
    # Reflect
    "reflect_mission": TEXT,
    REFLECT_BUDGET: Shape((int,)),
    "reflect_default_options": MAPPING,
    "disposition_skepticism": _TRAIT,
    "disposition_literalism": _TRAIT,
    "disposition_empathy": _TRAIT,
    "mental_model_min_refresh_interval_seconds": _COUNT,
    "knowledge_page_default_trigger": MAPPING,
    # Recall
    "enable_graph_retrieval": FLAG,
    "enable_reranking": FLAG,
    "enable_temporal_retrieval": FLAG,
    "enable_text_search": FLAG,
    "recall_include_chunks": FLAG,
    "recall_max_tokens": _COUNT,
    "recall_chunks_max_tokens": _COUNT,
    **NEVER_NULL,
    # The rest
    "audit_log_enabled": FLAG,
    "llm_gemini_safety_settings": LIST,
    "mcp_enabled_tools": LIST,
    **ONLY_IN_1_2,
}

# By ending, so that a provider added after these versions is caught too.
_CREDENTIAL = (
    r"(^|_)(api_?key|account_key|access_key(_id)?|(?<!max_)token(_path)?|secret(_key)?|password"
    r"|client_id|base_url|database_url|litellmrouter_config|(llm|reranker)_members|chatgpt_home)$"
)


def is_credential(key: str) -> bool:
    return re.search(_CREDENTIAL, key.lower()) is not None
