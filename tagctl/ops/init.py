"""`tagctl init`: make a deployment, and never replace a file that is there."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

from tagctl.contract.load import CONTRACT_PATH
from tagctl.errors import InputError, TagctlError
from tagctl.files import shown, write_atomically
from tagctl.gate import GATE_PATH
from tagctl.ops.deployment import CONFIG_PATH, Deployment
from tagctl.ops.discover import Discovery, add_targets, discover
from tagctl.ops.schema import schema_text
from tagctl.registry.draft_yaml import draft_yaml
from tagctl.registry.infer import RegistryDraft, infer
from tagctl.stores.connect import open_reader


@dataclass(frozen=True)
class Initialised:
    created: list[Path]
    kept: list[Path]
    draft: RegistryDraft | None = None
    discovery: Discovery | None = None


def init(
    deployment: Deployment, *, source: str | None = None, openclaw: Path | str | None = None
) -> Initialised:
    """With a `source` target, the registry is drafted from its tags."""
    if deployment.registry_path.suffix.lower() in (".py", ".toml"):
        raise InputError(f"--registry: {shown(deployment.registry_path)} is no place for YAML.")
    found = None if openclaw is None else discover(deployment, openclaw)
    made = create_missing(deployment, {}) if source is None else _draft(deployment, source)
    if found:
        add_targets(deployment, found)
    return replace(made, discovery=found)


def _draft(deployment: Deployment, source: str) -> Initialised:
    if deployment.registry_path.exists():
        raise InputError(
            f"{shown(deployment.registry_path)} exists, and init never replaces a file. "
            "Move it away, or draft beside it with --registry taxonomy/draft.yaml."
        )
    target = deployment.target(source)
    with closing(open_reader(target)) as reader:
        reader.confirm()
        try:
            labels, remarks = reader.label_groups(), []
        except TagctlError as error:
            labels, remarks = [], [f"The bank's entity_labels could not be read: {error}"]
        draft = infer((document.tags for document in reader.documents()), labels)
    draft.remarks += remarks
    if not draft.namespaces and not draft.bare:
        raise InputError(f"{target} has no tags to draft from. `tagctl init` makes a starter.")
    made = create_missing(deployment, {deployment.registry_path: draft_yaml(draft).encode()})
    return replace(made, draft=draft)


def bundled(name: str) -> bytes:
    return files("tagctl").joinpath(f"bundled/{name}").read_bytes()


def create_missing(deployment: Deployment, instead: Mapping[Path, bytes]) -> Initialised:
    """Write the starter files, or what `instead` gives for their paths."""
    contents = {
        deployment.registry_path: bundled("registry.yaml"),
        deployment.registry_path.with_name("registry.schema.json"): schema_text().encode(),
        deployment.root / CONTRACT_PATH: bundled("bank_contract.yaml"),
        deployment.root / GATE_PATH: bundled("apply_gate.py"),
        deployment.root / CONFIG_PATH: bundled("tagctl.toml"),
        deployment.root / "state/README.md": bundled("state-readme.md"),
        deployment.root / "state/.gitignore": bundled("state-gitignore"),
        **instead,
    }
    kept = [path for path in contents if path.exists() or path.is_symlink()]
    created = [path for path in contents if path not in kept]
    for path in created:
        write_atomically(path, contents[path])
    return Initialised(created, kept)
