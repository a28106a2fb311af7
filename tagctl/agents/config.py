"""An agent's config: JSON5 with OpenClaw's `$include` and `${NAME}`, each string with its place."""

import json
import os
import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pyjson5

from tagctl.errors import InputError
from tagctl.findings import Finding, LintCode
from tagctl.util.files import MEGABYTE, UnreadableFile, display_path, read_text, resolve
from tagctl.util.invisible import invisible_at
from tagctl.util.patterns import fold

# OpenClaw's own limits, and one of ours against a file that includes the next one many times.
MAX_BYTES = 2 * MEGABYTE
MAX_DEPTH = 10
MAX_INCLUDES = 200
_MAX_NESTING = 500

_COMMENT_OR_STRING = re.compile(
    r"""//[^\n\u2028\u2029]*|/\*.*?\*/"""
    r"""|(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""",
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
            _parse(text, path)  # As it was written, so that an error has its true place.
            data = _with_places(_parse(_with_line_numbers(text), path), display_path(path))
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


def place_of(data: Any) -> Placed | None:
    """Return the first string in a part of a config, since only strings know their place."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return next(filter(None, map(place_of, data)), None)
    return data if isinstance(data, Placed) else None


def plain_key(key: str) -> str:
    """Normalise a key, so that `retainTags`, `retain_tags` and `retain-tags` compare equal."""
    return fold(key).replace("-", "")


def _parse(text: str, path: Path) -> Any:
    # pyjson5 refuses half a surrogate pair, which JavaScript writes in plain JSON.
    with suppress(ValueError):
        return json.loads(text)
    try:
        return pyjson5.decode(text, maxdepth=_MAX_NESTING)
    except pyjson5.Json5NestingTooDeep:
        raise RecursionError from None
    except pyjson5.Json5DecoderException as error:
        raise _syntax_error(error, text, path) from None


def _syntax_error(error: pyjson5.Json5DecoderException, text: str, path: Path) -> UnreadableFile:
    place = re.search(r"near (\d+)", str(error.message))
    position = max(int(place[1]) - 1, 0) if place else 0
    if isinstance(error, pyjson5.Json5ExtraData):
        position = len(text) - len(text[position + 1 :].lstrip())
        cause = "there is more after the end of the config"
    elif isinstance(error, pyjson5.Json5EOF):
        cause = "it is empty, or what is opened here is never closed"
    else:
        column = position - text.rfind("\n", 0, position)
        cause = f'Unexpected "{text[position : position + 1]}" at column {column}'
    problem = f"this is not valid JSON5: {invisible_at(text, position) or cause}."
    return UnreadableFile(path, problem, text.count("\n", 0, position) + 1)


def _with_line_numbers(text: str) -> str:
    """Start each string with its line and a NUL, since no JSON5 library reports positions."""
    line, counted_to = 1, 0

    def numbered(token: re.Match[str]) -> str:
        nonlocal line, counted_to
        line += text.count("\n", counted_to, token.start())
        counted_to = token.start()
        string = token["string"]
        return rf"{string[0]}{line}\u0000{string[1:]}" if string else token[0]

    return _COMMENT_OR_STRING.sub(numbered, text)


def _with_places(data: Any, file: str) -> Any:
    """Take the line numbers out of the data's strings, and make each value a Placed."""
    if isinstance(data, dict):
        return {key.split("\0", 1)[-1]: _with_places(value, file) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_places(item, file) for item in data]
    if isinstance(data, str):
        line, _, text = data.partition("\0")
        return Placed.at(text, file, int(line))
    return data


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
