"""Find the settings of an agent's config that hold tags, and what is wrong with their form."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from json import loads
from typing import Any

from tagctl.agents.config import Placed, Variables, mappings_in, place_of, plain_key
from tagctl.agents.openclaw import plugin_config
from tagctl.agents.tags import Stamp
from tagctl.bank.contract.settings import SCOPE_MODES
from tagctl.errors import did_you_mean
from tagctl.findings import Finding, LintCode, Severity

_MATCH_MODES = ("any", "all", "any_strict", "all_strict", "exact")
_KEYS = {
    plain_key(key): key
    for key in (
        "retainTags",
        "recallTags",
        "recallTagsMatch",
        "recallTagGroups",
        "observationScopes",
    )
}


class ConfigTags:
    """The lists of tags that are anywhere in a loaded config."""

    def __init__(self, data: Any, variables: Variables, file: str) -> None:
        self.stamped: list[list[Stamp]] = []
        """Each `retainTags`, whose tags land on one document together."""
        self.recalled: list[list[Stamp]] = []
        """Each list of tags that a recall filters by."""
        self.scopes: list[list[Stamp]] = []
        """Each observation scope that is spelt out."""
        self.findings: list[Finding] = []
        self._variables = variables
        self._file = file
        self._plugin = plugin_config(data)
        self._read(data, splits_by_tags=True)

    @property
    def is_empty(self) -> bool:
        """Whether the config has no tag at all."""
        return not any([*self.stamped, *self.recalled, *self.scopes])

    def _read(self, data: Any, splits_by_tags: bool) -> None:
        """Read a part of the config. A section's scopes hold for the sections inside it."""
        if isinstance(data, list):
            for item in data:
                self._read(item, splits_by_tags)
        if not isinstance(data, dict):
            return
        settings = {key: setting for key, setting in data.items() if setting is not None}
        if data is self._plugin:
            settings = self._without_unsupported(settings)
        for key, setting in settings.items():
            if plain_key(key) == "observationscopes":
                splits_by_tags = self._read_scopes(key, setting)
        for key, setting in settings.items():
            self._read_setting(key, setting, splits_by_tags)

    def _read_setting(self, key: str, setting: Any, splits_by_tags: bool) -> None:
        match plain_key(key):
            case "retaintags":
                self.stamped.append(self._stamps(key, setting))
                if splits_by_tags:
                    self._warn_of_splits(self.stamped[-1])
            case "recalltags":
                self.recalled.append(self._stamps(key, setting))
            case "recalltagsmatch":
                self._check_mode(key, setting, _MATCH_MODES)
            case "recalltaggroups":
                for leaf in (each for each in mappings_in(setting) if "tags" in each):
                    self.recalled.append(self._stamps(f"tags in {key}", leaf["tags"]))
                    self._check_mode(f"match in {key}", leaf.get("match"), _MATCH_MODES)
            case "observationscopes":
                pass
            case _:
                self._check_spelling(key, setting)
                self._read(setting, splits_by_tags)

    def _without_unsupported(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Report and leave out the keys for which OpenClaw refuses its plugin's whole config."""
        supported = {}
        for key, setting in settings.items():
            if key == "retainTags" or plain_key(key) not in _KEYS:
                supported[key] = setting
                continue
            remedy = "Remove it: the plugin filters no recall, and sets no scopes."
            if plain_key(key) == "retaintags":
                remedy = "Write retainTags."
            message = f"OpenClaw refuses a config that gives its Hindsight plugin {key}. {remedy}"
            self._report("unsupported-key", message, [setting, settings])
        return supported

    def _read_scopes(self, key: str, setting: Any) -> bool:
        """Take in observation scopes. Returns whether they follow each document's own tags."""
        setting = _decoded(setting)
        if not isinstance(setting, list):
            self._check_mode(key, setting, SCOPE_MODES)
            return self._text(setting) != "shared"
        is_flat = not any(isinstance(scope, list) for scope in setting)
        for scope in [setting] if is_flat else setting:
            self.scopes.append(self._stamps(f"a scope in {key}", scope))
            self._warn_of_splits(self.scopes[-1])
        return not any(setting) and is_flat

    def _warn_of_splits(self, stamps: Sequence[Stamp]) -> None:
        for stamp in stamps:
            if stamp.is_per_conversation:
                message = (
                    f'"{stamp.tag}" gives each conversation a tag set of its own, and Hindsight '
                    "never merges observations across tag sets. Put the value in metadata instead."
                )
                self.findings.append(stamp.finding("per-conversation-tag", message, "warning"))

    def _check_mode(self, key: str, setting: Any, modes: Sequence[str]) -> None:
        mode = self._text(setting)
        if setting not in (None, "") and mode not in modes and "${" not in mode:
            hint = did_you_mean(mode.strip().lower(), modes)
            self._report("bad-mode", f"{key} must be one of {', '.join(modes)}.{hint}", setting)

    def _check_spelling(self, key: str, setting: Any) -> None:
        """Warn of a key that is nearly one of ours, since a plugin passes over it in silence."""
        close = get_close_matches(plain_key(key)[:40], _KEYS, n=1, cutoff=0.89)
        if close and place_of(setting):
            message = f'nothing reads the key "{key}". Did you mean {_KEYS[close[0]]}?'
            self._report("misspelt-key", message, setting, "warning")

    def _stamps(self, key: str, setting: Any) -> list[Stamp]:
        items = setting if isinstance(setting, list) else [setting]
        strings = [item for item in items if isinstance(item, Placed)]
        if len(strings) < len(items):
            message = f"{key} must be a list of strings, or one string with commas."
            self._report("bad-config", message, strings)
        has_commas = isinstance(setting, str)
        return [stamp for each in strings for stamp in self._stamps_in(each, has_commas)]

    def _stamps_in(self, item: Placed, has_commas: bool) -> Iterator[Stamp]:
        """Yield the tags in one string of a config, with its variables filled in."""
        expansion = self._variables.expand(item)
        parts = expansion.text.split(",") if has_commas else [expansion.text]
        for part in parts:
            if tag := part.strip():
                unset = tuple(name for name in expansion.unset if f"${{{name}}}" in tag)
                escaped = any(variable in tag for variable in expansion.escaped)
                yield Stamp(tag, item.file, item.line, unset, escaped)

    def _text(self, setting: Any) -> str:
        return self._variables.expand(str(setting)).text

    def _report(
        self, code: LintCode, message: str, near: Any, severity: Severity = "error"
    ) -> None:
        place = place_of(near)
        file, line = (self._file, 1) if place is None else (place.file, place.line)
        self.findings.append(Finding(code, severity, message, file=file, line=line))


def _decoded(setting: Any) -> Any:
    """Return the list that a string holds as JSON, as a variable must, or else the setting."""
    if isinstance(setting, Placed) and setting.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return _placed(loads(setting), setting)
    return setting


def _placed(value: Any, place: Placed) -> Any:
    if isinstance(value, list):
        return [_placed(item, place) for item in value]
    if isinstance(value, str):
        return Placed.at(value, place.file, place.line)
    return value
