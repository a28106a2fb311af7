"""What people have decided about a target's documents. It is theirs, so it lives in taxonomy/."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tagctl.policy.typed_tags import current_tag
from tagctl.policy.word import BY_HAND, Statement
from tagctl.registry.model import Defect, Registry
from tagctl.util.files import display_path, write_atomically
from tagctl.util.jsonlines import LineFile, parse_record
from tagctl.util.patterns import field_name


class Reviewed(BaseModel):
    """The proposed tags that a reviewer accepted and rejected for one document."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    accepted: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    hash: str | None = None
    """The reviewed text's hash. An acceptance lapses when it changes, and a rejection does not."""
    version: Literal[1] = 1


class Decisions:
    """A decisions file: for each document, a review's answers and a person's statements."""

    def __init__(self, path: Path, registry: Registry) -> None:
        self.path = path
        self.reviews: dict[str, Reviewed] = {}
        self.statements: dict[str, list[Statement]] = {}
        """Oldest first."""
        self.was_saved = False
        if not path.exists():
            return
        with path.open("rb") as stream:
            for line, row in LineFile(stream, path).rows():
                if _is_a_statement(row):
                    statement = parse_record(Statement, row, path, line.number)
                    _check_typed(registry, statement, f"{display_path(path)}:{line.number}")
                    self.add(statement)
                else:
                    reviewed = parse_record(Reviewed, row, path, line.number)
                    self.reviews[reviewed.id] = reviewed

    def of(self, document_id: str) -> list[Statement]:
        """A document's statements, oldest first."""
        return self.statements.get(document_id, [])

    def add(self, statement: Statement) -> None:
        """Add a statement after the document's others."""
        self.statements[statement.id] = [*self.of(statement.id), statement]

    def withdraw(self, document_id: str, dates: Collection[str]) -> None:
        """Delete a document's statements of these dates."""
        self.statements[document_id] = [s for s in self.of(document_id) if s.date not in dates]

    def save(self) -> None:
        """Write the file, sorted by document id so that it merges well."""
        write_atomically(self.path, "".join(f"{line}\n" for line in self._lines()).encode())
        self.was_saved = True

    def _lines(self) -> Iterator[str]:
        for id in sorted({*self.reviews, *self.statements}):
            if id in self.reviews:
                yield self.reviews[id].model_dump_json()
            for statement in self.of(id):
                unset = {key for key in Statement.model_fields if not getattr(statement, key)}
                yield statement.model_dump_json(exclude=unset)


def statement_date() -> str:
    """The time, as a statement has it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _check_typed(registry: Registry, statement: Statement, place: str) -> None:
    """A misspelt tag would otherwise pass for a retired one, and end the word in silence."""
    for tag in statement.add if statement.by == BY_HAND else ():
        if registry.read(tag).defect is not Defect.DEPRECATED:
            current_tag(registry, tag, place)


def _is_a_statement(row: dict[str, Any]) -> bool:
    fields = {field_name(key): value for key, value in row.items()}
    if "version" in fields:
        return bool(fields["version"] != 1)
    return not fields.keys() & {"accepted", "rejected"}
