"""Markdown files that a program keeps beside its notes: templates, and copies of old versions."""

import json
import unicodedata
from pathlib import Path, PurePosixPath

from tagctl.stores.notes.markers import has
from tagctl.util.files import MEGABYTE, UnreadableFile, read_text

TEMPLATE = "a template"
_BACKUP = "Logseq's backup"

_FOLDER_SETTINGS = {
    ".obsidian/templates.json": "folder",
    ".obsidian/plugins/templater-obsidian/data.json": "templates_folder",
}
_FILE_SETTINGS = {
    ".obsidian/daily-notes.json": "template",
    ".obsidian/zk-prefixer.json": "template",
}
_HUGO_CONFIGS = ("hugo.toml", "hugo.yaml", "hugo.json", "config.toml", "config.yaml", "config/")


def non_notes_near(folder: Path) -> dict[str, str]:
    """Return what the programs in and above a folder keep apart, by `path_key`, and what it is."""
    kept: dict[str, str] = {}
    for each in (folder, *folder.parents):
        kept |= _kept_apart_in(each)
    return kept


def path_key(path: Path) -> str:
    """Return a path in any letter case and Unicode form, as the start of all that is below it."""
    return unicodedata.normalize("NFC", f"{path.as_posix()}/").casefold()


def _kept_apart_in(folder: Path) -> dict[str, str]:
    kept = {}
    for name, key in _FOLDER_SETTINGS.items():
        if path := _path_in(folder / name, key):
            kept[path] = TEMPLATE
    for name, key in _FILE_SETTINGS.items():
        if path := _path_in(folder / name, key):
            kept[f"{path.removesuffix('.md')}.md"] = TEMPLATE
    if has(folder, "logseq/config.edn"):
        kept |= {"logseq/bak": _BACKUP, "logseq/version-files": _BACKUP}
    if has(folder, *_HUGO_CONFIGS) and has(folder, "content/"):
        kept["archetypes"] = TEMPLATE
    if has(folder, "_config.yml") and has(folder, "source/"):  # Hexo.
        kept["scaffolds"] = TEMPLATE
    return {path_key(folder / path): what for path, what in kept.items()}


def _path_in(settings: Path, key: str) -> str | None:
    """Return the path below the vault that one of Obsidian's settings names, if it names one."""
    if not has(settings.parent, settings.name):
        return None
    try:
        values = json.loads(read_text(settings, 5 * MEGABYTE).strip() or "{}")
    except (RecursionError, ValueError) as error:
        problem = f"this is not valid JSON ({error}), so templates cannot be told from notes."
        raise UnreadableFile(settings, f"{problem} Mend it, or delete it.") from None
    if not (isinstance(values, dict) and isinstance(values.get(key), str)):
        return None
    # The vault's root holds every note, so it is no folder of templates.
    return "/".join(PurePosixPath(values[key].replace("\\", "/").strip().strip("/")).parts) or None
