"""Turn the text of a model's reply into verdicts. Nothing is guessed from a broken reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tagctl.classify.interface import MAX_QUOTE_CHARS, Answer, TransportError
from tagctl.classify.llm.prompt import batch_ids, values_schema
from tagctl.policy.verdict import Abstained, Labelled, Undecided, Verdict
from tagctl.registry.model import Namespace
from tagctl.util.patterns import fold

_ANSWER_START = re.compile(r'\{\s*"')
# In what comes before the answer: thinking that never ended, or another answer.
_NOT_JUST_PROSE = re.compile(
    r"""(?i)[<\[◁](\w+:)?(think|thought|reason)|results['"]?\s*:\s*\[\s*\{"""
)
# Some templates open the thinking in the prompt, so the reply has only its end.
_THINKING_END = re.compile(r"(?i)[<\[◁]/(?:\w+:)?(?:think(?:ing)?|thought|reasoning)[>\]▷]")
_NO_CHECK_WORD = (
    "the reply does not repeat the check word that opens the prompt. Either the server cut the "
    "prompt, or the model is too weak to follow it. Raise the server's context size, lower "
    "max_document_chars, or use another model"
)


class BadBatch(Exception):
    """The whole reply is unusable. A smaller batch may do better."""


class Overflow(BadBatch):
    """The batch may be more than the model has room for. The same again would fail the same way."""


class LongReply(Overflow):
    """The reply reached its limit."""


class ReplyReader:
    """Checks replies against the namespaces that were asked about, and makes verdicts of them."""

    def __init__(self, namespaces: Sequence[Namespace], check_word: str) -> None:
        from jsonschema import Draft202012Validator  # Slow, and an idle sweep reads no reply.

        self._check_word = check_word
        self._validators = {ns: Draft202012Validator(values_schema(ns)) for ns in namespaces}

    def read(self, content: str, texts: Sequence[str]) -> list[Answer]:
        """Return an answer for each text that was sent, in order.

        A bad result fails only its own document. Raises BadBatch if no result can be trusted.
        """
        reply = _parse(content)
        if self._check_word not in str(reply.get("check")).lower():
            raise Overflow(_NO_CHECK_WORD)
        results_by_id: dict[str, list[Any]] = {short_id: [] for short_id in batch_ids(len(texts))}
        has_unknown_id = False
        for result in reply["results"]:
            short_id = result.get("id") if isinstance(result, dict) else None
            if isinstance(short_id, str) and short_id in results_by_id:
                results_by_id[short_id].append(result)
            else:
                has_unknown_id = True
        # Ids renumbered from d0 would hand each document its neighbour's tags.
        if has_unknown_id and not all(results_by_id.values()):
            raise BadBatch("the reply's ids are not the ones that were sent")
        return [
            self._answer(results, text)
            for results, text in zip(results_by_id.values(), texts, strict=True)
        ]

    def _answer(self, results: list[Any], text: str) -> Answer:
        """Make one document's answer from the results that bear its id."""
        if not results:
            return TransportError("the reply leaves this document out")
        if len(results) > 1:
            return TransportError("the reply repeats this document")
        tags = results[0].get("tags")
        if not isinstance(tags, dict):
            tags = {}
        quotes = _quotes_found_in(text, results[0].get("quotes"))
        guessed = self._guessed(results[0].get("unsure"))
        if isinstance(guessed, TransportError):
            return guessed
        verdicts: dict[str, Verdict] = {}
        for namespace in self._validators:
            verdict = self._verdict(namespace, tags, quotes)
            if isinstance(verdict, TransportError):
                return verdict
            verdicts[namespace.name] = Undecided(verdict) if namespace in guessed else verdict
        return verdicts

    def _guessed(self, unsure: Any) -> list[Namespace] | TransportError:
        """Return the namespaces that a result's `unsure` names."""
        by_name = {fold(namespace.name): namespace for namespace in self._validators}
        if unsure and not isinstance(unsure, list):
            unsure = [unsure]
        guessed = []
        for entry in unsure or ():
            name = fold(str(entry).partition(":")[0].strip())
            if name not in by_name:
                given = _short_json(entry)
                return TransportError(f"the reply is unsure of {given}, which is not a namespace")
            guessed.append(by_name[name])
        return guessed

    def _verdict(
        self, namespace: Namespace, tags: dict[str, Any], quotes: dict[str, str]
    ) -> Labelled | Abstained | TransportError:
        """Check what a result gives for one namespace, and make a verdict of it."""
        name = namespace.name
        keys = [name] if name in tags else [key for key in tags if fold(key) == fold(name)]
        if len(keys) != 1:
            return TransportError(f"the reply says nothing of {name}")
        chosen = _respelled(namespace, tags[keys[0]])
        if error := next(self._validators[namespace].iter_errors(chosen), None):
            given = _short_json(error.instance)
            wanted = "one of its values" if error.path else "a list"
            return TransportError(f"the reply gives {name} {given}, which is not {wanted}")
        values = tuple(dict.fromkeys(chosen))
        if not values:
            return Abstained()
        if namespace.spec.max and len(values) > namespace.spec.max:
            return TransportError(f"the reply gives {name} too many values")
        quoted = [value for value in values if namespace.tag(value) in quotes]
        return Labelled(values, quotes={value: quotes[namespace.tag(value)] for value in quoted})


def _respelled(namespace: Namespace, given: Any) -> Any:
    """Spell each value as the registry does, where it would repair a stored tag to that."""
    if not isinstance(given, list):
        return given
    values = []
    for value in given:
        listed = namespace.find_listed(value) if isinstance(value, str) else None
        values.append(listed or value)
    return values


def _short_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return text if len(text) <= 60 else f"{text[:60]}…"


def _quotes_found_in(text: str, given: Any) -> dict[str, str]:
    """Return a result's quotes by tag, leaving out any that is not really in the text."""
    if not isinstance(given, list):
        return {}
    quotes = {}
    for entry in given:
        if isinstance(entry, dict):
            quotes[str(entry.get("tag"))] = " ".join(str(entry.get("quote") or "").split())
    one_line = " ".join(text.split())
    return {
        tag: quote[:MAX_QUOTE_CHARS] for tag, quote in quotes.items() if quote and quote in one_line
    }


def _parse(content: str) -> dict[str, Any]:
    try:
        reply = json.loads(_answer_in(content), object_pairs_hook=_refuse_repeated_keys)
    except (ValueError, RecursionError):
        raise BadBatch("the reply is not one whole JSON answer") from None
    if not isinstance(reply, dict) or not isinstance(reply.get("results"), list):
        raise BadBatch('the reply has no "results" list')
    return reply


def _answer_in(content: str) -> str:
    """Return the JSON that follows a model's thinking, a line of prose or a code fence.

    It must end the reply. If in doubt, the text is returned with its surroundings, and so fails to
    parse.
    """
    text = content.strip()
    if not text.startswith(("{", "```")):
        text = _THINKING_END.split(text, maxsplit=1)[-1].strip()
    start = _ANSWER_START.search(text)
    if start is None:
        return text
    before, answer = text[: start.start()], text[start.start() :]
    is_nested = before.count("{") > before.count("}") or before.count("[") > before.count("]")
    if is_nested or _NOT_JUST_PROSE.search(before):
        return text
    is_fenced = before.count("```") % 2 == 1
    if is_fenced:
        return answer.removesuffix("```") if answer.endswith("```") else text
    return answer


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise BadBatch("the reply repeats a key")
    return members
