"""`${NAME}` in an OpenClaw config."""

import os
import re
from collections import ChainMap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagctl.files import MEGABYTE, read_text

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY$|KEY_")
_ENV_LINE = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*)"|'(.*)'|([^#\n]*))""", re.M)


@dataclass
class Expansion:
    text: str = ""
    unset: list[str] = field(default_factory=list)
    """Names that were left as they were written."""
    escaped: list[str] = field(default_factory=list)


class Variables:
    def __init__(self, data: Any, cwd: Path, config: Path) -> None:
        """In OpenClaw's order: the process, the .env files, then the config's own env."""
        layers = [dict(os.environ)]
        for path in filter(Path.is_file, (cwd / ".env", config.parent / ".env")):
            lines = _ENV_LINE.findall(read_text(path, MEGABYTE))
            layers.append({name: "".join(value).strip() for name, *value in lines})
        env = data.get("env") if isinstance(data, dict) else None
        for own in (env, env.get("vars")) if isinstance(env, dict) else ():
            if isinstance(own, dict):
                layers.append({name: text for name, text in own.items() if isinstance(text, str)})
        self._values = ChainMap(*layers)

    def expand(self, text: str) -> Expansion:
        result = Expansion()

        def value_of(match: re.Match[str]) -> str:
            if match[1]:
                result.escaped.append(match[0][1:])
                return match[0][1:]
            # The result is printed or saved, so a secret is never put into it.
            if self._values.get(match[2]) and not _SECRET_NAME.search(match[2]):
                return self._values[match[2]]
            result.unset.append(match[2])
            return match[0]

        result.text = _VARIABLE.sub(value_of, text)
        return result
