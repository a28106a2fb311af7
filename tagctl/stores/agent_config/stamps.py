"""The tags in an agent's config: those that it stamps on what it retains, and recalls by."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from tagctl.findings import Finding
from tagctl.policy.stamps import Stamp
from tagctl.stores.agent_config.load import Placed, mappings_in, plain_key
from tagctl.stores.agent_config.variables import Variables

_KEYS = {
    "retaintags": "retainTags",
    "recalltags": "recallTags",
    "recalltaggroups": "recallTagGroups",
}


@dataclass
class ConfigTags:
    stamped: list[list[Stamp]] = field(default_factory=list)
    """Each `retainTags`, whose tags land on one document together."""
    recalled: list[list[Stamp]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_tags(data: Any, variables: Variables, file: str) -> ConfigTags:
    """The tags anywhere in a loaded config, and what is wrong with how they are given."""
    found = ConfigTags()

    def stamps_in(key: str, setting: Any) -> list[Stamp]:
        items = setting if isinstance(setting, list) else [setting]
        strings = [item for item in items if isinstance(item, Placed)]
        if len(strings) < len(items):
            place = strings[0] if strings else Placed.at("", file, 1)
            message = f"{key} must be a list of strings, or one string with commas."
            found.findings.append(
                Finding("bad-config", "error", message, file=place.file, line=place.line)
            )
        commas = isinstance(setting, str)
        return [stamp for each in strings for stamp in _stamps(each, variables, commas)]

    settings = (pair for each in mappings_in(data) for pair in each.items() if pair[1] is not None)
    for key, setting in settings:
        match plain_key(key):
            case "retaintags":
                found.stamped.append(stamps_in(key, setting))
            case "recalltags":
                found.recalled.append(stamps_in(key, setting))
            case "recalltaggroups":
                leaves = (each["tags"] for each in mappings_in(setting) if "tags" in each)
                found.recalled += [stamps_in(f"tags in {key}", tags) for tags in leaves]
            case _:
                found.findings += _misspelt(key, setting)
    return found


def _misspelt(key: str, setting: Any) -> Iterator[Finding]:
    """A plugin passes over a key that it does not know, and then stamps or filters nothing."""
    first = setting
    while first and isinstance(first, list | dict):
        first = next(iter(first.values() if isinstance(first, dict) else first))
    close = get_close_matches(plain_key(key)[:40], _KEYS, n=1, cutoff=0.89)
    if close and isinstance(first, Placed):
        message = f'nothing reads the key "{key}". Did you mean {_KEYS[close[0]]}?'
        yield Finding("misspelt-key", "warning", message, file=first.file, line=first.line)


def _stamps(item: Placed, variables: Variables, commas: bool) -> Iterator[Stamp]:
    found = variables.expand(item)
    for tag in filter(None, map(str.strip, found.text.split(",") if commas else [found.text])):
        missing = tuple(name for name in found.unset if f"${{{name}}}" in tag)
        yield Stamp(tag, item.file, item.line, missing, any(each in tag for each in found.escaped))
