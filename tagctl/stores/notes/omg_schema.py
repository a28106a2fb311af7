"""OMG 0.1.7's rules for a node. It treats one that breaks them as absent, and says nothing."""

import re
from collections.abc import Iterator

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from tagctl.policy.front_matter import FrontMatter
from tagctl.stores.notes.folder import Note

_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"
_ID = r"[a-z0-9][a-z0-9-]*(/[a-z0-9][a-z0-9._-]*){1,2}"
_REQUIRED = {
    "id": _ID,
    "description": r"(?s).*",
    "type": "identity|preference|project|decision|fact|episode|reflection|moc|index|now",
    "priority": "high|medium|low",
    "created": _TIME,
    "updated": _TIME,
}
_OPTIONAL = {"uid": "[0-9a-f]{12}", "canonicalKey": r"(?s).+", "mergedInto": _ID}
_LITERALS = {"archived": "(?i)true|false", "compressionLevel": "[0-3]"}
_LISTS = ("tags", "links", "aliases", "supersedes")
_MAPS = {
    "appliesTo": {"sessionScope", "identityKey"},
    "sources": {"sessionKey", "kind", "timestamp"},
}
# What YAML 1.2's core schema, which OMG reads, takes for something other than text.
_NOT_TEXT = re.compile(
    r"|~|null|Null|NULL|true|True|TRUE|false|False|FALSE|0o[0-7]+|0x[0-9a-fA-F]+"
    r"|[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
)


def why_ignored(note: Note, front: FrontMatter) -> str | None:
    head = note.text[: len(note.text) - len(front.body)]
    if not note.raw.startswith(b"---\n") or not head.endswith("\n---\n") or front.root is None:
        return "it needs front matter between two --- lines, with LF line ends and no BOM"
    nodes = {str(key.value): value for key, value in front.root.value}
    if len(nodes) < len(front.root.value):
        return "a key is given twice"
    cause = next(_faults(nodes), None)
    if cause is None and nodes["updated"].value < nodes["created"].value:
        return "updated is before created"
    return cause


def _faults(nodes: dict[str, Node]) -> Iterator[str]:
    for key, pattern in (_REQUIRED | _OPTIONAL).items():
        if key not in nodes:
            yield from [f"{key} is missing"] if key in _REQUIRED else []
        elif not _is_text(nodes[key]) or not re.fullmatch(pattern, nodes[key].value):
            yield f"{key} is not valid"
    for key in nodes.keys() & _LITERALS:
        if _is_text(nodes[key]) or not re.fullmatch(_LITERALS[key], str(nodes[key].value)):
            yield f"{key} is not valid"
    for key in (key for key in _LISTS if key in nodes):
        node = nodes[key]
        if not isinstance(node, SequenceNode) or not all(
            _is_text(n) and n.value for n in node.value
        ):
            yield f"{key} must be a list of text, with numbers quoted"
    for key in (key for key in _MAPS if key in nodes):
        maps = nodes[key].value if isinstance(nodes[key], SequenceNode) else [nodes[key]]
        if not all(
            isinstance(m, MappingNode) and {str(k.value) for k, _ in m.value} <= _MAPS[key]
            for m in maps
        ):
            yield f"{key} is not valid"


def _is_text(node: Node) -> bool:
    quoted = getattr(node, "style", None)
    return isinstance(node.value, str) and bool(quoted or not _NOT_TEXT.fullmatch(node.value))
