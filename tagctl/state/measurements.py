"""What tests and spot checks have found of each classifier."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from tagctl.registry.model import Namespace
from tagctl.state.database import Database, now


class Method(StrEnum):
    """How a classifier was measured. Each overrules those that follow it."""

    SPOT_CHECK = "spot-check"
    TAGGED = "tagged"
    """It was asked about documents that someone else had tagged."""
    TWICE = "twice"
    """It was asked about the same documents twice."""


@dataclass(frozen=True)
class Measurement:
    """How many of one classifier's tags were found right, in one namespace."""

    namespace: str
    classifier: str
    method: Method
    right: int
    checked: int
    shift: float = 0
    """How far the log-odds of its confidences must move to agree with what was found."""
    confidences: tuple[float, ...] = ()
    """Those of the proposals that the sample stood for. A chat model gives none."""
    date: str = field(default_factory=now)


class MeasurementLog:
    """The latest measurement by each method. Like a verdict, it lasts as long as its question."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, namespace: Namespace) -> list[Measurement]:
        """Return the measurements that were made on the namespace as it is now described."""
        query = "SELECT found FROM measurements WHERE namespace = ? AND question = ?"
        measurements = []
        for (found,) in self._database.rows(query, namespace.name, namespace.question):
            stored = json.loads(found)
            stored["method"] = Method(stored["method"])
            stored["confidences"] = tuple(stored["confidences"])
            measurements.append(Measurement(**stored))
        return measurements

    def save(self, namespace: Namespace, found: Measurement) -> None:
        """Keep a measurement in place of the last by that method."""
        key = (namespace.name, namespace.question, found.classifier, found.method)
        with self._database.transaction() as sql:
            row = (*key, json.dumps(asdict(found)))
            sql.execute("REPLACE INTO measurements VALUES (?, ?, ?, ?, ?)", row)
