"""The tags that an agent's config stamps on everything that it retains."""

import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tagctl.files import MEGABYTE, read_text, shown
from tagctl.findings import Finding
from tagctl.patterns import fold
from tagctl.policy.stamps import Stamp
from tagctl.stores.agent_config.load import ConfigLoader, Placed

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY$|KEY_")
_ENV_LINE = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*)"|'(.*)'|([^#\n]*))""", re.M)


def read_stamps(path: Path, cwd: Path) -> tuple[list[list[Stamp]], list[Finding]]:
    """Each `retainTags` in the file and those that it includes, and what is wrong with them."""
    config = ConfigLoader(path)
    variables = _variables(config.data, [cwd / ".env", path.parent / ".env"])
    groups, findings = [], config.findings
    for setting in _settings(config.data):
        items = setting if isinstance(setting, list) else [setting]
        strings = [item for item in items if isinstance(item, Placed)]
        if len(strings) < len(items):
            file, line = (strings[0].file, strings[0].line) if strings else (shown(path), 1)
            message = "retainTags must be a list of strings, or one string with commas."
            findings.append(Finding("bad-config", "error", message, file=file, line=line))
        commas = isinstance(setting, str)
        groups.append([stamp for each in strings for stamp in _stamps(each, variables, commas)])
    if not groups and not findings:
        message = "there is no retainTags here, so no tag was checked."
        findings.append(Finding("no-stamps", "warning", message, file=shown(path), line=1))
    return groups, findings


def _settings(data: Any) -> Iterator[Any]:
    if isinstance(data, list):
        for item in data:
            yield from _settings(item)
    elif isinstance(data, dict):
        for key, value in data.items():
            if fold(key).replace("-", "") != "retaintags":
                yield from _settings(value)
            elif value is not None:
                yield value


def _stamps(item: Placed, variables: Mapping[str, str], commas: bool) -> Iterator[Stamp]:
    unset, escaped = [], []

    def value_of(match: re.Match[str]) -> str:
        if match[1]:
            escaped.append(match[0][1:])
            return match[0][1:]
        # A finding quotes its tag, so a secret is never put into one.
        if variables.get(match[2]) and not _SECRET_NAME.search(match[2]):
            return variables[match[2]]
        unset.append(match[2])
        return match[0]

    text = _VARIABLE.sub(value_of, item)
    for tag in filter(None, map(str.strip, text.split(",") if commas else [text])):
        missing = tuple(name for name in unset if f"${{{name}}}" in tag)
        yield Stamp(tag, item.file, item.line, missing, any(each in tag for each in escaped))


def _variables(data: Any, env_files: list[Path]) -> Mapping[str, str]:
    """In OpenClaw's order: the process, the .env files, then the config's own env.vars."""
    layers = [dict(os.environ)]
    for path in filter(Path.is_file, env_files):
        lines = _ENV_LINE.findall(read_text(path, MEGABYTE))
        layers.append({name: "".join(value).strip() for name, *value in lines})
    match data:
        case {"env": {"vars": dict(own)}}:
            layers.append({name: value for name, value in own.items() if isinstance(value, str)})
    return ChainMap(*layers)
