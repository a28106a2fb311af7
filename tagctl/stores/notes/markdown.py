"""A folder of Markdown notes with their tags in front matter, such as an Obsidian vault."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from tagctl.errors import Incomplete
from tagctl.gate import Permit
from tagctl.policy.document import Document, Notice
from tagctl.policy.front_matter import FrontMatter, Unreadable, read_front_matter
from tagctl.policy.inline_tags import inline_tags
from tagctl.stores.interface import Content, Edit, Writer
from tagctl.stores.notes.folder import FolderReader, Note, text_and_hash
from tagctl.stores.notes.splice import spliced, why_unsafe
from tagctl.util.files import has_drafts, remove_drafts, replacing
from tagctl.util.times import parse_time


def vault_of(folder: Path) -> Path | None:
    """Return the Obsidian vault that a folder is or lies in, or None."""
    return next((each for each in (folder, *folder.parents) if (each / ".obsidian").is_dir()), None)


class MarkdownReader(FolderReader):
    """Reads every Markdown note in a folder, taking its tags from its front matter."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # Obsidian does not accept a colon in a tag, so a vault spells ns:value as ns/value.
        self.is_vault = vault_of(folder) is not None

    def holds(self, path: PurePosixPath, is_folder: bool) -> bool:
        return True

    def tag_for(self, written: str) -> str | None:
        """Turn an entry of a note's `tags` into a tag, or None if tagctl does not govern it."""
        if not self.is_vault:
            return written
        tag = written.removeprefix("#")
        if ":" in tag.partition("/")[0]:
            return tag
        return tag.replace("/", ":", 1)

    def spelling_of(self, tag: str) -> str:
        """Spell a tag as a note must have it: the reverse of `tag_for`."""
        return tag.replace(":", "/", 1) if self.is_vault else tag

    def heading_for(self, note: Note, front: FrontMatter) -> str | None:
        """Return the file's name as a heading, for a note that has no title of its own."""
        has_title = front.fields.get("title") or front.body.lstrip().startswith("# ")
        return None if has_title else PurePosixPath(note.id).stem

    def front_matter(self, text: str) -> FrontMatter:
        """Parse a note's front matter. In a vault, spaces separate tags too."""
        return read_front_matter(text, spaces_separate=self.is_vault)

    def interpret(self, note: Note) -> Content | None:
        return self.content_of(note, self.front_matter(note.text))

    def content_of(self, note: Note, front: FrontMatter) -> Content:
        """Build a note's document and text, with notices of anything amiss with its tags."""
        fields = front.fields
        text, content_hash = text_and_hash(
            fields.get("title"), fields.get("description"), front.body
        )
        tags = tuple(tag for tag in map(self.tag_for, front.tags) if tag is not None)
        ungoverned = (written for written in front.tags if self.tag_for(written) is None)
        unsafe = why_unsafe(front)
        if not os.access(self.folder / note.id, os.W_OK):
            unsafe = "the file is read-only"
        notices = []
        if unsafe:
            notices.append(Notice("unsafe-to-edit", f"its tags will not be changed: {unsafe}"))
        if self.is_vault and any(":" in written for written in front.tags):
            notices.append(
                Notice("not-an-obsidian-tag", "Obsidian ignores a tag with a colon: use a /")
            )
        dated = parse_time(fields.get("date"), fields.get("created"))
        document = Document(
            id=note.id,
            tags=tags,
            content_hash=content_hash,
            has_text=text is not None,
            reachable=not unsafe,
            metadata=fields,
            updated=note.modified,
            date=dated or note.date_in_name or note.modified,
            front_matter={**fields, "tags": list(tags)},
            notices=tuple(notices),
            heading=self.heading_for(note, front),
            other_tags=(*ungoverned, *inline_tags(text or "")),
        )
        return Content(document, text)


class _NoteChanged(Exception):
    """The note is no longer as it was seen, so its write is called off."""


class MarkdownWriter(Writer):
    """Edits the tags in each note's front matter, and checks the result before saving it."""

    def __init__(self, reader: MarkdownReader, permit: Permit) -> None:
        super().__init__(permit)
        self._reader = reader
        self._has_drafts = cache(has_drafts)  # Looking for each note would be quadratic.

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        moved = set()
        for edit in edits:
            try:
                self._write_note(edit)
            except (_NoteChanged, FileNotFoundError):
                moved.add(edit.seen.id)
            except Unreadable as error:
                raise Incomplete(f"the note was left alone: {error}") from None
            except OSError as error:
                raise Incomplete(f"the note could not be written: {error.strerror}") from None
        return moved

    def close(self) -> None:
        self._reader.close()

    def before_replacing(self, note: Note, result: FrontMatter) -> None:
        """Do nothing. A store with an index of its notes' tags updates it here."""

    def _write_note(self, edit: Edit) -> None:
        reader, seen = self._reader, edit.seen
        note = reader.load(seen.id)
        front = reader.front_matter(note.text)
        live = reader.content_of(note, front).document
        if (live.tags, live.content_hash, live.reachable) != (seen.tags, seen.content_hash, True):
            raise _NoteChanged
        add = [reader.spelling_of(tag) for tag in dict.fromkeys(edit.tags) if tag not in live.tags]
        remove = {each for each in front.tags if reader.tag_for(each) not in (None, *edit.tags)}
        text = spliced(note.text, front, add, remove)
        result = reader.front_matter(text)
        kept = [each for each in front.tags if each not in remove]
        in_order = [each for each in result.tags if each not in add] == kept
        rest_is_unchanged = in_order and (result.fields, result.body) == (front.fields, front.body)
        edited = replace(note, text=text)
        if not rest_is_unchanged or not edit.shows_in(reader.content_of(edited, result).document):
            raise Unreadable("the edit would not have read back as meant")
        path = reader.folder / note.id
        if self._has_drafts(path.parent):
            remove_drafts(path)
        with replacing(path) as draft:
            draft.write(note.encoded(text))
            draft.flush()
            os.fsync(draft.fileno())  # First, so that the last look is just before the rename.
            self.before_replacing(note, result)
            if path.read_bytes() != note.raw:
                raise _NoteChanged
