"""The verdict cache, keyed by text, and the errors that await another try."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from tagctl.config import BUILTIN_MODEL
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled, Undecided, Verdict, members
from tagctl.registry.model import Namespace
from tagctl.state.database import Database, now
from tagctl.util.spool import batched


@dataclass(frozen=True, slots=True)
class Failure:
    document: str
    attempts: int
    """The number of sweeps that have failed on it."""
    message: str
    """Empty for a document that did not fail, and was only passed over."""


class VerdictCache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def models(self) -> dict[str, str]:
        """For each namespace, the classifier that swept it last."""
        return dict(self._database.rows("SELECT namespace, model FROM models"))

    def adopt(self, model: str, namespaces: Iterable[str]) -> None:
        """Make later plans use this classifier's verdicts. Paid ones stay cached; others go."""
        rows = [(namespace, model) for namespace in namespaces]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO models VALUES (?, ?)", rows)
            sql.executemany(
                "DELETE FROM verdicts WHERE namespace = ? AND model != ? AND model LIKE ?",
                [(name, members(model)[0], f"{BUILTIN_MODEL}:%") for name, _ in rows],
            )

    def lookup(self, document: Document, models: Mapping[Namespace, str]) -> dict[str, Verdict]:
        rows = self._rows(document) if models else {}
        verdicts = {}
        for namespace, model in models.items() if rows else ():
            *ahead, last = (
                rows.get((namespace.name, namespace.question, m)) for m in members(model)
            )
            # A learner that works ahead of a model settles only what it is sure of.
            if verdict := last or next(
                (each for each in ahead if isinstance(each, Labelled)), None
            ):
                verdicts[namespace.name] = verdict
        return verdicts

    def abstentions(self, document: Document, namespaces: Iterable[Namespace]) -> set[str]:
        """The namespaces in which some model found that no value fits this text."""
        said = {key[:2] for key, each in self._rows(document).items() if each == Abstained()}
        return {ns.name for ns in namespaces if (ns.name, ns.question) in said}

    def _rows(self, document: Document) -> dict[tuple[str, ...], Verdict]:
        """A verdict that was paid for on the text without its heading still counts."""
        query = "SELECT namespace, question, model, answer FROM verdicts WHERE content_hash = ?"
        keys = dict.fromkeys((document.content_hash, document.text_key))
        return {row[:3]: _decode(row[3]) for key in keys for row in self._database.rows(query, key)}

    def save(self, model: str, verdicts: Iterable[tuple[str, Namespace, Verdict]]) -> None:
        rows = [(text, ns.name, ns.question, model, _encode(said)) for text, ns, said in verdicts]
        with self._database.transaction() as sql:
            # Few statements, since each one hands the interpreter to another thread and waits.
            for part in batched(rows, 100):
                marks = ", ".join(["(?, ?, ?, ?, ?)"] * len(part))
                sql.execute(f"REPLACE INTO verdicts VALUES {marks}", [*chain(*part)])


class FailureLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Failure]:
        rows = self._database.rows("SELECT document, attempts, message FROM errors ORDER BY 1")
        return [Failure(*row) for row in rows]

    def record(self, messages: Mapping[str, str]) -> None:
        with self._database.transaction() as sql:
            sql.executemany(
                "INSERT INTO errors VALUES (?, 1, ?, ?) ON CONFLICT (document) DO UPDATE "
                "SET attempts = attempts + 1, message = excluded.message, at = excluded.at",
                [(document, message, now()) for document, message in messages.items()],
            )

    def pass_over(self, documents: Collection[str]) -> None:
        """Send documents that had nothing to send to the back, where they use up no `--limit`."""
        if documents:
            self.record(dict.fromkeys(documents, ""))

    def clear(self, documents: Collection[str]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM errors WHERE document = ?", [(d,) for d in documents])


def _encode(verdict: Verdict) -> str:
    match verdict:
        case Labelled(values, confidence, quotes):
            return json.dumps({"values": values, "confidence": confidence, "quotes": quotes})
        case Abstained():
            return "[]"
        case Undecided():
            return "null"


@lru_cache(maxsize=4096)
def _decode(answer: str) -> Verdict:
    values = json.loads(answer)
    if values is None:
        return Undecided()
    return Labelled(**values | {"values": tuple(values["values"])}) if values else Abstained()
