"""The namespaces that Hindsight's official integrations stamp on documents."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

_BOUNDARY = "It decides who may recall a memory."
_CODING_AGENTS = "Stamped by the coding-agents integration, which reads it to see what is ingested."
_CHAT_PLATFORMS = {"cli", "discord", "email", "matrix", "signal", "slack", "telegram", "whatsapp"}


@dataclass(frozen=True)
class Preset:
    """A namespace that an integration owns."""

    description: str
    open: bool = True
    values: tuple[str, ...] = ()
    """Those that it may write later, though the corpus does not have them yet."""


def presets_for(used: Mapping[str, Set[str]]) -> dict[str, Preset]:
    """Pick the namespaces that an integration owns, given the values in use in each.

    A name as common as `source` or `folder` counts only beside another sign of its integration.
    """
    presets = {
        "user": Preset(f"Stamped by an agent framework. {_BOUNDARY}"),
        "tenant": Preset(f"Stamped by an agent framework. {_BOUNDARY}"),
        "app": Preset("The application, as an agent framework stamps it."),
        "agent": Preset("The agent, as its framework stamps it."),
        "tool": Preset("The tool that was called, as an agent framework stamps it."),
        "session": Preset("The conversation, as its integration stamps it."),
        "vault": Preset("The vault, as the Obsidian integration stamps it."),
        "gitlog-head": Preset(_CODING_AGENTS),
        "survey-state": Preset(_CODING_AGENTS),
        "harness": Preset("The coding harness, as the coding-agents integration stamps it."),
    }
    if "vault" in used:
        for name in ("folder", "created", "updated"):
            presets[name] = Preset("From the note's file, as the Obsidian integration stamps it.")
    if "session" in used:
        presets["parent"] = Preset("The parent conversation, as Hermes stamps it.")
    platforms = used.get("platform", set())
    if len(platforms & _CHAT_PLATFORMS) > len(platforms) / 2:
        presets["platform"] = Preset("The chat platform, as its integration stamps it.")
    git_sources = used.get("source", set()) & {"git", "git-log", "survey-baseline"}
    if git_sources or used.keys() & {"gitlog-head", "survey-state", "harness"}:
        sources = ("chat", "git", "git-log", "upload", "survey-baseline")
        presets["source"] = Preset(_CODING_AGENTS, open=False, values=sources)
        presets["knowledge"] = Preset("Stamped by the coding-agents integration.", open=False)
    return {name: preset for name, preset in presets.items() if name in used}
