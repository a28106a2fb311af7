"""From a model's words to verdicts. Nothing is ever guessed from a broken reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tagctl.classify.interface import Answer, TransportError
from tagctl.classify.prompt import MAX_QUOTE_CHARS, batch_ids, values_schema
from tagctl.policy.verdict import Abstained, Labelled, Verdict
from tagctl.registry.model import Namespace

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"```[A-Za-z]*(.*)```", re.DOTALL)


class BadBatch(Exception):
    """The whole reply is unusable. A smaller batch may do better."""


class ReplyReader:
    def __init__(self, namespaces: Sequence[Namespace]) -> None:
        from jsonschema import Draft202012Validator  # Slow, and an idle sweep reads no reply.

        self._validators = {ns: Draft202012Validator(values_schema(ns)) for ns in namespaces}

    def read(self, content: str, texts: Sequence[str]) -> list[Answer]:
        """One answer for each document that was sent, in order."""
        given: dict[str, list[Any]] = {short_id: [] for short_id in batch_ids(len(texts))}
        strays = 0
        for result in _results(content):
            short_id = result.get("id") if isinstance(result, dict) else None
            if isinstance(short_id, str) and short_id in given:
                given[short_id].append(result)
            else:
                strays += 1
        # Ids renumbered from d0 would hand each document its neighbour's tags.
        if strays and not all(given.values()):
            raise BadBatch("the reply's ids are not the ones that were sent")
        return [self._answer(*pair) for pair in zip(given.values(), texts, strict=True)]

    def _answer(self, entries: list[Any], text: str) -> Answer:
        if len(entries) != 1:
            fault = "repeats this document" if entries else "leaves this document out"
            return TransportError(f"the reply {fault}")
        tags = entries[0]["tags"] if isinstance(entries[0].get("tags"), dict) else {}
        quoted = _true_quotes(entries[0].get("quotes"), text)
        verdicts: dict[str, Verdict] = {}
        for namespace, validator in self._validators.items():
            name = namespace.name
            if name not in tags:
                return TransportError(f"the reply says nothing of {name}")
            if not validator.is_valid(tags[name]):
                return TransportError(f"the reply's {name} is not a list of its values")
            values = tuple(dict.fromkeys(tags[name]))
            if len(values) > (namespace.spec.max or len(values)):
                return TransportError(f"the reply gives {name} too many values")
            quotes = {v: quoted[namespace.tag(v)] for v in values if namespace.tag(v) in quoted}
            verdicts[name] = Labelled(values, quotes=quotes) if values else Abstained()
        return verdicts


def _true_quotes(given: Any, text: str) -> dict[str, str]:
    """By tag. One that is not in this very document is dropped, whatever else it is."""
    flat = " ".join(text.split())
    pairs = [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []
    quotes = {
        str(each.get("tag")): " ".join(str(each.get("quote") or "").split()) for each in pairs
    }
    return {
        tag: quote[:MAX_QUOTE_CHARS] for tag, quote in quotes.items() if quote and quote in flat
    }


def _results(content: str) -> list[Any]:
    text = _THINKING.sub("", content).strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1]
    try:
        reply = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise BadBatch("the reply is not one whole JSON answer") from None
    results = reply.get("results") if isinstance(reply, dict) else None
    if not isinstance(results, list):
        raise BadBatch('the reply has no "results" list')
    return results


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise BadBatch("the reply repeats a key")
    return members
