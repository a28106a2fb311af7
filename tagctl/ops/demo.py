"""`tagctl demo`: a deployment with an invented corpus, on which the real commands can run."""

from itertools import count
from pathlib import Path

from tagctl.deployment.deployment import CONFIG_PATH, Deployment
from tagctl.deployment.scaffold import bundled, create_missing
from tagctl.errors import InputError
from tagctl.gate import GATE_PATH
from tagctl.util.files import display_path

TARGET = "jsonl:memories.jsonl"
SKIPPED_ID = "file_7c41e09b"
SKIP_REASON = "A scanned PDF that was stored as noise."
CORRECTED_ID = "reflection:2026-03-08:1"
CORRECTION = "knowledge:failure"
CORRECTION_REASON = "It went wrong."
MISSPELT = "scope:globl"


def create_demo(root: Path, directory: Path | None) -> Deployment:
    """Make the demo's deployment. Only in a new or empty folder, because its gate is open."""
    if directory is None:
        names = (f"tagctl-demo-{number}" if number > 1 else "tagctl-demo" for number in count(1))
        directory = Path(next(name for name in names if not (root / name).exists()))
    deployment = Deployment(root / directory)
    folder = deployment.root
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{display_path(folder)} is not empty. Give the demo a new or empty folder."
        )
    create_missing(
        deployment,
        {
            deployment.registry_path: bundled("demo/registry.yaml"),
            folder / GATE_PATH: bundled("demo/apply_gate.py"),
            folder / CONFIG_PATH: bundled("demo/tagctl.toml"),
            folder / "memories.jsonl": bundled("demo/memories.jsonl"),
            folder / "README.md": bundled("demo/README.md"),
        },
    )
    return deployment
