"""What the rules last found in each document's text, so that only a changed text is read again."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from tagctl.state.database import Database


@dataclass(frozen=True, slots=True)
class Extract:
    """As much of one text as the rules depend on."""

    globs: list[str]
    """Those of the rules' `text` globs that it has."""
    front_matter: dict[str, list[str]] | None
    """Its tags and the keys that rules test, and no others, which may hold anything."""
    problem: str | None = None
    """Why its front matter could not be read."""


class ExtractCache:
    """The latest extract of each document. `basis` names the text and what was looked for."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def lookup(self, document: str, basis: str) -> Extract | None:
        """Return a document's extract, if it was made on this basis."""
        query = "SELECT found FROM extracts WHERE document = ? AND basis = ?"
        for (found,) in self._database.rows(query, document, basis):
            return Extract(**json.loads(found))
        return None

    def save(self, extracts: Mapping[tuple[str, str], Extract]) -> None:
        """Keep extracts, each given under its document and its basis."""
        rows = [(*key, json.dumps(asdict(each))) for key, each in extracts.items()]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO extracts VALUES (?, ?, ?)", rows)
