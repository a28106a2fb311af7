"""What the JSON Lines formats that people may edit have in common."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tagctl.errors import did_you_mean
from tagctl.files import UnreadableFile, write_atomically
from tagctl.jsonlines import LineFile
from tagctl.patterns import field_name

Record = TypeVar("Record", bound=BaseModel)


def parse_record(shape: type[Record], row: dict[str, Any], path: Path, line: int) -> Record:
    try:
        return shape.model_validate({field_name(key): value for key, value in row.items()})
    except ValidationError as invalid:
        error = min(invalid.errors(), key=lambda error: error["type"] == "missing")
    key = str(error["loc"][0]) if error["loc"] else "row"
    if error["type"] == "extra_forbidden" and len(error["loc"]) > 1:
        problem = f'"{key}" has no key "{error["loc"][-1]}".'
    elif error["type"] == "extra_forbidden":
        problem = f'there is no key "{key}".{did_you_mean(key, shape.model_fields)}'
    elif error["type"] == "missing":
        problem = f'"{key}" is missing.'
    elif key == "version" and type(error["input"]) is not int:
        problem = '"version" must be a whole number, with no quotes.'
    elif key == "version":
        problem = "this version of the format is not one that tagctl reads. Upgrade tagctl."
    else:
        problem = f'"{key}": {error["msg"].lower().replace("tuple", "list")}.'
    raise UnreadableFile(path, problem, line)


def load_records(shape: type[Record], path: Path) -> Iterator[tuple[int, Record]]:
    """Each with its line number. A file that is not there has none."""
    if path.exists():
        with path.open("rb") as stream:
            for line, row in LineFile(stream, path).rows():
                yield line.number, parse_record(shape, row, path, line.number)


def save_records(path: Path, records: Iterable[BaseModel]) -> None:
    write_atomically(path, "".join(f"{each.model_dump_json()}\n" for each in records).encode())
