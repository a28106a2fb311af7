"""What Hindsight's official integrations stamp, and the shapes of ids and dates."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    name: str
    pattern: str

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text) is not None


DATE = Shape("dates", r"(19|20)\d\d(-\d\d(-\d\d)?)?")
TIMESTAMP = Shape("timestamps", r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?")
SHAPES = (
    Shape("UUIDs", r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
    TIMESTAMP,
    DATE,
    Shape("hashes or numeric ids", r"(?=.*\d)[0-9a-f]{7,64}"),
    Shape("generated ids", r"(?=(?:\D*\d){4})[A-Za-z0-9_.-]{16,}|[a-z]+_(?=.*\d)[A-Za-z0-9]{12,}"),
)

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
    """By namespace, given each one's values. A common name needs a sign of its integration."""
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
    if used.get("platform") and 2 * len(used["platform"] & _CHAT_PLATFORMS) > len(used["platform"]):
        presets["platform"] = Preset("The chat platform, as its integration stamps it.")
    git_sources = used.get("source", set()) & {"git", "git-log", "survey-baseline"}
    if git_sources or used.keys() & {"gitlog-head", "survey-state", "harness"}:
        sources = ("chat", "git", "git-log", "upload", "survey-baseline")
        presets["source"] = Preset(_CODING_AGENTS, open=False, values=sources)
        presets["knowledge"] = Preset("Stamped by the coding-agents integration.", open=False)
    return {name: preset for name, preset in presets.items() if name in used}
