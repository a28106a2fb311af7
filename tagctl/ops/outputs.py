"""Where an output option may write: never over the gate, a corpus or another user file."""

from collections.abc import Callable
from pathlib import Path

from tagctl.contract.load import CONTRACT_PATH
from tagctl.errors import InputError
from tagctl.files import resolve, shown
from tagctl.gate import GATE_PATH
from tagctl.ops.deployment import CONFIG_PATH, Deployment

_STATE_FILES = ("state.db", "state.db-wal", "state.db-shm", "cursor.json", "lock", "servers.jsonl")


def output_path(
    deployment: Deployment, given: Path | str, kind: str, is_same_kind: Callable[[Path], bool]
) -> Path:
    """Checked before the work begins, so that a bad path costs nothing."""
    root = deployment.root
    path = resolve(root, given)
    reserved = (
        root / GATE_PATH,
        root / CONFIG_PATH,
        root / CONTRACT_PATH,
        deployment.registry_path,
    )
    if (
        path in [each.resolve() for each in reserved]
        or path.name.lower() == GATE_PATH.name
        or any(
            path.is_relative_to((root / "taxonomy" / name).resolve())
            for name in ("skips", "sidecars", "decisions")
        )
        or (path.is_relative_to((root / "state").resolve()) and path.name in _STATE_FILES)
    ):
        raise InputError(
            f"{shown(path)} is one of the deployment's own files. Choose another path."
        )
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_same_kind(path))):
        raise InputError(f"{shown(path)} exists and is not a {kind}. Choose another path.")
    if not next(parent for parent in path.parents if parent.exists()).is_dir():
        raise InputError(f"{shown(path)} lies below a file, not a folder. Choose another path.")
    return path
