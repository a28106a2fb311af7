"""Where an OpenClaw config says that its memory is. No secret is read, only the names of some."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagctl.agents.config import ConfigLoader, Variables
from tagctl.errors import InputError
from tagctl.targets import OMG_FOLDER
from tagctl.util.files import display_path, resolve

GATEWAY_PORT = 18789
_PLUGIN = ("plugins", "entries", "hindsight-openclaw")
_DEFAULT_BANK = "openclaw"
_DEFAULT_GRANULARITY = ("agent", "channel", "user")
_OWN_CHAT = {"channel": "main", "user": "anonymous", "provider": "webchat"}


@dataclass(frozen=True)
class HindsightPlugin:
    """The server and banks that OpenClaw's Hindsight plugin is set to use."""

    url: str
    named: list[str]
    """The banks that the config names, by `bankId` or in `agentBankMap`."""
    is_dynamic: bool
    """Whether it also makes banks as it goes, for each agent, channel or user."""
    main: str
    """The bank of the default agent's own chat."""
    globs: list[str]
    """Names and globs that cover every bank that it may write to."""
    prefix: str
    token_variable: str | None
    has_token: bool


@dataclass
class OpenClaw:
    """What tagctl needs of an openclaw.json: the gateway, and where memory is kept."""

    gateway_url: str
    gateway_token_variable: str | None
    hindsight: HindsightPlugin | None
    agent: str
    """The default agent, or the first."""
    has_several_agents: bool
    agents_are_listed: bool
    """Whether the agents are in the older `agents.list`, and not in `agents.entries`."""
    system_agent: str | None
    allowed_plugins: list[str]
    workspaces: dict[str, Path] = field(default_factory=dict)
    omg_folder: str = OMG_FOLDER


def read_openclaw(path: Path, cwd: Path) -> OpenClaw:
    """Read an openclaw.json. Raises InputError if it is missing or cannot be understood."""
    if not path.is_file():
        raise InputError(
            f"there is no file {display_path(path)}. It is often ~/.openclaw/openclaw.json."
        )
    loader = ConfigLoader(path)
    if loader.findings:
        raise InputError(f"{loader.findings[0].place}: {loader.findings[0].message}")
    config = _Config(loader.data, Variables(loader.data, cwd, path), path)
    auth, allowed = config.at("gateway", "auth"), config.at("plugins", "allow")
    port = os.environ.get("OPENCLAW_GATEWAY_PORT") or config.text("gateway", "port") or GATEWAY_PORT
    workspaces = dict(config.workspaces())
    omg = ("plugins", "entries", "omg", "config")
    omg_workspace = config.text(*omg, "workspaceDir")
    if omg_workspace and config.folder(omg_workspace) not in workspaces.values():
        workspaces.setdefault("omg", config.folder(omg_workspace))
    return OpenClaw(
        gateway_url=f"http://127.0.0.1:{port}",
        gateway_token_variable=_variable_name(_at(auth, "token") or _at(auth, "password")),
        hindsight=config.hindsight(),
        agent=config.main_agent(),
        has_several_agents=len(config.agents()) > 1,
        agents_are_listed=bool(config.at("agents", "list")),
        system_agent=config.system_agent(),
        allowed_plugins=list(map(str, allowed)) if isinstance(allowed, list) else [],
        workspaces=workspaces,
        omg_folder=config.text(*omg, "storagePath") or OMG_FOLDER,
    )


def plugin_config(data: Any) -> Any:
    """Return the Hindsight plugin's section of a loaded config, or None."""
    return _at(data, *_PLUGIN, "config")


@dataclass(frozen=True)
class _Config:
    """A loaded openclaw.json, with lookups that follow OpenClaw's own defaults."""

    data: Any
    variables: Variables
    path: Path

    def at(self, *keys: str) -> Any:
        """Return the raw value under these nested keys, or None."""
        return _at(self.data, *keys)

    def text(self, *keys: str) -> str | None:
        """Return the value under these keys as text with its variables filled in, or None."""
        return self._expanded(self.at(*keys), keys[-1])

    def folder(self, text: str) -> Path:
        """Resolve a path from the config's folder, with `~` as OPENCLAW_HOME if that is set."""
        home = os.environ.get("OPENCLAW_HOME")
        return resolve(self.path.parent, re.sub(r"^~(?=/|$)", lambda _: home or "~", text))

    def hindsight(self) -> HindsightPlugin | None:
        """Return the Hindsight plugin's settings, or None if the config has no such plugin."""
        if self.at(*_PLUGIN) is None:
            return None
        keys = (*_PLUGIN, "config")
        prefix, token = self.text(*keys, "bankIdPrefix"), self.at(*keys, "hindsightApiToken")
        prefix = f"{prefix}-" if prefix else ""
        local_daemon = f"http://127.0.0.1:{self.text(*keys, 'apiPort') or 9077}"
        url = self.text(*keys, "hindsightApiUrl") or local_daemon
        mapped = self._mapped_banks()
        named = list(mapped.values())
        is_dynamic = self.at(*keys, "dynamicBankId") is not False
        if is_dynamic:
            unmapped, globs = self._dynamic_banks(prefix)
        else:
            unmapped = prefix + (self.text(*keys, "bankId") or _DEFAULT_BANK)
            globs = [unmapped]
            if self.agents().keys() - mapped.keys():
                named.insert(0, unmapped)
        return HindsightPlugin(
            url=url,
            named=named,
            is_dynamic=is_dynamic,
            main=mapped.get(self.main_agent(), unmapped),
            globs=list(dict.fromkeys([*globs, *named])),
            prefix=prefix,
            token_variable=_variable_name(token),
            has_token=bool(token),
        )

    def _mapped_banks(self) -> dict[str, str]:
        """Return the bank that `agentBankMap` gives each agent. No prefix applies to these."""
        keys = (*_PLUGIN, "config", "agentBankMap")
        given = self.at(*keys) or {}
        if not isinstance(given, dict):
            raise InputError(f"{display_path(self.path)}: agentBankMap must map agents to banks.")
        banks = {agent: (self.text(*keys, agent) or "").strip() for agent in given}
        return {agent: bank for agent, bank in banks.items() if bank}

    def _dynamic_banks(self, prefix: str) -> tuple[str, list[str]]:
        """Return the bank of the owner's own chat, and globs for all that the plugin makes."""
        given = self.at(*_PLUGIN, "config", "dynamicBankGranularity")
        fields = given if given and isinstance(given, list) else _DEFAULT_GRANULARITY
        own_chat = _OWN_CHAT | {"agent": self.main_agent()}
        own_bank = prefix + "::".join(own_chat.get(str(name), "unknown") for name in fields)
        if prefix:
            return own_bank, [f"{prefix}*"]
        if list(fields) == ["agent"]:  # A bare * would take in other programs' banks.
            return own_bank, [*self.agents(), _DEFAULT_BANK]
        return own_bank, ["::".join("*" * len(fields)), _DEFAULT_BANK]

    def system_agent(self) -> str | None:
        """Return the agent that owns the gateway's own work, if the config names one."""
        return self.text("agents", "defaults", "systemAgent", "agentId")

    def main_agent(self) -> str:
        """Return the agent that the owner most likely talks to."""
        agents = self.agents()
        fallback = "main" if "main" in agents else next(iter(agents))
        return self._default_agent(agents) or self.system_agent() or fallback

    def workspaces(self) -> Iterator[tuple[str, Path]]:
        """Yield each agent's id and its workspace folder."""
        agents = self.agents()
        default_id = self._default_agent(agents)
        shared = self.text("agents", "defaults", "workspace")
        state = Path(os.environ.get("OPENCLAW_STATE_DIR") or self.path.parent)
        for agent_id, agent in agents.items():
            if own := self._expanded(_at(agent, "workspace"), "workspace"):
                path = own
            elif agent_id == default_id:
                path = (
                    shared or os.environ.get("OPENCLAW_WORKSPACE_DIR") or str(state / "workspace")
                )
            elif shared:
                path = f"{shared}/{agent_id}"
            else:
                path = str(state / f"workspace-{agent_id}")
            yield agent_id, self.folder(path)

    def agents(self) -> dict[str, Any]:
        """Return each agent's settings by its id. A config that names none has one, "main"."""
        entries, old_style_list = self.at("agents", "entries"), self.at("agents", "list")
        agents = dict(entries) if isinstance(entries, dict) else {}
        if isinstance(old_style_list, list):
            agents |= {str(agent["id"]): agent for agent in old_style_list if _at(agent, "id")}
        return agents or {"main": {}}

    def _default_agent(self, agents: dict[str, Any]) -> str | None:
        for agent_id, agent in agents.items():
            if _at(agent, "default") is True:
                return agent_id
        # An old-style list has a default agent even when none is marked: its first.
        if self.at("agents", "list") or len(agents) == 1:
            return next(iter(agents))
        return None

    def _expanded(self, value: Any, key: str) -> str | None:
        if not isinstance(value, str | int) or value == "":
            return None
        expansion = self.variables.expand(str(value))
        if expansion.unset:
            problem = (
                f"{key} needs {expansion.unset[0]}, which is unset here or named like a secret."
            )
            raise InputError(f"{display_path(self.path)}: {problem}")
        return expansion.text


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _variable_name(secret: Any) -> str | None:
    """Return the name of the environment variable that a secret is taken from.

    None when the config holds the secret itself, or takes it from a file or a program.
    """
    text = f"${secret.get('id')}" if _at(secret, "source") == "env" else secret
    match = re.fullmatch(r"\$\{([A-Z_][A-Z0-9_]*)\}|\$([A-Z_][A-Z0-9_]*)", str(text))
    if match is None:
        return None
    return match[1] or match[2]
