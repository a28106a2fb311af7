"""What a page is retained with beside its text, and what the server may do to that text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from tagctl.stores.hindsight.api import BankApi, Json
from tagctl.stores.hindsight.listing import PAGE_ROWS
from tagctl.util.times import parse_time

# What a document's retain_params and a retain's item have under the same name.
_REPLAYED = (
    "context",
    "metadata",
    "entities",
    "resolve_entities",
    "observation_scopes",
    "strategy",
)
# The time that the server gave to a page that came with none.
_RETAINED_AT = "retained_at"
_REDACTED = re.compile(r"\[REDACTED(?::[\w.:-]+)?\]")


def retained_with(api: BankApi, document_id: str, params: Json) -> Json:
    """Return the fields that would give a document's facts again, from its `retain_params`."""
    fields = {key: params[key] for key in _REPLAYED if params.get(key) is not None}
    if "event_date" in params:
        return fields | {"timestamp": params["event_date"] or "unset"}
    # 0.10.2 does not record "unset", and no version records a time that it chose itself.
    facts = api.list_route("/memories/list", document_id=document_id, limit=PAGE_ROWS)
    times = [time for each in facts if (time := parse_time(each.get("mentioned_at")))]
    if times:
        fields[_RETAINED_AT] = min(times).isoformat()
    elif facts:
        fields["timestamp"] = "unset"
    return fields


def as_item(fields: Mapping[str, Any]) -> Json:
    """Return a page's fields as a retain takes them."""
    item = dict(fields)
    retained_at = parse_time(item.pop(_RETAINED_AT, None))
    if retained_at and retained_at.astimezone(UTC).date() != datetime.now(UTC).date():
        item["timestamp"] = retained_at.isoformat()
    return item


def is_redaction(stored: str, sent: str | None) -> bool:
    """Whether a text is the sent one with marks in place of some parts. None stands for any."""
    first, *rest = _REDACTED.split(stored)
    if sent is None or not rest:
        return bool(rest)
    if not sent.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        found = sent.find(piece, position)
        if found < 0:
            return False
        position = found + len(piece)
    return sent[position:].endswith(rest[-1])
