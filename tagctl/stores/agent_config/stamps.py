"""The tags that an agent's config stamps on everything that it retains."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagctl.files import shown
from tagctl.findings import Finding
from tagctl.patterns import fold
from tagctl.policy.stamps import Stamp
from tagctl.stores.agent_config.load import ConfigLoader, Placed
from tagctl.stores.agent_config.variables import Variables


def read_stamps(path: Path, cwd: Path) -> tuple[list[list[Stamp]], list[Finding]]:
    """Each `retainTags` in the file and those that it includes, and what is wrong with them."""
    config = ConfigLoader(path)
    variables = Variables(config.data, cwd, path)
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


def _stamps(item: Placed, variables: Variables, commas: bool) -> Iterator[Stamp]:
    found = variables.expand(item)
    for tag in filter(None, map(str.strip, found.text.split(",") if commas else [found.text])):
        missing = tuple(name for name in found.unset if f"${{{name}}}" in tag)
        yield Stamp(tag, item.file, item.line, missing, any(each in tag for each in found.escaped))
