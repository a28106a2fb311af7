"""`tagctl init --openclaw`: name every store that an OpenClaw config leads to."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagctl.agents import snippets
from tagctl.agents.openclaw import GATEWAY_PORT, HindsightPlugin, OpenClaw, read_openclaw
from tagctl.config import NamedTarget, load_config
from tagctl.credentials import TOKEN_VARIABLE
from tagctl.deployment.deployment import CONFIG_PATH, Deployment
from tagctl.errors import InputError, TagctlError
from tagctl.registry.load import REGISTRY_PATH
from tagctl.stores.notes.hippocampus import HippocampusReader
from tagctl.targets import OMG_FOLDER, BankTarget, clean_url, is_glob
from tagctl.util.files import display_path, read_text, resolve, write_atomically
from tagctl.util.patterns import any_glob

MAIN = "main"
_EXAMPLE_DEFAULT = re.compile(r'^# default_target = "main"\n', re.MULTILINE)


@dataclass
class Discovery:
    """The memory stores that OpenClaw's config leads to, and what else it takes to use them."""

    targets: dict[str, NamedTarget] = field(default_factory=dict)
    """Only those that tagctl.toml does not have yet."""
    notes: list[str] = field(default_factory=list)
    classifier: dict[str, str] = field(default_factory=dict)
    """The gateway's settings for [classifier], where they are not the defaults."""
    guard_banks: list[str] = field(default_factory=list)
    """What GUARD_BANKS must name to cover the Hindsight plugin's banks."""
    snippets: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Settings to merge into openclaw.json: `mcp` for the agent's tools, and `llm_task`."""


def discover(deployment: Deployment, config: Path | str, source: str | None = None) -> Discovery:
    """Read OpenClaw's config, and name each of its stores that tagctl.toml lacks.

    The name `main` is for `source`, or else for the store that the default agent uses.
    """
    path = resolve(deployment.root, config)
    claw, found = read_openclaw(path, deployment.root), Discovery()
    banks = list(_banks(deployment, claw.hindsight, found.notes))
    candidates = [*banks, *_workspace_stores(claw)]
    if not candidates:
        raise InputError(
            " ".join([f"{display_path(path)} leads to no memory store.", *found.notes])
        )
    names = _name_targets(deployment, candidates, source or candidates[0][1].target, found)
    if plugin := claw.hindsight:
        found.guard_banks = plugin.globs
        name = names[str(deployment.resolve(banks[0][1].target))]
        if is_glob(deployment.resolve(banks[0][1].target)):
            found.notes.append(
                "The MCP server needs one bank, and the agent's is not known. Make `main` that "
                "bank in tagctl.toml, and run this again."
            )
        else:
            _offer_tools(deployment, plugin, name, found)
    found.snippets["llm_task"] = snippets.llm_task(claw)
    _note_gateway(deployment, claw, found)
    return found


def _name_targets(
    deployment: Deployment, candidates: list[tuple[str, NamedTarget]], main: str, found: Discovery
) -> dict[str, str]:
    """Add the candidates that are new. Returns every target's name, by its address."""
    taken, names = set(deployment.config.targets), {}
    for name in deployment.config.targets:
        with suppress(InputError):
            names[str(deployment.target_or_glob(name))] = name
    main_address = str(deployment.resolve(main))
    for label, entry in candidates:
        address = str(deployment.target_or_glob(entry.target))
        if address in names:
            continue
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", label).strip("-")
        choices = [stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))]
        if address == main_address:
            choices.insert(0, MAIN)
        name = names[address] = next(each for each in choices if each not in taken)
        taken.add(name)
        found.targets[name] = entry
    return names


def _offer_tools(
    deployment: Deployment, plugin: HindsightPlugin, name: str, found: Discovery
) -> None:
    arguments = ["-C", str(deployment.root), "mcp", name]
    if deployment.registry_path != deployment.root / REGISTRY_PATH:
        arguments += ["--registry", str(deployment.registry_path)]
    variable = plugin.token_variable or (TOKEN_VARIABLE if plugin.has_token else None)
    found.snippets["mcp"] = snippets.mcp_server(arguments, variable)
    if plugin.is_dynamic or len(set(plugin.named)) > 1:
        found.notes.append(
            f"The plugin keeps several banks apart, and the MCP server shows {name} to whoever "
            'talks to an agent. Put "tagctl__*" in tools.deny for each agent that others use.'
        )


def _note_gateway(deployment: Deployment, claw: OpenClaw, found: Discovery) -> None:
    """Keep the gateway's settings for tagctl.toml, or say so if a person must add them."""
    settings = {}
    if claw.gateway_url != f"http://127.0.0.1:{GATEWAY_PORT}":
        settings["gateway_url"] = claw.gateway_url
    if claw.gateway_token_variable not in (None, "OPENCLAW_GATEWAY_TOKEN"):
        settings["gateway_token_env"] = str(claw.gateway_token_variable)
    if "classifier" not in deployment.config.model_fields_set:
        found.classifier = settings
        return
    for key, value in settings.items():
        if getattr(deployment.config.classifier, key) != value:
            found.notes.append(f'For --model llm-task, give [classifier] {key} = "{value}".')


def add_to_config(deployment: Deployment, found: Discovery) -> bool:
    """Add what was found to tagctl.toml, where every line that a person wrote stays.

    Returns whether `main` became the default target.
    """
    if not (found.targets or found.classifier):
        return False
    path = deployment.root / CONFIG_PATH
    text = read_text(path).rstrip("\n") + "\n"
    is_new_default = MAIN in found.targets and load_config(path).default_target is None
    if is_new_default:
        text = f'default_target = "{MAIN}"\n' + _EXAMPLE_DEFAULT.sub("", text)
    text += "".join(target_table(name, entry) for name, entry in found.targets.items())
    if found.classifier:
        text += _table("classifier", found.classifier)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"{display_path(path)}: write its targets under [targets], then run again."
        ) from None
    newline = "\r\n" if b"\r" in path.read_bytes() else "\n"
    write_atomically(path, text.replace("\n", newline).encode())
    return is_new_default


def target_table(name: str, entry: NamedTarget) -> str:
    """An entry of [targets] as TOML, after a blank line."""
    return _table(f"targets.{name}", entry.model_dump(exclude_defaults=True))


def _table(name: str, settings: dict[str, Any]) -> str:
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()
    )
    return f"\n[{name}]\n{''.join(lines)}"


def _banks(
    deployment: Deployment, plugin: HindsightPlugin | None, notes: list[str]
) -> Iterator[tuple[str, NamedTarget]]:
    """Yield the plugin's banks, the default agent's first. A glob stands in until that is known."""
    if plugin is None:
        return
    server = clean_url(plugin.url, "hindsightApiUrl").removesuffix("/v1")
    variable = plugin.token_variable
    if plugin.has_token and not variable:
        notes.append(
            f"Hindsight's token is not in a variable, and is not copied. Set {TOKEN_VARIABLE}, "
            "here and for the gateway."
        )
    banks = list(plugin.named)
    if plugin.is_dynamic:
        every = BankTarget(server, "*", is_glob=True)
        entry = NamedTarget(target=str(every), token_env=variable)
        listed = _list_banks(deployment.with_credentials(every, entry if variable else None), notes)
        banks += [bank for bank in listed if bank.startswith(plugin.prefix)]
    first = _main_bank(deployment, server, plugin, banks)
    yield "hindsight", NamedTarget(target=str(first), token_env=variable)
    for bank in banks:
        target = str(BankTarget(server, bank))
        yield f"hindsight-{bank}", NamedTarget(target=target, token_env=variable)


def _main_bank(
    deployment: Deployment, server: str, plugin: HindsightPlugin, banks: list[str]
) -> BankTarget:
    """Return the bank that is `main` already, or the default agent's, or a glob of them all."""
    with suppress(InputError):
        chosen = deployment.resolve(MAIN)
        if isinstance(chosen, BankTarget) and chosen in (BankTarget(server, b) for b in banks):
            return chosen
    if plugin.main in banks:
        return BankTarget(server, plugin.main)
    made = [bank for bank in banks if any_glob(plugin.globs).match(bank)]
    made = [bank for bank in made if bank not in plugin.named]
    if len(made) == 1:
        return BankTarget(server, made[0])
    return BankTarget(server, plugin.globs[0], is_glob="*" in plugin.globs[0])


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
