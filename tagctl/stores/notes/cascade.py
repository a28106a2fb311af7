"""Hugo's `cascade`, which gives tags to the posts that have no `tags` key of their own."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tagctl.stores.notes.markers import has
from tagctl.util.files import UnreadableFile, decode, plain_line_ends

_SITE_MARKERS = ("content/", "archetypes/", "layouts/", "themes/")
_CONFIG_SUFFIXES = (".toml", ".yaml", ".yml", ".json")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1", re.DOTALL | re.MULTILINE)


def cascade_over(folder: Path) -> Path | None:
    """Return a file in or above a folder that may give tags to the posts there."""
    for each in (folder, *folder.parents):
        for path in _settings_files(each):
            if _may_cascade_tags(path):
                return path
    return None


def _settings_files(folder: Path) -> Iterator[Path]:
    yield from sorted(folder.glob("_index.*"))
    patterns = ["hugo.*"]
    if has(folder, *_SITE_MARKERS):
        patterns += ["config.*", "config/*/*"]
    for pattern in patterns:
        yield from sorted(each for each in folder.glob(pattern) if each.suffix in _CONFIG_SUFFIXES)


def _may_cascade_tags(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        text = plain_line_ends(decode(path.read_bytes(), path))
        if "tags" not in text.lower() or "cascade" not in f"{path.name}{text}".lower():
            return False
        settings = _parse(path, text)
    except (OSError, RecursionError, TypeError, UnreadableFile, ValueError, YAMLError):
        return True
    if path.stem == "cascade" and _gives_tags(settings):
        return True
    languages = settings if path.stem == "languages" else _value(settings, "languages")
    owners = [settings, *_table(languages).values()]
    return any(_gives_tags(_value(each, "cascade")) for each in owners)


def _parse(path: Path, text: str) -> Any:
    """Parse a config file, or the front matter of a section's page."""
    if text.lstrip().startswith("{"):
        return json.JSONDecoder().raw_decode(text.lstrip())[0]
    is_toml = path.suffix == ".toml"
    if path.suffix not in _CONFIG_SUFFIXES:
        front = _FRONT_MATTER.match(text)
        if front is None:
            return None
        is_toml, text = front[1] == "+++", front[2]
    if is_toml:
        return tomllib.loads(text)
    return YAML(typ="safe", pure=True).load(text)


def _gives_tags(cascade: Any) -> bool:
    blocks = cascade if isinstance(cascade, list) else [cascade]
    return any(_value(each, "tags") or _value(_value(each, "params"), "tags") for each in blocks)


def _value(table: Any, key: str) -> Any:
    return _table(table).get(key)


def _table(table: Any) -> dict[str, Any]:
    """Return a table with its keys in lower case, as Hugo reads them, or else an empty one."""
    if not isinstance(table, dict):
        return {}
    return {str(key).lower(): value for key, value in table.items()}
