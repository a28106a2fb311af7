"""Edit the tags in a note's front matter, and check the result before saving it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache

from tagctl.errors import Incomplete
from tagctl.gate import Permit
from tagctl.markup.front_matter import FrontMatter, Unreadable
from tagctl.stores.interface import Edit, Writer
from tagctl.stores.notes.folder import Note
from tagctl.stores.notes.markdown import MarkdownReader
from tagctl.stores.notes.splice import restored, spliced
from tagctl.stores.tag_edit import TagEdit
from tagctl.util.files import has_drafts, remove_drafts, replacing

_SECOND_NS = 1_000_000_000


@dataclass(frozen=True)
class Rewrite:
    """A note as it was read, and what it is to become."""

    note: Note
    text: str
    after: FrontMatter
    keeps_age: bool
    """Whether its age counts from the file's time, which must therefore stay."""


class _NoteChanged(Exception):
    """The note is no longer as it was seen, so its write is called off."""


@contextmanager
def writing(document_id: str, moved: set[str]) -> Iterator[None]:
    """Add the id to `moved` if its note has changed. Other failures are Incomplete."""
    try:
        yield
    except (_NoteChanged, FileNotFoundError):
        moved.add(document_id)
    except Unreadable as error:
        raise Incomplete(f"the note was left alone: {error}") from None
    except OSError as error:
        raise Incomplete(f"the note could not be written: {error.strerror}") from None


class MarkdownWriter(Writer):
    """Replaces each note with a copy in which only the tags differ."""

    def __init__(self, reader: MarkdownReader, permit: Permit) -> None:
        super().__init__(permit)
        self._reader = reader
        self._has_drafts = cache(has_drafts)  # Looking for each note would be quadratic.

    def _write(self, edits: Iterable[Edit]) -> set[str]:
        moved: set[str] = set()
        for edit in edits:
            with writing(edit.seen.id, moved):
                self._save(self._prepare(edit))
        return moved

    def close(self) -> None:
        self._reader.close()

    def _prepare(self, edit: Edit) -> Rewrite:
        """Work out a note's new text, and see that it reads back as meant."""
        reader, seen = self._reader, edit.seen
        note = reader.load(seen.id)
        front = reader.header(note)
        live = reader.content_of(note, front).document
        if (live.tags, live.content_hash, live.reachable) != (seen.tags, seen.content_hash, True):
            raise _NoteChanged
        tag_edit = self._as_the_note_spells(edit, front)
        earlier = None if edit.as_written is None else restored(note.text, front, edit.as_written)
        for text in (earlier, spliced(note.text, front, tag_edit)):
            if text is None:
                continue
            with suppress(Unreadable):
                after = reader.header(replace(note, text=text))
                has_the_tags = set(reader.tags_in(note, after)) == set(edit.tags)
                if has_the_tags and self._keeps_the_rest(front, after, tag_edit):
                    return Rewrite(note, text, after, live.date == note.modified)
        raise Unreadable("the edit would not have read back as meant")

    def _keeps_the_rest(self, before: FrontMatter, after: FrontMatter, edit: TagEdit) -> bool:
        """Whether the other tags are there in their order, and the fields and the body the same."""
        kept = [tag for tag in before.tags if tag not in edit.remove]
        others = [tag for tag in after.tags if tag in kept or not self._reader.governs(tag)]
        return (others, after.fields, after.body) == (kept, before.fields, before.body)

    def _as_the_note_spells(self, edit: Edit, front: FrontMatter) -> TagEdit:
        program = self._reader.program_for(edit.seen.id)
        tags = {each: program.tag_for(each) for each in front.tags if self._reader.governs(each)}
        add = [tag for tag in dict.fromkeys(edit.tags) if tag not in edit.seen.tags]
        return TagEdit(
            add=[program.spelling_of(tag) for tag in add],
            remove={written for written, tag in tags.items() if tag not in edit.tags},
            places={
                written: program.spelling_of(edit.places[tag])
                for written, tag in tags.items()
                if tag in edit.places
            },
        )

    def _save(self, rewrite: Rewrite) -> None:
        note = rewrite.note
        path = self._reader.folder / note.id

        def require_unchanged() -> None:
            if path.read_bytes() != note.raw:
                raise _NoteChanged

        if self._has_drafts(path.parent):
            remove_drafts(path)
        # One second on, so that whatever syncs or indexes by time still sees the change.
        modified = min(note.modified_ns + _SECOND_NS, time.time_ns()) if rewrite.keeps_age else None
        with replacing(path, require_unchanged, modified) as draft:
            draft.write(note.encoded(rewrite.text))
