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


@dataclass(frozen=True)
class HindsightPlugin:
    url: str
    bank: str | None
    """None when each agent, channel or user has a bank of its own."""
    prefix: str
    token_variable: str | None
    has_token: bool


@dataclass
class OpenClaw:
    gateway_url: str
    gateway_token_variable: str | None
    hindsight: HindsightPlugin | None
    workspaces: dict[str, Path] = field(default_factory=dict)
    omg_folder: str = OMG_FOLDER


def read_openclaw(path: Path, cwd: Path) -> OpenClaw:
    if not path.is_file():
        raise InputError(
            f"there is no file {display_path(path)}. It is often ~/.openclaw/openclaw.json."
        )
    loader = ConfigLoader(path)
    if loader.findings:
        raise InputError(f"{loader.findings[0].place}: {loader.findings[0].message}")
    config = _Config(loader.data, Variables(loader.data, cwd, path), path)
    auth = config.at("gateway", "auth")
    port = os.environ.get("OPENCLAW_GATEWAY_PORT") or config.text("gateway", "port") or "18789"
    workspaces = dict(config.workspaces())
    omg = ("plugins", "entries", "omg", "config")
    if (own := config.text(*omg, "workspaceDir")) and config.folder(own) not in workspaces.values():
        workspaces.setdefault("omg", config.folder(own))
    return OpenClaw(
        gateway_url=f"http://127.0.0.1:{port}",
        gateway_token_variable=_variable_name(_at(auth, "token") or _at(auth, "password")),
        hindsight=config.hindsight(),
        workspaces=workspaces,
        omg_folder=config.text(*omg, "storagePath") or OMG_FOLDER,
    )


@dataclass(frozen=True)
class _Config:
    data: Any
    variables: Variables
    path: Path

    def at(self, *keys: str) -> Any:
        return _at(self.data, *keys)

    def text(self, *keys: str) -> str | None:
        return self._expanded(self.at(*keys), keys[-1])

    def folder(self, text: str) -> Path:
        home = os.environ.get("OPENCLAW_HOME")
        return resolve(self.path.parent, re.sub(r"^~(?=/|$)", lambda _: home or "~", text))

    def hindsight(self) -> HindsightPlugin | None:
        entry = ("plugins", "entries", "hindsight-openclaw")
        if self.at(*entry) is None:
            return None
        keys = (*entry, "config")
        prefix, token = self.text(*keys, "bankIdPrefix"), self.at(*keys, "hindsightApiToken")
        prefix = f"{prefix}-" if prefix else ""
        is_fixed = self.at(*keys, "dynamicBankId") is False
        daemon = f"http://127.0.0.1:{self.text(*keys, 'apiPort') or 9077}"
        return HindsightPlugin(
            url=self.text(*keys, "hindsightApiUrl") or daemon,
            bank=prefix + (self.text(*keys, "bankId") or "openclaw") if is_fixed else None,
            prefix=prefix,
            token_variable=_variable_name(token),
            has_token=bool(token),
        )

    def workspaces(self) -> Iterator[tuple[str, Path]]:
        entries, listed = self.at("agents", "entries"), self.at("agents", "list")
        agents = dict(entries) if isinstance(entries, dict) else {}
        agents |= (
            {str(a["id"]): a for a in listed if _at(a, "id")} if isinstance(listed, list) else {}
        )
        shared = self.text("agents", "defaults", "workspace")
        state = Path(os.environ.get("OPENCLAW_STATE_DIR") or self.path.parent)
        marked = [id for id, agent in agents.items() if _at(agent, "default") is True]
        # An old-style list has a default agent even when none is marked: its first.
        default = marked[:1] or (list(agents)[:1] if listed or len(agents) == 1 else [])
        for id, agent in (agents or {"main": {}}).items():
            own = self._expanded(_at(agent, "workspace"), "workspace")
            if id in default or not agents:
                usual = (
                    shared or os.environ.get("OPENCLAW_WORKSPACE_DIR") or str(state / "workspace")
                )
            else:
                usual = f"{shared}/{id}" if shared else str(state / f"workspace-{id}")
            yield id, self.folder(own or usual)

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
    """None when the config holds the secret itself, or takes it from a file or a program."""
    text = f"${secret.get('id')}" if _at(secret, "source") == "env" else secret
    match = re.fullmatch(r"\$\{([A-Z_][A-Z0-9_]*)\}|\$([A-Z_][A-Z0-9_]*)", str(text))
    return match[1] or match[2] if match else None
