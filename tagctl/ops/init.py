"""`tagctl init`: make a deployment, and never replace a file that is there."""

from dataclasses import dataclass, replace
from pathlib import Path

from tagctl.drafting.infer import RegistryDraft, Suspect, infer
from tagctl.drafting.render import draft_yaml
from tagctl.engine.deployment import Deployment
from tagctl.engine.discovery import Discovery, add_targets, discover
from tagctl.engine.scaffold import create_missing
from tagctl.engine.session import open_store
from tagctl.errors import InputError, TagctlError
from tagctl.stores.interface import HasSettings
from tagctl.util.files import display_path


@dataclass(frozen=True)
class InitResult:
    """The files that were made and kept, and what was learnt on the way."""

    created: list[Path]
    kept: list[Path]
    draft: RegistryDraft | None = None
    discovery: Discovery | None = None

    @property
    def suspects(self) -> list[Suspect]:
        """What the draft found doubtful in the source's tags."""
        return self.draft.suspects if self.draft else []

    @property
    def targets(self) -> dict[str, str]:
        """The stores that were found in OpenClaw's config, by name."""
        found = self.discovery.targets if self.discovery else {}
        return {name: entry.target for name, entry in found.items()}

    @property
    def notes(self) -> list[str]:
        """What to know about those stores."""
        return self.discovery.notes if self.discovery else []


def init(
    deployment: Deployment, source: str | None = None, openclaw: Path | str | None = None
) -> InitResult:
    """Create whichever of a deployment's files are missing.

    Args:
        deployment: The folder to set up.
        source: A target from whose tags the registry is drafted, in place of the starter.
        openclaw: OpenClaw's config or folder, whose stores are added to tagctl.toml as targets.
    """
    if deployment.registry_path.suffix.lower() in (".py", ".toml"):
        raise InputError(
            f"--registry: {display_path(deployment.registry_path)} is no place for YAML."
        )
    found = None if openclaw is None else discover(deployment, openclaw)
    if source is None:
        made = InitResult(*create_missing(deployment, {}))
    else:
        made = _draft(deployment, source)
    if found:
        add_targets(deployment, found)
    return replace(made, discovery=found)


def _draft(deployment: Deployment, source: str) -> InitResult:
    if deployment.registry_path.exists():
        raise InputError(
            f"{display_path(deployment.registry_path)} exists, and init never replaces a file. "
            "Move it away, or draft beside it with --registry taxonomy/draft.yaml."
        )
    target = deployment.target(source)
    with open_store(target) as reader:
        reader.confirm()
        try:
            labels, remarks = reader.label_groups() if isinstance(reader, HasSettings) else [], []
        except TagctlError as error:
            labels, remarks = [], [f"The bank's entity_labels could not be read: {error}"]
        draft = infer((document.tags for document in reader.documents()), labels)
    draft.remarks += remarks
    if not draft.namespaces and not draft.bare:
        raise InputError(f"{target} has no tags to draft from. `tagctl init` makes a starter.")
    made = create_missing(deployment, {deployment.registry_path: draft_yaml(draft).encode()})
    return InitResult(*made, draft=draft)
