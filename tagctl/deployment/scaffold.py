"""The files that a new deployment starts with."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from tagctl.bank.contract.load import CONTRACT_PATH
from tagctl.deployment.deployment import CONFIG_PATH, Deployment
from tagctl.gate import GATE_PATH
from tagctl.registry.schema import schema_text
from tagctl.util.files import write_atomically
from tagctl.util.private import make_private_folder


def bundled(name: str) -> bytes:
    """The content of a file that comes with the package."""
    return files("tagctl").joinpath(f"bundled/{name}").read_bytes()


def create_missing(
    deployment: Deployment, instead: Mapping[Path, bytes]
) -> tuple[list[Path], list[Path]]:
    """Write the starter files, or what `instead` gives for their paths."""
    contents = {
        deployment.registry_path: bundled("registry.yaml"),
        deployment.registry_path.with_name("registry.schema.json"): schema_text().encode(),
        deployment.root / CONTRACT_PATH: bundled("bank_contract.yaml"),
        deployment.root / GATE_PATH: bundled("apply_gate.py"),
        deployment.root / "taxonomy/.gitattributes": bundled("gitattributes"),
        deployment.root / CONFIG_PATH: bundled("tagctl.toml"),
        deployment.root / "state/README.md": bundled("state-readme.md"),
        deployment.root / "state/.gitignore": bundled("state-gitignore"),
        **instead,
    }
    kept = [path for path in contents if path.exists() or path.is_symlink()]
    created = [path for path in contents if path not in kept]
    make_private_folder(deployment.root / "state")
    for path in created:
        write_atomically(path, contents[path])
    return created, kept
