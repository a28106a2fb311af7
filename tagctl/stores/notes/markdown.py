"""A folder of Markdown notes with their tags in front matter, such as an Obsidian vault."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from tagctl.markup.front_matter import FrontMatter, Unreadable
from tagctl.markup.inline_tags import inline_tags
from tagctl.markup.program import OBSIDIAN, Program
from tagctl.policy.document import IGNORED_TAG, Document, Notice
from tagctl.stores.dates import NOTE_KEYS, date_in
from tagctl.stores.interface import Content, HasSavedSearches, LeftOut
from tagctl.stores.notes.body_tags import body_tags
from tagctl.stores.notes.cascade import cascade_over
from tagctl.stores.notes.folder import FolderReader, Note, text_and_hash
from tagctl.stores.notes.headers import read_header
from tagctl.stores.notes.markers import is_in_prompts, is_omgs, program_of
from tagctl.stores.notes.non_notes import TEMPLATE, non_notes_near, path_key
from tagctl.stores.notes.searches import queries_in, search_in
from tagctl.stores.notes.splice import as_written, why_unsafe
from tagctl.util.files import display_path, why_not_replaceable

_OTHER_NOTES = (".adoc", ".canvas", ".html", ".org", ".rst", ".textile", ".txt")


class MarkdownReader(FolderReader, HasSavedSearches):
    """Reads every Markdown note in a folder. Each follows `program`, or else its own folder's."""

    suffixes: tuple[str, ...] = (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".qmd", ".rmd")

    def __init__(self, folder: Path, program: Program | None = None) -> None:
        super().__init__(folder)
        self._program = program
        self._program_of = cache(program_of)
        self._is_omgs = cache(is_omgs)
        self._non_notes_near = cache(non_notes_near)
        self._cascade_over = cache(cascade_over)

    def holds(self, path: PurePosixPath, is_folder: bool) -> bool:
        return self._what_else(self.folder / path) is None

    def program_for(self, document_id: str) -> Program:
        """Return the program that reads a note."""
        found = self._program_of((self.folder / document_id).parent)
        # Where a setting agrees with the marker, the marker knows more.
        return (
            found if self._program is None or type(found) is type(self._program) else self._program
        )

    def governs(self, written: str) -> bool:
        """Whether an entry of a note's `tags` is tagctl's to check and to change."""
        return True

    def why_anothers(self, path: Path, front: FrontMatter) -> str | None:
        """Say why a note is for another kind of target to write, if it is."""
        if self._is_omgs(path.parent):
            return "it is OMG's, which keeps a registry of its tags too. Use an omg: target"
        if front.yaml is None and is_in_prompts(path):
            return "OpenClaw puts it into prompts whole, as it would any front matter"
        return None

    def heading_for(self, note: Note, front: FrontMatter) -> str | None:
        """Return the file's name as a heading, for a note that has no title of its own."""
        has_title = front.fields.get("title") or front.body.lstrip().startswith("# ")
        return None if has_title else PurePosixPath(note.id).stem

    def header(self, note: Note) -> FrontMatter:
        """Parse a note's front matter as its program does."""
        return read_header(note.text, self.program_for(note.id))

    def tags_in(self, note: Note, front: FrontMatter) -> tuple[str, ...]:
        """Return the tags in a note's front matter that tagctl governs."""
        return tuple(map(self.program_for(note.id).tag_for, filter(self.governs, front.tags)))

    def interpret(self, note: Note) -> Content | None:
        return self.content_of(note, self.header(note))

    def content_of(self, note: Note, front: FrontMatter) -> Content:
        """Build a note's document and text, with notices of anything amiss with its tags."""
        fields, program = front.fields, self.program_for(note.id)
        text, content_hash = text_and_hash(
            fields.get("title"), fields.get("description"), front.body
        )
        tags = self.tags_in(note, front)
        ungoverned = (written for written in front.tags if not self.governs(written))
        in_body = body_tags(front.body) if program.has_body_tags else ()
        unsafe = self._why_unsafe(note, front)
        notices = []
        if unsafe:
            notices.append(Notice("unsafe-to-edit", f"its tags will not be changed: {unsafe}"))
        ignored = [program.why_form_ignored(front.key, front.string)]
        ignored += map(program.why_ignored, front.tags)
        notices += [Notice(IGNORED_TAG, why) for why in filter(None, ignored)]
        date, unread_date = date_in(fields, NOTE_KEYS)
        date = date or note.date_in_name
        if unread_date:
            notices.append(unread_date)
        elif date is None:
            date = note.modified
        document = Document(
            id=note.id,
            tags=tags,
            content_hash=content_hash,
            has_text=text is not None,
            reachable=not unsafe,
            metadata=fields,
            updated=note.modified,
            date=date,
            front_matter={**fields, "tags": list(tags)},
            notices=tuple(notices),
            heading=self.heading_for(note, front),
            other_tags=(*ungoverned, *inline_tags(text or ""), *inline_tags(front.yaml or "")),
            program=program,
            body_tags=tuple(map(program.tag_for, in_body)),
            as_written=None if unsafe else as_written(front),
        )
        return Content(document, text)

    def left_out(self) -> Iterator[LeftOut]:
        for each in super().left_out():
            what = self._what_else(self.folder / each.path)
            if what and each.reason == self.elsewhere:
                yield LeftOut(each.path, what, may_have_tags=what == TEMPLATE)
            else:
                yield replace(each, may_have_tags=each.path.lower().endswith(_OTHER_NOTES))

    def saved_searches(self) -> Iterator[Document]:
        """Obsidian's bases, and its notes that hold a query, each with the tags that it names."""
        for path in self.files():
            id, suffix = str(path), path.suffix.lower()
            if suffix == ".base":
                try:
                    yield search_in(id, self.load(id).text)
                except (OSError, Unreadable):
                    yield Document(id, (), "", readable=False)
            elif suffix == ".md" and self.program_for(id) == OBSIDIAN:
                with suppress(OSError, Unreadable):  # The listing has warned of it.
                    yield search_in(id, queries_in(self.load(id).text))

    def _why_unsafe(self, note: Note, front: FrontMatter) -> str | None:
        path, program = self.folder / note.id, self.program_for(note.id)
        unsafe = why_not_replaceable(path) or why_unsafe(front) or self.why_anothers(path, front)
        if unsafe is None and front.yaml is None:
            unsafe = program.why_no_front_matter(path.as_posix())
        if unsafe is None and front.entry is None and (source := self._cascade_over(path.parent)):
            where = display_path(source)
            unsafe = f'a "tags" key would replace any that the cascade in {where} gives it'
        return unsafe or program.why_harmful(path.as_posix(), front.key if front.entry else None)

    def _what_else(self, path: Path) -> str | None:
        """Say what a file or a folder is, if its program keeps it apart from the notes."""
        for start, what in self._non_notes_near(path.parent).items():
            if path_key(path).startswith(start):
                return what
        return None
