"""A setting's value in the form that plans and the journal compare."""

import json
from typing import Any

from tagctl.policy.change import Change, Origin
from tagctl.policy.document import Document


def as_tags(value: Any) -> tuple[str, ...]:
    """One spelling for each value, in which 2.0 is 2."""
    if value is None:
        return ()
    plain = json.loads(json.dumps(value), parse_float=_number)
    return (json.dumps(plain, ensure_ascii=False, sort_keys=True),)


def value_in(tags: tuple[str, ...] | None) -> Any:
    return json.loads(tags[0]) if tags else None


def set_to(setting: Document, tags: tuple[str, ...], origin: Origin) -> Change:
    why = {setting.id: str(origin)}
    return Change(setting.id, why=why, was=setting.tags, kind=setting.kind, becomes=tags)


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
