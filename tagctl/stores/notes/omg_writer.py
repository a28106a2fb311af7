"""Write OMG's nodes, and the copy of their tags in its .registry.json."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tagctl.errors import Incomplete
from tagctl.gate import Permit
from tagctl.markup.front_matter import FrontMatter, Unreadable
from tagctl.stores.interface import Edit
from tagctl.stores.notes.folder import Note
from tagctl.stores.notes.omg import OmgReader, entry_for
from tagctl.stores.notes.writer import MarkdownWriter, Rewrite, writing
from tagctl.util.files import display_path, remove_drafts, replacing, why_not_replaceable


class OmgWriter(MarkdownWriter):
    """Edits nodes' tags, and keeps the copy in OMG's .registry.json in step."""

    replaces_a_file = True

    def __init__(self, reader: OmgReader, permit: Permit) -> None:
        super().__init__(reader, permit)
        self._index_path = reader.index_path
        remove_drafts(reader.index_path)

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        moved: set[str] = set()
        failures: list[Incomplete] = []
        unsaved: dict[str, Rewrite] = {}
        for edit in edits:
            with _collecting(failures), writing(edit.seen.id, moved):
                unsaved[edit.seen.id] = self._prepare(edit)
        # The index first: after a crash in between, the nodes are still due and both are redone.
        self._update_index([(each.note, each.after) for each in unsaved.values()])
        try:
            for id, rewrite in list(unsaved.items()):
                self.permit.renew()
                with _collecting(failures), writing(id, moved):
                    self._save(rewrite)
                    del unsaved[id]
        finally:
            with suppress(Incomplete):  # An audit then says that the two differ.
                self._take_back(unsaved.values())
        if failures:
            raise failures[0]
        return moved

    def _take_back(self, unsaved: Iterable[Rewrite]) -> None:
        """Give the index the tags that these nodes have, since their edits were not saved."""
        nodes = []
        for rewrite in unsaved:
            with suppress(OSError, Unreadable):
                note = self._reader.load(rewrite.note.id)
                nodes.append((note, self._reader.header(note)))
        self._update_index(nodes)

    def _update_index(self, nodes: list[tuple[Note, FrontMatter]]) -> None:
        """Give these nodes' entries their tags, in one rewrite. Raises Incomplete."""
        path = self._index_path
        try:
            raw = path.read_bytes()
            index = None if path.is_symlink() else json.loads(raw)
        except (OSError, RecursionError, ValueError):
            return
        is_changed = False
        for note, front in nodes:
            entry = entry_for(index, note, front)
            if entry is not None and (entry.get("tags") or []) != list(front.tags):
                entry["tags"], is_changed = list(front.tags), True
                if front.entry is None:
                    del entry["tags"]
        if is_changed:
            self._save_index(index, raw)

    def _save_index(self, index: Any, before: bytes) -> None:
        path = self._index_path
        left_alone = f"{display_path(path)} and its nodes were left alone"

        def require_unchanged() -> None:
            if path.read_bytes() != before:
                raise Incomplete(f"{left_alone}: another program is writing it. Run again")

        text = json.dumps(index, indent=2, ensure_ascii=False)
        ending = "\n" if before.endswith(b"\n") else ""
        try:
            if cause := why_not_replaceable(path):
                raise Incomplete(f"{left_alone}: {cause}")
            with replacing(path, require_unchanged) as draft:
                draft.write((text + ending).encode(errors="backslashreplace"))
        except OSError as error:
            raise Incomplete(f"{left_alone}: {error.strerror}") from None


@contextmanager
def _collecting(failures: list[Incomplete]) -> Iterator[None]:
    """Keep one node's failure for later, so that the others are still written."""
    try:
        yield
    except Incomplete as error:
        failures.append(error)
