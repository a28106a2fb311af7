"""A Hindsight bank's `entity_labels`, which is a small registry of its own."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LabelGroup:
    key: str
    description: str
    type: str
    """value, multi-values, text, multi-text or map."""
    required: bool
    values: dict[str, str]
    tags_facts: bool


def parse_label_groups(setting: Any) -> list[LabelGroup]:
    """The server returns the setting as it was sent, in any of its older shapes."""
    entries = setting.get("attributes") if isinstance(setting, dict) else setting
    return [_group(each) for each in entries or () if isinstance(each, dict) and each.get("key")]


def _group(entry: dict[str, Any]) -> LabelGroup:
    older = (
        "text"
        if entry.get("free_values")
        else "multi-values"
        if entry.get("multi_value")
        else "value"
    )
    values = [value for value in entry.get("values") or () if isinstance(value, dict)]
    return LabelGroup(
        key=str(entry["key"]),
        description=str(entry.get("description") or ""),
        type=str(entry.get("type") or older),
        required=entry.get("optional") is False,
        values={str(v["value"]): str(v.get("description") or "") for v in values if v.get("value")},
        tags_facts=bool(entry.get("tag")),
    )
