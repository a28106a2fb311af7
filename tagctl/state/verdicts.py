"""The verdict cache, keyed by text, and the errors that await another try."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import cast

from tagctl.config import BUILTIN_MODEL
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled, Undecided, Verdict, members
from tagctl.registry.model import Namespace
from tagctl.state.database import Database, now
from tagctl.util.spool import batched


@dataclass(frozen=True, slots=True)
class Failure:
    """A document that a sweep could not classify, and the latest reason."""

    document: str
    attempts: int
    """The number of sweeps that have failed on it."""
    message: str
    """Empty for a document that did not fail, and was only passed over."""


class VerdictCache:
    """Classifiers' verdicts, kept by text, question and model so that none is paid for twice."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def models(self) -> dict[str, str]:
        """Return, for each namespace, the classifier that swept it last."""
        return dict(self._database.rows("SELECT namespace, model FROM models"))

    def precisions(self) -> dict[str, float]:
        """Return, for each namespace, the precision that it was last swept or checked for."""
        return dict(self._database.rows("SELECT namespace, precision FROM models"))

    def adopt(self, model: str, namespaces: Iterable[str], precision: float) -> None:
        """Make later plans use this classifier's verdicts for these namespaces, at this precision.

        Verdicts of earlier versions of the learner are deleted. A chat model's were paid for, and
        stay.
        """
        rows = [(namespace, model, precision) for namespace in namespaces]
        if set(rows).issubset(self._database.rows("SELECT * FROM models")):
            return
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO models VALUES (?, ?, ?)", rows)
            sql.executemany(
                "DELETE FROM verdicts WHERE namespace = ? AND model != ? AND model LIKE ?",
                [(name, members(model)[0], f"{BUILTIN_MODEL}:%") for name, *_ in rows],
            )

    def hold_to(self, namespace: str, precision: float) -> None:
        """Make later plans meet this precision in a namespace."""
        with self._database.transaction() as sql:
            sql.execute(
                "UPDATE models SET precision = ? WHERE namespace = ?", (precision, namespace)
            )

    def has_guesses(self) -> bool:
        """Return whether any model has said that it was unsure."""
        query = """SELECT 1 FROM verdicts WHERE answer LIKE '{"guess"%' LIMIT 1"""
        return bool(self._database.rows(query))

    def of_texts(
        self, model: str, text_keys: Sequence[str], namespaces: Iterable[Namespace]
    ) -> dict[str, dict[str, Verdict]]:
        """Return one model's verdicts on these texts, by text and then by namespace."""
        questions = {(each.name, each.question) for each in namespaces}
        query = (
            "SELECT content_hash, namespace, question, answer FROM verdicts "
            f"WHERE content_hash IN ({', '.join('?' * len(text_keys))}) AND model = ?"
        )
        verdicts: dict[str, dict[str, Verdict]] = {}
        for text_key, name, question, answer in self._database.rows(query, *text_keys, model):
            if (name, question) in questions:
                verdicts.setdefault(text_key, {})[name] = _decode(answer)
        return verdicts

    def lookup(self, document: Document, models: Mapping[Namespace, str]) -> dict[str, Verdict]:
        """Return a document's cached verdicts by namespace, each from that namespace's model."""
        if not models:
            return {}
        cached = self._cached(document)
        if not cached:
            return {}
        verdicts = {}
        for namespace, model in models.items():
            names = members(model)
            verdict = cached.get((namespace.name, namespace.question, names[-1]))
            if verdict is None:
                # A learner that works ahead of a model settles only what it is sure of.
                learnt = cached.get((namespace.name, namespace.question, names[0]))
                verdict = learnt if isinstance(learnt, Labelled) else None
            if verdict is not None:
                verdicts[namespace.name] = verdict
        return verdicts

    def abstentions(self, document: Document, namespaces: Iterable[Namespace]) -> set[str]:
        """Return the namespaces in which some model found that no value fits this text."""
        abstained = {
            (name, question)
            for (name, question, _model), verdict in self._cached(document).items()
            if isinstance(verdict, Abstained)
        }
        return {ns.name for ns in namespaces if (ns.name, ns.question) in abstained}

    def _cached(self, document: Document) -> dict[tuple[str, str, str], Verdict]:
        """Return every verdict on a document's text, by namespace, question and model."""
        query = "SELECT namespace, question, model, answer FROM verdicts WHERE content_hash = ?"
        verdicts = {}
        # A verdict that was paid for on the text without its heading still counts.
        for text_key in dict.fromkeys((document.content_hash, document.text_key)):
            for name, question, model, answer in self._database.rows(query, text_key):
                verdicts[name, question, model] = _decode(answer)
        return verdicts

    def save(self, model: str, verdicts: Iterable[tuple[str, Namespace, Verdict]]) -> None:
        """Cache a model's verdicts, each given with its text's key and its namespace."""
        rows = [
            (text, ns.name, ns.question, model, _encode(verdict)) for text, ns, verdict in verdicts
        ]
        with self._database.transaction() as sql:
            # Few statements, since each one hands the interpreter to another thread and waits.
            for part in batched(rows, 100):
                placeholders = ", ".join(["(?, ?, ?, ?, ?)"] * len(part))
                sql.execute(f"REPLACE INTO verdicts VALUES {placeholders}", [*chain(*part)])


class FailureLog:
    """The documents that sweeps have failed on or passed over, so that others can go first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Failure]:
        """Return every failure, in order of document id."""
        rows = self._database.rows("SELECT document, attempts, message FROM errors ORDER BY 1")
        return [Failure(*row) for row in rows]

    def record(self, messages: Mapping[str, str]) -> None:
        """Count one more failed attempt for each document, with its message."""
        with self._database.transaction() as sql:
            sql.executemany(
                "INSERT INTO errors VALUES (?, 1, ?, ?) ON CONFLICT (document) DO UPDATE "
                "SET attempts = attempts + 1, message = excluded.message, at = excluded.at",
                [(document, message, now()) for document, message in messages.items()],
            )

    def pass_over(self, documents: Collection[str]) -> None:
        """Put documents with nothing to classify last in line, where they use up no `--limit`."""
        if documents:
            self.record(dict.fromkeys(documents, ""))

    def clear(self, documents: Collection[str]) -> None:
        """Forget these documents' failures."""
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM errors WHERE document = ?", [(d,) for d in documents])


def _encode(verdict: Verdict) -> str:
    match verdict:
        case Labelled(values, confidence, quotes):
            return json.dumps({"values": values, "confidence": confidence, "quotes": quotes})
        case Abstained():
            return "[]"
        case Undecided(guess):
            return "null" if guess is None else json.dumps({"guess": _encode(guess)})


@lru_cache(maxsize=4096)
def _decode(answer: str) -> Verdict:
    stored = json.loads(answer)
    if stored is None:
        return Undecided()
    if not stored:
        return Abstained()
    if "guess" in stored:
        return Undecided(cast(Labelled | Abstained, _decode(stored["guess"])))
    stored["values"] = tuple(stored["values"])
    return Labelled(**stored)
