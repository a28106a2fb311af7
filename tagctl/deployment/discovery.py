"""`tagctl init --openclaw`: name every store that an OpenClaw config leads to."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tagctl.agents.openclaw import HindsightPlugin, OpenClaw, read_openclaw
from tagctl.config import NamedTarget
from tagctl.credentials import TOKEN_VARIABLE
from tagctl.deployment.deployment import CONFIG_PATH, Deployment
from tagctl.errors import InputError, TagctlError
from tagctl.stores.notes.hippocampus import HippocampusReader
from tagctl.targets import OMG_FOLDER, BankTarget, clean_url
from tagctl.util.files import display_path, read_text, resolve, write_atomically


@dataclass
class Discovery:
    """The memory stores that OpenClaw's config leads to."""

    targets: dict[str, NamedTarget] = field(default_factory=dict)
    """Only those that tagctl.toml does not have yet."""
    notes: list[str] = field(default_factory=list)


def discover(deployment: Deployment, config: Path | str) -> Discovery:
    """Read OpenClaw's config, and name each of its stores that tagctl.toml lacks."""
    path = resolve(deployment.root, config)
    claw, found = read_openclaw(path, deployment.root), Discovery()
    candidates = [*_banks(deployment, claw.hindsight, found.notes), *_workspace_stores(claw)]
    if not candidates:
        raise InputError(
            " ".join([f"{display_path(path)} leads to no memory store.", *found.notes])
        )
    taken = dict(deployment.config.targets)
    named = set()
    for name in taken:
        with suppress(InputError):
            named.add(str(deployment.target(name)))
    for label, entry in candidates:
        if str(deployment.target(entry.target)) not in named:
            name = re.sub(r"[^A-Za-z0-9_]+", "-", label).strip("-")
            names = (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3)))
            name = next(each for each in names if each not in taken)
            named.add(str(deployment.target(entry.target)))
            taken[name] = found.targets[name] = entry
    variable = claw.gateway_token_variable
    found.notes.append(
        f'To classify through the gateway, give [classifier] model = "llm-task" and gateway_url = '
        f'"{claw.gateway_url}"' + (f', with gateway_token_env = "{variable}".' if variable else ".")
    )
    return found


def add_targets(deployment: Deployment, found: Discovery) -> None:
    """Appended, so that every line that a person wrote stays."""
    if not found.targets:
        return
    path = deployment.root / CONFIG_PATH
    text = read_text(path).rstrip("\n") + "\n"
    text += "".join(target_table(name, entry) for name, entry in found.targets.items())
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"{display_path(path)}: write its targets under [targets], then run again."
        ) from None
    newline = "\r\n" if b"\r" in path.read_bytes() else "\n"
    write_atomically(path, text.replace("\n", newline).encode())


def target_table(name: str, entry: NamedTarget) -> str:
    """An entry of [targets] as TOML, after a blank line."""
    settings = entry.model_dump(exclude_defaults=True).items()
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings)
    return f"\n[targets.{name}]\n{''.join(lines)}"


def _banks(
    deployment: Deployment, plugin: HindsightPlugin | None, notes: list[str]
) -> Iterator[tuple[str, NamedTarget]]:
    if plugin is None:
        return
    server = clean_url(plugin.url, "hindsightApiUrl").removesuffix("/v1")
    variable = plugin.token_variable
    if plugin.has_token and not variable:
        notes.append(
            f"Hindsight's token is not in a variable, and is not copied. Set {TOKEN_VARIABLE}."
        )
    if plugin.bank:
        banks = [plugin.bank]
    else:
        every = BankTarget(server, "*", is_glob=True)
        entry = NamedTarget(target=str(every), token_env=variable)
        banks = _list_banks(deployment.with_credentials(every, entry if variable else None), notes)
    for bank in (bank for bank in banks if bank.startswith(plugin.prefix)):
        target = str(BankTarget(server, bank))
        yield (
            "hindsight" if plugin.bank else f"hindsight-{bank}",
            NamedTarget(target=target, token_env=variable),
        )


def _list_banks(server: BankTarget, notes: list[str]) -> list[str]:
    from tagctl.stores.hindsight.api import BankApi

    try:
        with closing(BankApi(server)) as api:
            banks = api.banks()
    except TagctlError as error:
        notes.append(f"OpenClaw makes its banks as it goes, and they could not be listed: {error}")
        return []
    notes.append(
        "OpenClaw makes its banks as it goes. Delete any that are not its own; run again for "
        "new ones."
    )
    return sorted(banks)


def _workspace_stores(claw: OpenClaw) -> Iterator[tuple[str, NamedTarget]]:
    """Found by their files: a plugin's entry does not say whether it has ever run."""
    for agent, workspace in claw.workspaces.items():
        if any((workspace / claw.omg_folder).glob("nodes/*/*.md")):
            folder = workspace if claw.omg_folder == OMG_FOLDER else workspace / claw.omg_folder
            yield f"{agent}-omg", NamedTarget(target=f"omg:{folder}")
        if workspace.is_dir() and next(HippocampusReader(workspace).documents(), None):
            yield f"{agent}-hippocampus", NamedTarget(target=f"hippocampus:{workspace}")
