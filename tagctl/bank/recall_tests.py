"""taxonomy/recall_tests.yaml: questions that an agent must be able to answer from its memory."""

import io
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from ruamel.yaml import YAML
from ruamel.yaml.resolver import VersionedResolver

from tagctl.bank.memory import Recalled
from tagctl.config import RecallFilter
from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding
from tagctl.registry.load import read_yaml
from tagctl.registry.source import Source, Unparsable, parse_yaml
from tagctl.registry.validate import valid_entries
from tagctl.util.files import display_path, write_atomically
from tagctl.util.validation import must_be

TESTS_PATH = Path("taxonomy/recall_tests.yaml")
TOP = 5
_Ids = Annotated[list[str], BeforeValidator(lambda ids: [ids] if isinstance(ids, str) else ids)]


class _FileSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    version: Annotated[Literal["1"], must_be("1, or else upgrade tagctl")] = "1"
    tests: list[Any] = []


class _TestSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    query: Annotated[str, Field(pattern=r"\w"), must_be("a question with a word in it")]
    recall: str | None = None
    finds: _Ids = []
    never: _Ids = []
    top: Annotated[int, Field(ge=1, le=1_000), must_be("a whole number from 1 to 1,000")] = TOP
    target: str | None = None


@dataclass(frozen=True)
class RecallTest:
    """A query, and the documents that must and must not be behind its first results."""

    query: str
    recall: RecallFilter | None
    spelling: str | None
    """The filter as the file gives it."""
    finds: Sequence[str]
    never: Sequence[str]
    top: int
    target: str | None
    line: int

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags with which `tagctl recall` explains its query."""
        flags = ("--recall", self.spelling) if self.spelling else ()
        top = ("--top", str(self.top)) if self.top != TOP else ()
        return (*flags, "--expect", [*self.finds, *self.never][0], *top)

    def failure(self, ranked: Sequence[Recalled], ids: Container[str]) -> str | None:
        """Return why the test fails on these results, in a store with these ids, if it does."""
        for id in (*self.finds, *self.never):
            if id not in ids:
                return f'the store has no document "{id}"'
        found = {id for each in ranked[: self.top] for id in each.documents}
        if leaked := [id for id in self.never if id in found]:
            return f'"{leaked[0]}" is among the first {self.top}'
        if self.finds and found.isdisjoint(self.finds):
            more = f" (nor {len(self.finds) - 1:,} more that would do)" if self.finds[1:] else ""
            return f'"{self.finds[0]}" is not among the first {self.top}{more}'
        return None


def filter_for(text: str, named: dict[str, RecallFilter]) -> RecallFilter:
    """Return the filter of this name in tagctl.toml, or read one. Raises InputError."""
    if text in named:
        return named[text]
    if not any(sign in text for sign in ":=,!"):
        hint = did_you_mean(text, named) or f" For a tag with no namespace, write any={text}."
        raise InputError(f'tagctl.toml has no recall filter named "{text}".{hint}')
    return RecallFilter.parse(text)


def read_tests(
    path: Path, named: dict[str, RecallFilter]
) -> tuple[list[RecallTest], list[Finding]]:
    """Return a file's tests, and an error for each fault in it. With no file there are none."""
    if not path.exists():
        return [], []
    source = Source(display_path(path))
    try:
        data = parse_yaml(read_yaml(path), source)
    except Unparsable as error:
        return [], [error.finding(source.file)]
    tests = []
    for at, entry in enumerate(valid_entries(_FileSpec, data or {}, (), source).get("tests", ())):
        place, faults = ("tests", at), len(source.findings)
        valid_entries(_TestSpec, entry, place, source)
        if len(source.findings) > faults:
            continue
        spec = _TestSpec.model_validate(entry)
        if not (spec.finds or spec.never):
            source.report("missing-key", place, 'a test needs "finds" or "never".')
        try:
            recall = filter_for(spec.recall, named) if spec.recall else None
        except InputError as error:
            source.report("invalid-value", (*place, "recall"), str(error).removeprefix("--"))
            continue
        line = source.line_of(place)
        fields: dict[str, Any] = dict(spec) | {
            "recall": recall,
            "spelling": spec.recall,
            "line": line,
        }
        tests.append(RecallTest(**fields))
    return tests, source.sorted_findings


class _AllIsText(VersionedResolver):
    """Takes no scalar for a number or a date, so that an id is written back as it was."""

    @property
    def versioned_resolver(self) -> dict[str, Any]:
        return {}


def add_test(path: Path, fields: dict[str, object]) -> None:
    """Add a test to a file that has no faults, and keep the file's comments."""
    yaml = YAML()
    yaml.Resolver = _AllIsText
    yaml.preserve_quotes, yaml.width = True, 1_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = read_yaml(path) if path.exists() else ""
    data = yaml.load(text)
    if not isinstance(data, dict):  # It has only comments.
        data = yaml.load(f"{text}\nversion: 1\n".lstrip())
    key = next((each for each in data if str(each).lower() == "tests"), "tests")
    data[key] = data.get(key) or []
    data[key].append(fields)
    written = io.StringIO()
    yaml.dump(data, written)
    write_atomically(path, written.getvalue().encode())
