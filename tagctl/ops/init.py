"""`tagctl init`: make a deployment, and never replace a file that is there."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from tagctl.files import write_atomically
from tagctl.gate import GATE_PATH
from tagctl.ops.deployment import CONFIG_PATH, Deployment


@dataclass(frozen=True)
class Initialised:
    created: list[Path]
    kept: list[Path]


def init(deployment: Deployment) -> Initialised:
    return create_missing(deployment, {})


def bundled(name: str) -> bytes:
    return files("tagctl").joinpath(f"bundled/{name}").read_bytes()


def create_missing(deployment: Deployment, instead: Mapping[Path, bytes]) -> Initialised:
    """Write the starter files, or what `instead` gives for their paths."""
    starter = {
        deployment.registry_path: "registry.yaml",
        deployment.root / GATE_PATH: "apply_gate.py",
        deployment.root / CONFIG_PATH: "tagctl.toml",
        deployment.root / "state/README.md": "state-readme.md",
        deployment.root / "state/.gitignore": "state-gitignore",
    }
    contents = {path: bundled(name) for path, name in starter.items()} | dict(instead)
    kept = [path for path in contents if path.exists() or path.is_symlink()]
    created = [path for path in contents if path not in kept]
    for path in created:
        write_atomically(path, contents[path])
    return Initialised(created, kept)
