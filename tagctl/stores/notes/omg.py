"""The OMG store: nodes and reflections. OMG's own keywords share `tags`, and are left alone."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from tagctl.errors import InputError
from tagctl.markup.front_matter import FrontMatter
from tagctl.markup.program import ANY_PROGRAM
from tagctl.policy.document import Document, Notice
from tagctl.stores.interface import Content, LeftOut
from tagctl.stores.notes.folder import FolderReader, Note
from tagctl.stores.notes.markdown import MarkdownReader
from tagctl.targets import OMG_FOLDER
from tagctl.util.files import display_path
from tagctl.util.yaml_scalars import reads_as_text

# Not 10:30, std::vector, a URL or "note: later", which OMG writes as keywords.
_NAMESPACED_TAG = re.compile(r"[^\W\d_][\w-]*:(?!//|:)\S")


class OmgReader(MarkdownReader):
    """Reads OMG's nodes and reflections, and notices those that OMG itself would ignore."""

    suffixes = FolderReader.suffixes
    elsewhere = "outside OMG's nodes and reflections"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, ANY_PROGRAM)
        self._archived: set[str] = set()
        # With a storagePath of its own, the target names OMG's folder itself.
        is_root = (folder / "nodes").is_dir() and not (folder / OMG_FOLDER).is_dir()
        self._root = PurePosixPath() if is_root else PurePosixPath(OMG_FOLDER)
        self.index_path = folder / self._root / ".registry.json"
        self._index: tuple[object, Any] = (None, None)

    def caution(self) -> str:
        return (
            "A running OpenClaw gateway holds OMG's .registry.json in memory, and its next write "
            "undoes tagctl's changes there. Stop the gateway first, or restart it straight "
            "afterwards."
        )

    def confirm(self) -> None:
        super().confirm()
        if not (self.folder / self._root).is_dir():
            raise InputError(
                f"{display_path(self.folder)} has no {OMG_FOLDER}, so nothing was checked. "
                "If OMG has another storagePath, name that folder."
            )

    def holds(self, path: PurePosixPath, is_folder: bool) -> bool:
        if not path.is_relative_to(self._root):
            return is_folder and self._root.is_relative_to(path)
        match path.relative_to(self._root).parts:
            case () | ("nodes",) | ("nodes", _) | ("reflections",):
                return is_folder
            case ("nodes", _, _):
                return not is_folder
            case ("reflections", *_):
                return True
        return False

    def governs(self, written: str) -> bool:
        return _NAMESPACED_TAG.match(written) is not None

    def left_out(self) -> Iterator[LeftOut]:
        yield from (LeftOut(id, "archived") for id in sorted(self._archived))
        yield from FolderReader.left_out(self)

    def saved_searches(self) -> Iterator[Document]:
        return iter(())

    def why_anothers(self, path: Path, front: FrontMatter) -> None:
        """Name none, since these notes are this store's."""

    def heading_for(self, note: Note, front: FrontMatter) -> None:
        """Give no heading, since a node's description is its title."""

    def interpret(self, note: Note) -> Content | None:
        front = self.header(note)
        if str(front.fields.get("archived")).lower() == "true":
            self._archived.add(note.id)
            return None
        content = self.content_of(note, front)
        notices = list(content.document.notices)
        entry = entry_for(self.index(), note, front)
        if front.entry and front.entry[0].value != "tags":
            notices.append(Notice("omg-ignores-node", "OMG reads tags only under the key `tags`"))
        elif cause := why_ignored(note, front):
            notices.append(Notice("omg-ignores-node", f"OMG silently ignores this node: {cause}"))
        elif entry is not None and (entry.get("tags") or []) != list(front.tags):
            message = (
                "OMG's .registry.json has other tags for it, until OMG or tagctl next writes it"
            )
            notices.append(Notice("omg-registry-differs", message))
        return replace(content, document=replace(content.document, notices=tuple(notices)))

    def index(self) -> Any:
        """Return the content of OMG's .registry.json, or None if it is missing or invalid.

        OMG rebuilds the file in that case, so tagctl never creates it.
        """
        try:
            status = self.index_path.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
            if self._index[0] != stamp:
                self._index = (stamp, json.loads(self.index_path.read_bytes()))
        except (OSError, RecursionError, ValueError):
            return None
        return None if self.index_path.is_symlink() else self._index[1]


def entry_for(index: Any, note: Note, front: FrontMatter) -> dict[str, Any] | None:
    """Find a note's entry in OMG's index, by its id and the last two parts of its path.

    Two files can share an id, and a copied workspace keeps the old absolute paths.
    """
    nodes = index.get("nodes") if isinstance(index, dict) else None
    entry = nodes.get(str(front.fields.get("id"))) if isinstance(nodes, dict) else None
    if not isinstance(entry, dict):
        return None
    indexed = str(entry.get("filePath", note.id)).replace("\\", "/")
    return entry if indexed.split("/")[-2:] == note.id.split("/")[-2:] else None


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


def why_ignored(note: Note, front: FrontMatter) -> str | None:
    """Say why OMG would silently skip this node, or return None if it would load it."""
    head = note.text[: len(note.text) - len(front.body)]
    if not note.raw.startswith(b"---\n") or not head.endswith("\n---\n") or front.root is None:
        return "it needs front matter between two --- lines, with LF line ends and no BOM"
    nodes = {str(key.value): value for key, value in front.root.value}
    if len(nodes) < len(front.root.value):
        return "a key is given twice"
    cause = next(_schema_violations(nodes), None)
    if cause is None and nodes["updated"].value < nodes["created"].value:
        return "updated is before created"
    return cause


def _schema_violations(nodes: dict[str, Node]) -> Iterator[str]:
    for key, pattern in (_REQUIRED | _OPTIONAL).items():
        if key not in nodes:
            if key in _REQUIRED:
                yield f"{key} is missing"
        elif not _is_text(nodes[key]) or not re.fullmatch(pattern, nodes[key].value):
            yield f"{key} is not valid"
    for key in nodes.keys() & _LITERALS:
        if _is_text(nodes[key]) or not re.fullmatch(_LITERALS[key], str(nodes[key].value)):
            yield f"{key} is not valid"
    for key in _LISTS:
        if key in nodes and not _is_text_list(nodes[key]):
            yield f"{key} must be a list of text, with numbers quoted"
    for key, allowed in _MAPS.items():
        if key in nodes and not _has_only_keys(nodes[key], allowed):
            yield f"{key} is not valid"


def _is_text_list(node: Node) -> bool:
    if not isinstance(node, SequenceNode):
        return False
    return all(_is_text(item) and item.value for item in node.value)


def _has_only_keys(node: Node, allowed: set[str]) -> bool:
    """Whether this is a mapping, or a list of mappings, with no key but those allowed."""
    mappings = node.value if isinstance(node, SequenceNode) else [node]
    return all(
        isinstance(mapping, MappingNode) and {str(key.value) for key, _ in mapping.value} <= allowed
        for mapping in mappings
    )


def _is_text(node: Node) -> bool:
    quoted = getattr(node, "style", None)
    return isinstance(node.value, str) and bool(quoted or reads_as_text(node.value))
