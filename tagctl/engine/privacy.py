"""What a classifier may read, and what `[privacy]` keeps from it. In doubt, it is private."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from tagctl.classify.excerpt import excerpt
from tagctl.config import Privacy
from tagctl.engine.planner import Planner
from tagctl.engine.progress import Progress
from tagctl.errors import DocumentError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.editor import TagEditor
from tagctl.policy.front_matter import Unreadable
from tagctl.policy.inline_tags import inline_tags
from tagctl.policy.prior import Prior
from tagctl.policy.rules import tags_from, text_globs, with_front_matter, with_text_tested
from tagctl.registry.model import Registry
from tagctl.stores.interface import Content
from tagctl.stores.notes.markers import vault_of
from tagctl.targets import PathTarget, Target
from tagctl.util.patterns import any_glob, fold

Glob = tuple[str, str]
"""A key of `[privacy]`, and one of its globs as it was written."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A document as it is now, and all that a classifier may read of it."""

    document: Document
    text: str
    """Empty if it is private, or has nothing to read."""
    is_private: bool = False


class TextSource:
    """The only way from a store's text to a classifier."""

    def __init__(self, planner: Planner) -> None:
        session = planner.session
        self._planner = planner
        self._filter = PrivacyFilter(session.privacy, session.registry, session.target)

    def is_private(self, document: Document) -> bool:
        """Whether `[privacy]` covers the document, as far as shows without its text."""
        return bool(self._filter and self._filter.covering(document, self._planner.prior(document)))

    def may_classify(self, document: Document) -> bool:
        """Whether the document is neither skipped nor private."""
        return document.id not in self._planner.session.skips and not self.is_private(document)

    def excerpt(self, document_id: str, max_chars: int) -> Excerpt | None:
        """Read a document afresh, and judge its privacy again. None if it has gone."""
        content = self._planner.session.reader.content(document_id)
        if content is None:
            return None
        judged = self.judge(content)
        if judged.is_private:
            return judged
        return replace(judged, text=excerpt(judged.text, max_chars, judged.document.heading))

    def judge(self, content: Content) -> Excerpt:
        """A document's whole text, or none if it is private, as a tag in the text may make it."""
        registry = self._planner.session.registry
        document, text = content.document, content.text or ""
        if text_globs(registry):
            document = with_text_tested(registry, document, text)
        if self._filter:
            read = replace(document, other_tags=(*document.other_tags, *inline_tags(text)))
            with suppress(Unreadable):  # Its tags are among the inline ones all the same.
                read = with_front_matter(read, text)
            if self.is_private(read):
                return Excerpt(document, "", is_private=True)
        return Excerpt(document, text)

    def text_of(self, document_id: str, max_chars: int) -> str:
        """The excerpt's text, if any. The planner is told of one that the store will not give."""
        try:
            found = self.excerpt(document_id, max_chars)
        except DocumentError as error:
            self._planner.note_unread(document_id, error)
            return ""
        return found.text if found else ""

    def unmatched_globs(self, globs: set[Glob], documents: Iterable[Document]) -> set[Glob]:
        """Those of these privacy globs that cover none of the documents."""
        remaining = iter(documents)
        while globs and (document := next(remaining, None)):
            globs = globs - self._filter.covering(document, self._planner.prior(document))
        return globs


class PrivacyFilter:
    """The globs of `[privacy]` for one target, compared by what tags and paths mean."""

    def __init__(self, settings: Privacy, registry: Registry, target: Target) -> None:
        self._registry = registry
        self._store = target if isinstance(target, PathTarget) and not target.is_one_file else None
        self._above = _folders_above(self._store.path) if self._store else ""
        self._ids = {glob: _id_patterns(glob, self._store) for glob in settings.ids}
        self._tags = {glob: _tag_pattern(registry, glob) for glob in settings.tags}
        self._covering_tag = lru_cache(maxsize=16_384)(self._find_covering_tag)

    def __bool__(self) -> bool:
        return bool(self._ids or self._tags)

    def covering(self, document: Document, prior: Prior) -> set[Glob]:
        """The globs that make this document private."""
        found = set(self._covering_id(document.id))
        for tag in self._possible_tags(document, prior) if self._tags else ():
            found.update(self._covering_tag(tag))
        return found

    def covers_tag(self, tag: str) -> bool:
        """Whether this tag makes a document private."""
        return bool(self._tags and self._covering_tag(tag))

    def _covering_id(self, document_id: str) -> Iterator[Glob]:
        if not self._ids:
            return
        near = _plain_path(f"{self._above}/{document_id}")
        whole = _plain_path(f"{self._store.path}/{document_id}") if self._store else ""
        for glob, (anywhere, absolute) in self._ids.items():
            if anywhere.match(near) or absolute.match(whole):
                yield "ids", glob

    def _find_covering_tag(self, tag: str) -> list[Glob]:
        # "a b" and '["a", "b"]' may be a list that was read as one tag.
        words = {tag, *re.split(r"[\s,]+", tag)}
        levels = {level for word in words for level in _with_parents(word)}
        meanings = {each for level in levels for each in _meanings(self._registry, level)}
        return [
            ("tags", glob) for glob, test in self._tags.items() if any(map(test.match, meanings))
        ]

    def _possible_tags(self, document: Document, prior: Prior) -> set[str]:
        """Those that it has or shows, that a plan would give it, or that tagctl once gave it."""
        registry = self._registry
        stated = (document.front_matter or {}).get("tags")
        tags = {*document.tags, *document.other_tags, *(stated if isinstance(stated, list) else ())}
        tags |= {*TagEditor(registry, document, prior).tags, *prior.history.added}
        tags |= prior.word.has.keys()
        # A rule's tag counts even where a limit or a revert keeps it off the document.
        count = 0
        while count != len(tags):
            count = len(tags)
            tags |= {registry.read(tag).canonical for tag in tags}
            for rule in registry.spec.rules:
                tags.update(tags_from(registry, rule, document, tags, prior.now))
        return tags


def globs_of(settings: Privacy) -> set[Glob]:
    """Every glob in `[privacy]`."""
    return {*(("ids", glob) for glob in settings.ids), *(("tags", glob) for glob in settings.tags)}


def warn_of_unmatched(globs: Iterable[Glob], progress: Progress) -> list[Finding]:
    """Tell of globs that cover no listed document, before a typo lets anything out."""
    warnings = [
        Finding(
            "privacy-unmatched",
            "warning",
            f'"{glob}" in [privacy] {key} matches nothing in the listing. If it is misspelt, '
            "stop and mend it",
        )
        for key, glob in sorted(globs)
    ]
    for warning in warnings:
        progress.warn(warning.message)
    return warnings


def _plain_tag(tag: str) -> str:
    """One spelling for `#Area/Mental_Health`, `area: mental health` and the like."""
    visible = "".join(char for char in tag if unicodedata.category(char) != "Cf")
    parts = re.split(r"[:/]", _unwrapped(unicodedata.normalize("NFKC", visible)))
    return ":".join(fold("-".join(part.split())) for part in parts if part.strip())


def _unwrapped(tag: str) -> str:
    return tag.strip().lstrip("#[\"'").rstrip("]\"'")


def _with_parents(tag: str) -> Iterator[str]:
    """As in Obsidian, `a/b/c` is also an `a/b` and an `a`."""
    yield tag
    yield from (tag[: separator.start()] for separator in re.finditer(r"[:/]", tag[:2_000]))


def _meanings(registry: Registry, tag: str) -> set[str]:
    """The plain spellings of a tag or a glob, as it stands and as the registry would repair it."""
    name, *value = re.split(r"[:/]", _unwrapped(tag), maxsplit=1)
    spellings = {tag, registry.read(":".join([name, *value])).canonical}
    # Even with a value that the registry does not know, the namespace may be an alias or retired.
    namespace = registry.find_namespace(name)
    while namespace:
        spellings.add(":".join([namespace.name, *value]))
        namespace = registry.namespaces.get(namespace.spec.replaced_by or "")
    return set(map(_plain_tag, spellings))


def _tag_pattern(registry: Registry, glob: str) -> re.Pattern[str]:
    """Matches a plain tag that the glob names, or that a spelling which it names stands for."""
    globs = _meanings(registry, glob)
    named = any_glob(globs)
    for namespace in registry.namespaces.values():
        for value, spec in namespace.spec.values.items():
            for tag in map(namespace.tag, (value, *spec.aliases)):
                if named.match(_plain_tag(tag)):
                    globs |= _meanings(registry, tag)
    return any_glob(globs)


def _plain_path(path: str) -> str:
    """One spelling for a path, with a slash at each end."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFKC", unquote(path)).casefold())
    return "".join(f"/{part.strip()}" for part in parts if part.strip() not in ("", ".")) + "/"


def _id_patterns(glob: str, store: PathTarget | None) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a part of an id at any depth, and one for a file's whole path."""
    glob = glob.strip().removeprefix("[[").removesuffix("]]").replace("**/", "*")
    folders = (store.root, store.path) if store else ()
    expanded = os.path.expanduser(glob.replace("\\", "/"))  # noqa: PTH111  Path's can raise.
    absolute = (_plain_path(os.path.realpath(folder / expanded)) for folder in folders)
    return _path_pattern([f"*{_plain_path(glob)}"]), _path_pattern(absolute)


def _path_pattern(paths: Iterable[str]) -> re.Pattern[str]:
    """Matches each path, all that is below it, and the note of that name."""
    endings = ("/*", ".md/", ".markdown/", ".mdx/")
    return any_glob(path.removesuffix("/") + ending for path in paths for ending in endings)


def _folders_above(folder: Path) -> str:
    """What a person may write before an id: the folder's name, and its place in its vault."""
    return folder.relative_to((vault_of(folder) or folder).parent).as_posix()
