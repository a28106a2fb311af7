"""Tell which program keeps a folder of notes, by the files that it leaves there or above."""

import os
import re
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tagctl.markup.program import ANY_PROGRAM, OBSIDIAN, Jekyll, Logseq, Plain, Program
from tagctl.targets import ProgramName

PROGRAMS: dict[ProgramName, Program] = {"plain": Plain(), "obsidian": OBSIDIAN, "jekyll": Jekyll()}

_PROMPT_FILES = re.compile(
    r"(?i)(agents|boot|bootstrap|heartbeat|hippocampus|identity|memory|soul|tools|user)\.md"
)


def program_of(folder: Path) -> Program:
    """Return the program for a folder's notes. A vault wins, since it is the strictest."""
    if vault_of(folder):
        return OBSIDIAN
    for each in (folder, *folder.parents):
        if has(each, "logseq/config.edn"):
            return Logseq()
        if has(each, "_config.yml", "_config.yaml", "_config.toml"):
            # Hexo and Jupyter Book have a config of that name too.
            is_another = has(each, "scaffolds", "source/_posts", "_toc.yml")
            return ANY_PROGRAM if is_another else Jekyll(_has_default_tags(each))
    return ANY_PROGRAM


def vault_of(folder: Path) -> Path | None:
    """Return the Obsidian vault that a folder is or lies in, or None."""
    return next((each for each in (folder, *folder.parents) if has(each, ".obsidian/")), None)


def is_omgs(folder: Path) -> bool:
    """Whether a folder is OMG's, or lies in it."""
    return any(
        has(each, "nodes/") and (each.name == "omg" or has(each, ".registry.json"))
        for each in (folder, *folder.parents)
    )


def is_in_prompts(note: Path) -> bool:
    """Whether a note is one of those that OpenClaw puts into its agent's prompts whole."""
    return bool(_PROMPT_FILES.fullmatch(note.name)) and has(note.parent, "SOUL.md", "HEARTBEAT.md")


def _has_default_tags(site: Path) -> bool:
    yaml = YAML(typ="safe", pure=True)
    yaml.allow_duplicate_keys = True  # As Jekyll does.
    for config in site.glob("_config.y*ml"):
        try:
            defaults = (yaml.load(config.read_bytes()) or {}).get("defaults") or ()
            if any({"tag", "tags"} & set(each.get("values") or ()) for each in defaults):
                return True
        except (AttributeError, OSError, RecursionError, TypeError, ValueError, YAMLError):
            return True  # It may.
    return False


def has(folder: Path, *names: str) -> bool:
    """Whether a folder holds any of these paths."""
    # Path.exists raises below a folder that may not be entered.
    return any(os.path.exists(f"{folder}/{name}") for name in names)  # noqa: PTH110
