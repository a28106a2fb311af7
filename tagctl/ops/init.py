"""`tagctl init`: make a deployment, and never replace a file that is there."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tagctl.config import NamedTarget
from tagctl.deployment.deployment import CONFIG_PATH, Deployment
from tagctl.deployment.discovery import MAIN, Discovery, add_to_config, discover
from tagctl.deployment.first_config import discovered_name, entry_for, first_config
from tagctl.deployment.scaffold import bundled, create_missing
from tagctl.drafting.infer import RegistryDraft, Suspect, infer
from tagctl.drafting.render import draft_yaml
from tagctl.drafting.starter import add_starter
from tagctl.engine.session import open_store
from tagctl.errors import InputError, TagctlError
from tagctl.stores.interface import HasSettings
from tagctl.util.files import display_path, plain_line_ends


@dataclass(frozen=True)
class InitResult:
    """The files that were made and kept, and what was learnt on the way."""

    JSON_KEYS = "created kept suspects added targets default_target guard_banks snippets notes"

    created: list[Path]
    kept: list[Path]
    draft: RegistryDraft | None = None
    discovery: Discovery | None = None
    registry_path: Path | None = None
    """Where the draft is."""
    default_target: str | None = None
    """What tagctl.toml calls the source or OpenClaw's store, if that is the default target."""
    named: dict[str, NamedTarget] = field(default_factory=dict)
    """The source's entry in a new tagctl.toml, unless OpenClaw's config gave it one."""

    @property
    def suspects(self) -> list[Suspect]:
        """What the draft found doubtful in the source's tags."""
        return self.draft.suspects if self.draft else []

    @property
    def added(self) -> list[str]:
        """The starter's namespaces that were added to the draft."""
        return self.draft.added if self.draft else []

    @property
    def targets(self) -> dict[str, str]:
        """The stores that were written to tagctl.toml, by name."""
        found = self.discovery.targets if self.discovery else {}
        return {name: entry.target for name, entry in (self.named | found).items()}

    @property
    def guard_banks(self) -> list[str]:
        """What GUARD_BANKS must name to cover OpenClaw's banks."""
        return self.discovery.guard_banks if self.discovery else []

    @property
    def snippets(self) -> dict[str, dict[str, Any]]:
        """Settings to merge into openclaw.json."""
        return self.discovery.snippets if self.discovery else {}

    @property
    def notes(self) -> list[str]:
        """What to know about the draft and those stores."""
        remarks = self.draft.remarks if self.draft else []
        return [*remarks, *(self.discovery.notes if self.discovery else [])]


def init(
    deployment: Deployment,
    source: str | None = None,
    openclaw: Path | str | None = None,
    *,
    starter: bool = False,
) -> InitResult:
    """Create whichever of a deployment's files are missing.

    Args:
        deployment: The folder to set up.
        source: A target from whose tags the registry is drafted, in place of the starter. It is
            the default target of a new tagctl.toml.
        openclaw: OpenClaw's config or folder, whose stores are added to tagctl.toml as targets.
        starter: Give the draft the starter's namespaces and settings, with `source`'s values.
    """
    if deployment.registry_path.suffix.lower() in (".py", ".toml"):
        raise InputError(
            f"--registry: {display_path(deployment.registry_path)} is no place for YAML."
        )
    if starter and source is None:
        raise InputError("--starter goes with --from. `tagctl init` alone makes the starter.")
    found = None if openclaw is None else discover(deployment, openclaw, source)
    if source is None:
        result = InitResult(*create_missing(deployment, {}), discovery=found)
    else:
        result = _create_from(deployment, source, _draft(deployment, source, starter), found)
    if found and add_to_config(deployment, found):
        result = replace(result, default_target=MAIN)
    # It was read before it was written, and a program goes on to use the same deployment.
    with suppress(AttributeError):
        del deployment.config
    return result


def _draft(deployment: Deployment, source: str, starter: bool) -> RegistryDraft:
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
        draft = infer(reader.labelled_documents(), labels)
    draft.remarks += remarks
    if not draft.namespaces and not draft.bare:
        if not draft.documents:
            raise InputError(
                f"{target} has no documents, so no tags to draft from. "
                "`tagctl init` makes a starter."
            )
        if not starter:
            raise InputError(
                f"{target} has no tags to draft from. Add --starter to begin with the starter's."
            )
    if starter:
        add_starter(draft, plain_line_ends(bundled("registry.yaml").decode()))
    return draft


def _create_from(
    deployment: Deployment, source: str, draft: RegistryDraft, found: Discovery | None
) -> InitResult:
    contents = {deployment.registry_path: draft_yaml(draft).encode()}
    config, named = deployment.root / CONFIG_PATH, {}
    if os.path.lexists(config):
        default = deployment.config.default_target if _is_default(deployment, source) else None
    elif not source.isprintable():  # TOML has no spelling for a path that is not valid text.
        default = None
    else:
        default = discovered_name(deployment, source, found)
        if default is None:
            default, named = MAIN, {MAIN: entry_for(deployment, source)}
        contents[config] = first_config(default, named)
    created, kept = create_missing(deployment, contents)
    return InitResult(created, kept, draft, found, deployment.registry_path, default, named)


def _is_default(deployment: Deployment, source: str) -> bool:
    with suppress(InputError):
        return str(deployment.target(None)) == str(deployment.target(source))
    return False
