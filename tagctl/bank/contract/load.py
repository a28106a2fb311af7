"""From a file to a Contract, or to the findings that say why not."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node

from tagctl.bank.contract.config import check_config
from tagctl.bank.contract.directives import read_directives
from tagctl.bank.contract.labels import exported_labels
from tagctl.bank.contract.model import Contract
from tagctl.bank.contract.shape import (
    LIST,
    MAPPING,
    TEXTS,
    Shape,
    check_storable,
    fields,
    invalid,
    texts,
)
from tagctl.findings import Finding, errors_in
from tagctl.registry.load import first_of, read_yaml
from tagctl.registry.model import Registry
from tagctl.registry.source import Dialect, KeyPath, Source, Unparsable, line_at, parse_yaml
from tagctl.util.files import display_path
from tagctl.util.patterns import field_name

CONTRACT_PATH = Path("taxonomy/bank_contract.yaml")

_SECTIONS = {
    "version": Shape((int,), least=1),
    "banks": TEXTS,
    "config": MAPPING,
    "newer_keys": TEXTS,
    "directives": LIST,
    "entity_labels": Shape((dict, bool)),
}
# With nothing under them, these can only mean "none".
_MAY_BE_BARE = ("config", "newer_keys", "directives")


def load_contract(path: Path, registry: Registry) -> Contract:
    if not is_present(path):
        return Contract()
    contract, findings = inspect_contract(path, registry)
    if errors := errors_in(findings):
        raise first_of(errors)
    return contract


def is_present(path: Path) -> bool:
    """A broken link is a contract that cannot be read, not the lack of one."""
    return path.exists() or path.is_symlink()


def inspect_contract(path: Path, registry: Registry | None) -> tuple[Contract, list[Finding]]:
    """The contract is only good if no finding is an error. With no registry, tags go unchecked."""
    source = Source(display_path(path), dialect=ContractDialect())
    try:
        data = parse_yaml(read_yaml(path), source)
    except Unparsable as error:
        return Contract(), [error.finding(source.file)]
    contract = _build(data, registry, source) if _is_this_format(data, source) else Contract()
    return contract, source.sorted_findings


def _is_this_format(data: Any, source: Source) -> bool:
    if not isinstance(data, dict):
        message = 'a bank contract is a mapping that starts with "version: 1".'
        source.report("invalid-value", (), message)
        return False
    if type(data.get("version")) is int and data["version"] > 1:
        invalid(source, ("version",), "is newer than this tagctl reads. Upgrade tagctl.")
        return False
    return True


def _build(data: dict[str, Any], registry: Registry | None, source: Source) -> Contract:
    check_storable(data, (), source)
    if data.get("banks", ()) is None:
        invalid(source, ("banks",), 'is empty. Write [] for no bank, or ["*"] for every bank.')
        del data["banks"]
    given = {key: each for key, each in data.items() if each is not None or key not in _MAY_BE_BARE}
    sections = fields(given, _SECTIONS, (), source)
    config, lines = _config(sections, registry, source)
    directives, starts = read_directives(sections.get("directives", []), registry, source)
    lines |= {("directive", name): line for name, line in starts.items()}
    return Contract(config, directives, source.file, lines, _banks(sections, source))


def _config(
    sections: dict[str, Any], registry: Registry | None, source: Source
) -> tuple[dict[str, Any], dict[tuple[str, str], int]]:
    config = sections.get("config", {})
    newer = texts(sections.get("newer_keys", []), ("newer_keys",), source)
    check_config(config, {*map(field_name, newer)}, source)
    lines = {("config", key): source.line_of(("config", key)) for key in config}
    if sections.get("entity_labels", False) is not False:
        if line := lines.get(("config", "entity_labels")):
            message = f"entity_labels is also given under config, on line {line}. Keep one."
            source.report("bad-label-export", ("entity_labels",), message)
        config["entity_labels"] = exported_labels(sections["entity_labels"], registry, source)
        lines["config", "entity_labels"] = source.line_of(("entity_labels",))
    return config, lines


def _banks(sections: dict[str, Any], source: Source) -> tuple[str, ...]:
    globs = texts(sections.get("banks", "*"), ("banks",), source)
    for glob, path in globs.items():
        if not glob.strip() or "://" in glob or glob.startswith("hindsight:"):
            invalid(source, path, "must be a bank's name or a glob on it, not a URL or a target.")
    return tuple(globs)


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
