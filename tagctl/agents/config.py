"""An agent's config: JSON5 with OpenClaw's `$include` and `${NAME}`, each string with its place."""

import json
import os
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tagctl.errors import InputError
from tagctl.findings import Finding, LintCode
from tagctl.util.files import MEGABYTE, UnreadableFile, display_path, read_text, resolve
from tagctl.util.patterns import fold

# OpenClaw's own limits, and one of ours against a file that includes the next one many times.
MAX_BYTES = 2 * MEGABYTE
MAX_DEPTH = 10
MAX_INCLUDES = 200

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<mark>[:,\]}])""",
    re.DOTALL,
)


class Placed(str):
    """A string from a config that remembers the file and line where it was written."""

    file: str
    line: int

    @classmethod
    def at(cls, text: str, file: str, line: int) -> Self:
        """Make a string that is marked with this file and line."""
        placed = cls(text)
        placed.file, placed.line = file, line
        return placed


class _Pairs(list[tuple[str, Any]]):
    """An object's members in order, repeated keys and all, so that each string can be placed."""


class ConfigLoader:
    """Loads a config and the files that it includes into `data`. Problems go to `findings`."""

    def __init__(self, path: Path) -> None:
        self.findings: list[Finding] = []
        self._includes = 0
        extra = filter(None, os.environ.get("OPENCLAW_INCLUDE_ROOTS", "").split(os.pathsep))
        self._roots = [resolve(Path(), root) for root in (str(path.parent), *extra)]
        self.data = self._load(path, ())

    def _load(self, path: Path, include_chain: tuple[Path, ...]) -> Any:
        """Load one file, or {} if it is unreadable. `include_chain` is the files that led here."""
        try:
            text = read_text(path, MAX_BYTES)
            data = _with_places(_parse(text, path), display_path(path), _value_lines(text))
            return self._with_includes(data, path, (*include_chain, path.resolve()))
        except UnreadableFile as error:
            self._report("bad-config", error.problem, display_path(path), error.line or 1)
        except RecursionError:
            self._report("bad-config", "it is nested too deeply.", display_path(path), 1)
        return {}

    def _with_includes(self, data: Any, path: Path, include_chain: tuple[Path, ...]) -> Any:
        """Return the data with each `$include` replaced by what its files hold."""
        if isinstance(data, list):
            return [self._with_includes(item, path, include_chain) for item in data]
        if not isinstance(data, dict):
            return data
        own = {
            key: self._with_includes(v, path, include_chain)
            for key, v in data.items()
            if key != "$include"
        }
        names = data.get("$include", [])
        if not isinstance(names, list):
            names = [names]
        merged: Any = {}
        for name in names:
            merged = _merge(merged, self._include(name, path, include_chain))
        return _merge(merged, own) if own else merged

    def _include(self, name: object, parent: Path, include_chain: tuple[Path, ...]) -> Any:
        """Load one included file, or report why it may not be included and return {}."""
        if not isinstance(name, Placed):
            self._report(
                "bad-include", "$include takes a path or a list of paths.", display_path(parent), 1
            )
            return {}
        self._includes += 1
        try:
            path = resolve(parent.parent, name)
        except InputError as error:
            self._report("bad-include", f"$include {error}", name.file, name.line)
            return {}
        if not any(path.is_relative_to(root) for root in self._roots):
            problem = "is outside the config's folder and OPENCLAW_INCLUDE_ROOTS"
        elif path in include_chain:
            problem = "includes itself in the end"
        elif len(include_chain) > MAX_DEPTH or self._includes > MAX_INCLUDES:
            problem = f"is past the limit of {MAX_DEPTH} levels or {MAX_INCLUDES} files"
        elif not path.is_file():
            problem = "is not a file"
        else:
            return self._load(path, include_chain)
        self._report("bad-include", f'$include "{name}" {problem}.', name.file, name.line)
        return {}

    def _report(self, code: LintCode, message: str, file: str, line: int) -> None:
        self.findings.append(Finding(code, "error", message, file=file, line=line))


def mappings_in(data: Any) -> Iterator[dict[str, Any]]:
    """Yield every object in a loaded config, at any depth."""
    if isinstance(data, dict):
        yield data
        for value in data.values():
            yield from mappings_in(value)
    elif isinstance(data, list):
        for item in data:
            yield from mappings_in(item)


def plain_key(key: str) -> str:
    """Normalise a key, so that `retainTags`, `retain_tags` and `retain-tags` compare equal."""
    return fold(key).replace("-", "")


def _parse(text: str, path: Path) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_Pairs)
    except ValueError:
        import json5  # Hundreds of times slower, so only for what needs it.
    try:
        return json5.loads(text, object_pairs_hook=_Pairs)
    except ValueError as error:
        place = re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL)
        line, cause = (int(place[1]), place[2]) if place else (1, str(error))
        raise UnreadableFile(path, f"this is not valid JSON5: {cause}.", line) from None


def _value_lines(text: str) -> Iterator[int]:
    """Yield the line of each string that is a value. No JSON5 library reports positions."""
    line, counted_to = 1, 0
    string_line = None
    for token in _TOKEN.finditer(text):
        if token["string"]:
            line += text.count("\n", counted_to, token.start())
            counted_to = token.start()
            string_line = line
        elif token["mark"]:
            # A string that a colon follows is a key.
            if string_line is not None and token["mark"] != ":":
                yield string_line
            string_line = None


def _with_places(data: Any, file: str, lines: Iterator[int]) -> Any:
    """Return the data with each string made a Placed, taking their lines in order."""
    if isinstance(data, _Pairs):
        return {key: _with_places(value, file, lines) for key, value in data}
    if isinstance(data, list):
        return [_with_places(item, file, lines) for item in data]
    return Placed.at(data, file, next(lines, 1)) if isinstance(data, str) else data


def _merge(base: Any, over: Any) -> Any:
    """Merge two values as OpenClaw does: objects deeply, and arrays end to end."""
    if isinstance(base, list) and isinstance(over, list):
        return base + over
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return over


_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY$|KEY_")
_ENV_LINE = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*)"|'(.*)'|([^#\n]*))""", re.M)


@dataclass
class Expansion:
    """A string with its `${NAME}` variables filled in, and those that were not."""

    text: str = ""
    unset: list[str] = field(default_factory=list)
    """Names that were left as they were written."""
    escaped: list[str] = field(default_factory=list)
    """Each `${NAME}` that was written `$${NAME}`, and so is plain text."""


class Variables:
    """The values of `${NAME}` in a config.

    They are looked up in OpenClaw's order: the process, the .env files, then the config's own env.
    """

    def __init__(self, data: Any, cwd: Path, config: Path) -> None:
        layers = [dict(os.environ)]
        for path in filter(Path.is_file, (cwd / ".env", config.parent / ".env")):
            lines = _ENV_LINE.findall(read_text(path, MEGABYTE))
            layers.append({name: "".join(value).strip() for name, *value in lines})
        env = data.get("env") if isinstance(data, dict) else None
        if isinstance(env, dict):
            for section in (env, env.get("vars")):
                if isinstance(section, dict):
                    layers.append(
                        {name: text for name, text in section.items() if isinstance(text, str)}
                    )
        self._values = ChainMap(*layers)

    def expand(self, text: str) -> Expansion:
        """Fill in a text's variables, except those that are unset or named like a secret."""
        result = Expansion()

        def value_of(match: re.Match[str]) -> str:
            written, is_escaped, name = match[0], match[1], match[2]
            if is_escaped:
                result.escaped.append(written[1:])
                return written[1:]
            # The result is printed or saved, so a secret is never put into it.
            if self._values.get(name) and not _SECRET_NAME.search(name):
                return self._values[name]
            result.unset.append(name)
            return written

        result.text = _VARIABLE.sub(value_of, text)
        return result
