"""The namespaces that Hindsight's official integrations stamp, and how to tell that one did.

A name proves nothing: `source`, `app` and `vault` are just as likely to be the operator's own.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from tagctl.policy.document import Document
from tagctl.registry.similar import lookalikes
from tagctl.util.patterns import fold

_ID = r"(?=(?:\D*\d){4}).+"
_MONTH = r"\d{4}(-\d\d)?"
_CHAT_PLATFORM = "cli|discord|email|matrix|signal|slack|telegram|whatsapp"
_BOUNDARY = "It decides who may recall a memory."
_INGESTED = "Stamped by the coding-agents integration, which reads it to see what is ingested."
_FROM_FILE = "From the note's file, as the Obsidian integration stamps it."


def _has(document: Document, pattern: str) -> bool:
    return any(re.fullmatch(pattern, tag) for tag in document.tags)


def _by_coding_agents(document: Document) -> bool:
    if _has(document, r"gitlog-head:[0-9a-f]{7,64}|survey-state:done|source:survey-baseline"):
        return True
    if re.fullmatch(r"git:[0-9a-f]{7,64}|gitlog:.+", document.id):
        return "source:git" in document.tags
    if document.id.startswith(("conversation:", "chat:")):
        return "source:chat" in document.tags and _has(document, "harness:.+")
    return False


def _by_obsidian(document: Document) -> bool:
    return (
        document.id.endswith(".md")
        and _has(document, "vault:.+")
        and _has(document, f"folder:.+|(created|updated):{_MONTH}")
    )


def _by_framework(document: Document) -> bool:
    """Hermes and the agent frameworks stamp a session's id, which no person would type."""
    return _has(document, f"session:{_ID}")


@dataclass(frozen=True)
class Preset:
    """A namespace as an integration stamps it."""

    wrote: Callable[[Document], bool]
    """Whether a document bears the marks of that integration."""
    description: str
    pattern: str = ".+"
    """What its values look like, unless they are listed."""
    values: tuple[str, ...] = ()
    """All that it may write, if that is a fixed list."""
    is_boundary: bool = False
    """Whether two spellings of a value may be two people, who must never be merged."""


PRESETS = {
    "source": Preset(
        _by_coding_agents,
        _INGESTED,
        values=("chat", "git", "git-log", "upload", "survey-baseline"),
    ),
    "knowledge": Preset(
        _by_coding_agents, "Stamped by the coding-agents integration.", values=("feature-work",)
    ),
    "gitlog-head": Preset(_by_coding_agents, _INGESTED),
    "survey-state": Preset(_by_coding_agents, _INGESTED),
    "harness": Preset(
        _by_coding_agents, "The coding harness, as the coding-agents integration stamps it."
    ),
    "vault": Preset(_by_obsidian, "The vault, as the Obsidian integration stamps it."),
    "folder": Preset(_by_obsidian, _FROM_FILE),
    "created": Preset(_by_obsidian, _FROM_FILE, _MONTH),
    "updated": Preset(_by_obsidian, _FROM_FILE, _MONTH),
    "session": Preset(_by_framework, "The conversation, as its integration stamps it."),
    "parent": Preset(_by_framework, "The parent conversation, as Hermes stamps it.", _ID),
    "platform": Preset(
        _by_framework, "The chat platform, as its integration stamps it.", _CHAT_PLATFORM
    ),
    "user": Preset(_by_framework, f"Stamped by an agent framework. {_BOUNDARY}", is_boundary=True),
    "tenant": Preset(
        _by_framework, f"Stamped by an agent framework. {_BOUNDARY}", is_boundary=True
    ),
    "app": Preset(_by_framework, "The application, as an agent framework stamps it."),
    "agent": Preset(_by_framework, "The agent, as its framework stamps it."),
    "tool": Preset(_by_framework, "The tool that was called, as an agent framework stamps it."),
}
_WRITERS = tuple(dict.fromkeys(preset.wrote for preset in PRESETS.values()))


class Stamps:
    """The values that integrations are seen to have written in a store."""

    def __init__(self) -> None:
        self._writers: set[Callable[[Document], bool]] = set()
        self._values: defaultdict[str, set[str]] = defaultdict(set)

    def observe(self, document: Document) -> None:
        """Note what an integration stamped on this document, if one wrote it."""
        writers = [wrote for wrote in _WRITERS if wrote(document)]
        self._writers.update(writers)
        for tag in document.tags if writers else ():
            name, _, value = tag.partition(":")
            preset = PRESETS.get(name)
            if preset and preset.wrote in writers and re.fullmatch(preset.pattern, value):
                self._values[name].add(value)

    def among(self, name: str, values: Collection[str]) -> set[str]:
        """Those of a namespace's values that are an integration's, or a slip for one that is."""
        preset = PRESETS.get(name)
        if preset is None or preset.wrote not in self._writers:
            return set()
        known = {fold(value) for value in preset.values or self._values[name]}
        stamped = {value for value in values if fold(value) in known}
        for pair in lookalikes([*preset.values, *values]) if preset.values else ():
            if any(value in preset.values for value in pair):
                stamped.update(value for value in pair if value in values)
        return stamped
