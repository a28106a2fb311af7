"""Tell which program keeps a folder of notes, by the files that it leaves there or above."""

import os
from pathlib import Path

from tagctl.policy.program import ANY_PROGRAM, OBSIDIAN, Jekyll, Logseq, Plain, Program
from tagctl.targets import ProgramName

PROGRAMS: dict[ProgramName, Program] = {"plain": Plain(), "obsidian": OBSIDIAN, "jekyll": Jekyll()}


def program_of(folder: Path) -> Program:
    """Return the program for a folder's notes. A vault wins, since it is the strictest."""
    if vault_of(folder):
        return OBSIDIAN
    for each in (folder, *folder.parents):
        if _has(each, "logseq/config.edn"):
            return Logseq()
        if _has(each, "_config.yml", "_config.yaml", "_config.toml"):
            # Hexo and Jupyter Book have a config of that name too.
            is_another = _has(each, "scaffolds", "source/_posts", "_toc.yml")
            return ANY_PROGRAM if is_another else Jekyll()
    return ANY_PROGRAM


def vault_of(folder: Path) -> Path | None:
    """Return the Obsidian vault that a folder is or lies in, or None."""
    return next((each for each in (folder, *folder.parents) if _has(each, ".obsidian/")), None)


def _has(folder: Path, *names: str) -> bool:
    # Path.exists raises below a folder that may not be entered.
    return any(os.path.exists(f"{folder}/{name}") for name in names)  # noqa: PTH110
