"""The contract's YAML: typed values, since they go to the server as JSON."""

import re
from typing import Any

from ruamel.yaml.nodes import Node

from tagctl.registry.dialect import Dialect, KeyPath
from tagctl.registry.source import Unparsable, line_at

_STANDARD = "tag:yaml.org,2002:"
# YAML 1.2's core schema. The parser's own also has dates and 1_000, which JSON has not.
_DECIMAL = r"[-+]?[0-9]+"
_OTHER_BASE = r"0o[0-7]+|0x[0-9a-fA-F]+"
_FLOAT = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
_NOT_FINITE = r"[-+]?\.(inf|nan)"
_MAX_DIGITS = 400


class ContractDialect(Dialect):
    def scalar(self, node: Node) -> Any:
        tag, text = str(node.tag), node.value
        if not tag.startswith(_STANDARD):
            message = "YAML tags mean nothing here. Put quotes around text that starts with !."
            raise Unparsable("syntax", message, line_at(node))
        match tag.removeprefix(_STANDARD):
            case "null":
                return None
            case "bool" if text.lower() in ("true", "false"):
                return text.lower() == "true"
            case "int" | "float" if len(text) <= _MAX_DIGITS:
                return _number(text)
        # A block's last line break belongs to the file's layout, and no bank's setting has it.
        return text.rstrip() if getattr(node, "style", None) in ("|", ">") else text

    def holds_names(self, path: KeyPath) -> bool:
        """Inside a setting's value, the server gives the keys their meaning."""
        return len(path) > 1 and path[0] == "config"

    def lists_names(self, path: KeyPath) -> bool:
        return False

    def keeps_nulls(self, path: KeyPath) -> bool:
        """Or `banks:` with every name commented out would cover every bank."""
        return True


def _number(text: str) -> int | float | str:
    if re.fullmatch(_DECIMAL, text):
        return int(text)
    if re.fullmatch(_OTHER_BASE, text):
        return int(text, 0)
    if re.fullmatch(_NOT_FINITE, text.lower()):
        return float(text.replace(".", ""))
    return float(text) if re.fullmatch(_FLOAT, text) else text
