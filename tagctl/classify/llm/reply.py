"""From a model's words to verdicts. Nothing is ever guessed from a broken reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tagctl.classify.interface import MAX_QUOTE_CHARS, Answer, TransportError
from tagctl.classify.llm.prompt import batch_ids, values_schema
from tagctl.policy.verdict import Abstained, Labelled, Verdict
from tagctl.registry.model import Namespace
from tagctl.util.patterns import fold

_ANSWER_START = re.compile(r'\{\s*"')
# In what comes before the answer: thinking that never ended, or another answer.
_NOT_JUST_PROSE = re.compile(
    r"""(?i)[<\[◁](\w+:)?(think|thought|reason)|results['"]?\s*:\s*\[\s*\{"""
)
# Some templates open the thinking in the prompt, so the reply has only its end.
_THINKING_END = re.compile(r"(?i)[<\[◁]/(?:\w+:)?(?:think(?:ing)?|thought|reasoning)[>\]▷]")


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
            keys = [name] if name in tags else [key for key in tags if fold(key) == fold(name)]
            if len(keys) != 1:
                return TransportError(f"the reply says nothing of {name}")
            chosen = _folded(namespace, tags[keys[0]])
            if error := next(validator.iter_errors(chosen), None):
                given = _in_brief(error.instance)
                wanted = "one of its values" if error.path else "a list"
                return TransportError(f"the reply gives {name} {given}, which is not {wanted}")
            values = tuple(dict.fromkeys(chosen))
            if len(values) > (namespace.spec.max or len(values)):
                return TransportError(f"the reply gives {name} too many values")
            quotes = {v: quoted[namespace.tag(v)] for v in values if namespace.tag(v) in quoted}
            verdicts[name] = Labelled(values, quotes=quotes) if values else Abstained()
        return verdicts


def _folded(namespace: Namespace, given: Any) -> Any:
    """Each value as the registry spells it, where it would repair a stored tag to that."""
    if not isinstance(given, list):
        return given
    return [
        (namespace.find_listed(each) or each) if isinstance(each, str) else each for each in given
    ]


def _in_brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return text if len(text) <= 60 else f"{text[:60]}…"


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
    try:
        reply = json.loads(_answer_in(content), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise BadBatch("the reply is not one whole JSON answer") from None
    results = reply.get("results") if isinstance(reply, dict) else None
    if not isinstance(results, list):
        raise BadBatch('the reply has no "results" list')
    return results


def _answer_in(content: str) -> str:
    """What follows a model's thinking, a line of prose or a code fence. It must end the reply."""
    text = content.strip()
    if not text.startswith(("{", "```")):
        text = _THINKING_END.split(text, maxsplit=1)[-1].strip()
    start = _ANSWER_START.search(text)
    if start is None:
        return text
    before, answer = text[: start.start()], text[start.start() :]
    is_inside_something = any(before.count(a) > before.count(b) for a, b in ("{}", "[]"))
    if is_inside_something or _NOT_JUST_PROSE.search(before):
        return text
    if before.count("```") % 2:
        return answer.removesuffix("```") if answer.endswith("```") else text
    return answer


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise BadBatch("the reply repeats a key")
    return members
