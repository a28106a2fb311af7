"""All that a deployment keeps of one store, found by the name that its files share."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from tagctl.errors import InputError
from tagctl.state.folder import StateFolder
from tagctl.targets import RECORD_FOLDERS, is_storage_name, record_path, record_paths
from tagctl.util.jsonlines import load_records


class _Line(BaseModel):
    bank: str | None = None


@dataclass(frozen=True)
class Records:
    """One store's skips, decisions, sidecar and state folder, whether or not they exist."""

    root: Path
    name: str

    @property
    def files(self) -> list[Path]:
        """Its files in taxonomy/."""
        return [record_path(self.root, folder, self.name) for folder in RECORD_FOLDERS]

    @property
    def folder(self) -> StateFolder:
        """The state folder."""
        return StateFolder(self.root / "state" / self.name)

    @property
    def move_marker(self) -> Path:
        """An empty file that exists from the start of a move away from here until its end."""
        return self.folder.path / "moving"

    def banks(self) -> set[str]:
        """Return the banks that its skips and decisions say that they were made for."""
        found = set()
        for path in filter(Path.exists, self.files):
            with suppress(InputError, OSError):  # Its own target reports that.
                found |= {each.bank for _, each in load_records(_Line, path) if each.bank}
        return found

    def kept(self) -> list[Path]:
        """The files and folders that hold something."""
        return [*filter(has_lines, self.files), *self.folder.kept()]

    def exist(self) -> bool:
        """Whether anything is kept. What may not be looked at is taken to hold something."""
        try:
            return bool(self.kept())
        except PermissionError:
            return True


def has_lines(path: Path) -> bool:
    """Whether a file exists and is not blank, as a skip list is after its last `skip remove`."""
    if not path.exists():
        return False
    with path.open("rb") as stream:
        return any(line.strip() for line in stream)


def record_names(root: Path) -> list[str]:
    """The name of every store that has a file or a state folder here, even an empty one."""
    names = {path.stem for folder in RECORD_FOLDERS for path in record_paths(root, folder, "*")}
    names |= {path.name for path in (root / "state").glob("*")}
    return sorted(filter(is_storage_name, names))


def label_of(name: str) -> str:
    """A records' name without its digest: the kind of store, and the bank's or file's name."""
    return name.rpartition("-")[0]
