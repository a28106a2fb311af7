"""A YAML file of the taxonomy as plain data, with the line of every part."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from tagctl.findings import Finding, LintCode, Severity
from tagctl.util.invisible import invisible_in_yaml
from tagctl.util.patterns import field_name
from tagctl.util.validation import located
from tagctl.util.yaml_nodes import compose

KeyPath = tuple[str | int, ...]


class Dialect:
    """How a file's YAML becomes data. This is the registry's way; the contract overrides it."""

    def scalar(self, node: Node) -> Any:
        """Convert a scalar. Here all stay text, so `no`, `2026` and `1.10` mean what they say."""
        return node.value

    def holds_names(self, path: KeyPath) -> bool:
        """Whether the keys here are the user's own names, rather than fields of the format."""
        match path:
            case ("namespaces",) | ("namespaces", _, "values") | ("rules", _, "when") | ("bare", _):
                return True
        return False

    def lists_names(self, path: KeyPath) -> bool:
        """Whether a list here is short for a mapping, so that no item may repeat."""
        return self.holds_names(path)

    def keeps_nulls(self, path: KeyPath) -> bool:
        """Whether a key with no value counts as given here."""
        return self.holds_names(path)


MAX_NODES = 200_000
MAX_DEPTH = 20


class Unparsable(Exception):
    """A file cannot be read as YAML at all, so this is its only finding."""

    def __init__(self, code: LintCode, message: str, line: int) -> None:
        super().__init__(message)
        self.code = code
        self.line = line

    def finding(self, file: str) -> Finding:
        """Turn the failure into a lint error in the named file."""
        return Finding(self.code, "error", str(self), file=file, line=self.line)


@dataclass
class Source:
    """Where each part of a file stands, and the findings made about it so far."""

    file: str
    lines: dict[KeyPath, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    accepted: dict[KeyPath, list[str]] = field(default_factory=dict)
    """The codes that each namespace waives with `lint_ignore`."""
    dialect: Dialect = field(default_factory=Dialect)

    @property
    def sorted_findings(self) -> list[Finding]:
        """The findings in order of line, without repeats."""
        return sorted(dict.fromkeys(self.findings), key=lambda finding: finding.line or 0)

    def line_of(self, path: KeyPath) -> int:
        """Return the line of a part, or of the nearest part around it that the file has."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def report(
        self, code: LintCode, path: KeyPath, message: str, severity: Severity = "error"
    ) -> None:
        """Record a finding at a part's line, unless its namespace waives the code."""
        if code in self.accepted.get(path[:2], ()):
            return
        self.findings.append(
            Finding(code, severity, message, file=self.file, line=self.line_of(path))
        )

    def report_invalid(self, path: KeyPath, problem: str) -> None:
        """Record an `invalid-value` error, with the path at the start of its message."""
        self.report("invalid-value", path, located(path, problem))


@lru_cache(maxsize=8)  # Parsing is slow, and a long-lived process reads the registry for each call.
def _composed(text: str) -> Node | None:
    return compose(text)


def parse_yaml(text: str, source: Source) -> Any:
    """Parse YAML into dicts, lists and scalars, and note each part's line in `source`."""
    _refuse_if_plainly_too_large(text)
    try:
        root = _composed(text)
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Unparsable("syntax", "remove the control character on this line.", line) from None
    except RecursionError:
        raise _too_deep(1) from None
    except (AssertionError, OverflowError, ValueError) as error:
        raise Unparsable("syntax", f"this is not valid YAML 1.2: {error}.", 1) from None
    if root is None:
        return None
    _check_expanded_size(root, {}, 0)
    return _convert(root, (), source)


def _refuse_if_plainly_too_large(text: str) -> None:
    """Refuse text that is far past a limit, since parsing it would take minutes."""
    if deep := re.search(r"(?:[\[{][ \n]*){100}", text):
        raise _too_deep(text.count("\n", 0, deep.start()) + 1)
    if text.count(",") + len(re.findall(r"(?m)^ *[^\s#]", text)) > MAX_NODES:
        raise Unparsable("too-large", f"it is past the limit of {MAX_NODES:,} entries.", 1)


def _syntax_error(error: MarkedYAMLError, text: str) -> Unparsable:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    hidden = invisible_in_yaml(text, [line])
    if hidden and hidden[0] <= line:
        return Unparsable("syntax", f"this is not valid YAML, and {hidden[1]}.", hidden[0])
    message = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context} at line {error.context_mark.line + 1})"
    remedy = " Indent with spaces, not tabs." if "'\\t'" in message else ""
    return Unparsable("syntax", f"{message}.{remedy}", line)


def _too_deep(line: int) -> Unparsable:
    return Unparsable("too-large", f"nesting goes past the limit of {MAX_DEPTH} levels.", line)


def line_at(node: Node) -> int:
    """Return the line on which a YAML node starts, counting from 1."""
    return int(node.start_mark.line) + 1


def _check_expanded_size(node: Node, sizes: dict[int, int], depth: int) -> int:
    """Return a node's size with aliases expanded, without expanding them. Raise if too big."""
    if depth > MAX_DEPTH:
        raise _too_deep(line_at(node))
    if isinstance(node, ScalarNode):
        if not node.value.isascii() and re.search("[\ud800-\udfff]", node.value):
            message = "write a character above U+FFFF as itself, not as surrogate escapes."
            raise Unparsable("syntax", message, line_at(node))
        return 1 + len(node.value) // 100
    if id(node) not in sizes:
        children = node.value
        if isinstance(node, MappingNode):
            children = [part for pair in node.value for part in pair]
        sizes[id(node)] = 1 + sum(
            _check_expanded_size(child, sizes, depth + 1) for child in children
        )
    if sizes[id(node)] > MAX_NODES:
        message = f"this expands past the limit of {MAX_NODES:,} entries. Use fewer YAML aliases."
        raise Unparsable("too-large", message, line_at(node))
    return sizes[id(node)]


def _convert(node: Node, path: KeyPath, source: Source) -> Any:
    if len(path) > MAX_DEPTH:
        raise _too_deep(line_at(node))
    if isinstance(node, MappingNode):
        return _convert_mapping(node, path, source)
    if isinstance(node, SequenceNode):
        return _convert_list(node, path, source)
    return source.dialect.scalar(node)


def _convert_list(node: SequenceNode, path: KeyPath, source: Source) -> list[Any]:
    names: set[str] = set()
    for index, item in enumerate(node.value):
        source.lines[(*path, index)] = line_at(item)
        if isinstance(item, ScalarNode):
            # A list of values is short for a mapping, so its items are also found by name.
            source.lines.setdefault((*path, item.value), line_at(item))
            if item.value in names and source.dialect.lists_names(path):
                source.report("duplicate-key", (*path, index), f'"{item.value}" is listed twice.')
            names.add(item.value)
    return [_convert(item, (*path, index), source) for index, item in enumerate(node.value)]


def _convert_mapping(node: MappingNode, path: KeyPath, source: Source) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key_node, value_node in node.value:
        if not isinstance(key_node, ScalarNode):
            message = "a key must be plain text. Put quotes around text that starts with { or [."
            raise Unparsable("syntax", message, line_at(key_node))
        if str(key_node.tag).endswith(":merge"):
            inherited = _merge_key_entries(value_node, path, source) | inherited
            continue
        key = key_node.value if source.dialect.holds_names(path) else field_name(key_node.value)
        first_line = source.line_of((*path, key))
        source.lines[(*path, key)] = line_at(key_node)
        if key in own:
            message = f'"{key}" is already given on line {first_line}. Keep one.'
            source.report("duplicate-key", (*path, key), message)
        is_null = str(value_node.tag).endswith(":null")
        own[key] = None if is_null else _convert(value_node, (*path, key), source)
    merged = inherited | own
    if source.dialect.keeps_nulls(path):
        return merged
    return {key: value for key, value in merged.items() if value is not None}


def _merge_key_entries(node: Node, path: KeyPath, source: Source) -> dict[str, Any]:
    """Return the entries that a `<<` key brings into its mapping."""
    merged: dict[str, Any] = {}
    for part in node.value if isinstance(node, SequenceNode) else [node]:
        if not isinstance(part, MappingNode):
            raise Unparsable("syntax", "<< takes a mapping or a list of mappings.", line_at(part))
        merged = _convert_mapping(part, path, source) | merged
    return merged
