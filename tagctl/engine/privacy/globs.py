"""The globs of `[privacy]`, compared by what tags and paths mean."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from tagctl.config import Privacy
from tagctl.registry.model import Registry
from tagctl.stores.notes.markers import vault_of
from tagctl.targets import PathTarget, Target
from tagctl.util.patterns import any_glob, fold

Glob = tuple[str, str]
"""A key of `[privacy]`, and one of its globs as it was written."""


class PrivacyGlobs:
    """The globs of `[privacy]` for one target."""

    def __init__(self, settings: Privacy, registry: Registry, target: Target) -> None:
        self._registry = registry
        self._store = target if isinstance(target, PathTarget) and not target.is_one_file else None
        self._above = _folders_above(self._store.path) if self._store else ""
        self._ids = {glob: _id_patterns(glob, self._store) for glob in settings.ids}
        self._tags = {glob: any_glob(meanings(registry, glob)) for glob in settings.tags}
        self.covering_tag = lru_cache(maxsize=16_384)(self._covering_tag)
        """Return the globs that cover a tag."""

    def covering_id(self, document_id: str) -> list[Glob]:
        """Return the globs that cover an id."""
        if not self._ids:
            return []
        near = self.path_of(document_id)
        whole = plain_path(f"{self._store.path}/{document_id}") if self._store else ""
        return [
            ("ids", glob)
            for glob, (anywhere, absolute) in self._ids.items()
            if anywhere.match(near) or absolute.match(whole)
        ]

    def path_of(self, document_id: str) -> str:
        """Return an id as a plain path, below the folders that a person may write before it."""
        return plain_path(f"{self._above}/{document_id}")

    def paths_meant_by(self, glob: str) -> set[str]:
        """Return an id glob as a plain path, and as one from the store's folder if it is inside."""
        paths = {plain_path(_unlinked(glob))}
        if self._store:
            whole = _resolved(self._store.root, glob)
            if whole.is_relative_to(self._store.path):
                paths.add(plain_path(whole.relative_to(self._store.path).as_posix()))
        return paths

    def _covering_tag(self, tag: str) -> list[Glob]:
        if not self._tags:
            return []
        # With every spelling that is repaired to it, so that no repair takes it out of a glob.
        spellings = {tag}
        for part in _tags_within(tag):
            spellings.update(self._registry.spellings(":".join(_name_and_value(part))))
        plain: set[str] = set()
        for part in {part for spelling in spellings for part in _tags_within(spelling)}:
            plain |= meanings(self._registry, part)
        return [("tags", glob) for glob, test in self._tags.items() if any(map(test.match, plain))]


def plain_tag(tag: str) -> str:
    """One spelling for `#Area/Mental_Health`, `area: mental health` and the like."""
    visible = "".join(char for char in tag if unicodedata.category(char) != "Cf")
    parts = re.split(r"[:/]", _unwrapped(unicodedata.normalize("NFKC", visible)))
    return ":".join(fold("-".join(part.split())) for part in parts if part.strip())


def _unwrapped(tag: str) -> str:
    return tag.strip().lstrip("#[\"'").rstrip("]\"'")


def _tags_within(tag: str) -> Iterator[str]:
    """Yield the tag, its words and their parents: as in Obsidian, `a/b` is also an `a`."""
    # "a b" and '["a", "b"]' may be a list that was read as one tag.
    for word in {tag, *re.split(r"[\s,]+", tag)}:
        yield word
        for separator in re.finditer(r"[:/]", word[:2_000]):
            yield word[: separator.start()]


def _name_and_value(tag: str) -> list[str]:
    return re.split(r"[:/]", _unwrapped(tag), maxsplit=1)


def meanings(registry: Registry, tag: str) -> set[str]:
    """The plain spellings of a tag or a glob, as it stands and as the registry would repair it."""
    name, *value = _name_and_value(tag)
    spellings = {tag, registry.read(":".join([name, *value])).canonical}
    # Even with a value that the registry does not know, the namespace may be an alias or retired.
    namespace = registry.find_namespace(name)
    while namespace:
        spellings.add(":".join([namespace.name, *value]))
        namespace = registry.namespaces.get(namespace.spec.replaced_by or "")
    return set(map(plain_tag, spellings))


def plain_path(path: str) -> str:
    """One spelling for a path, with a slash at each end."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFKC", unquote(path)).casefold())
    return "".join(f"/{part.strip()}" for part in parts if part.strip() not in ("", ".")) + "/"


def _id_patterns(glob: str, store: PathTarget | None) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a part of an id at any depth, and one for a file's whole path."""
    folders = (store.root, store.path) if store else ()
    absolute = (plain_path(str(_resolved(folder, glob))) for folder in folders)
    return _path_pattern([f"*{plain_path(_unlinked(glob))}"]), _path_pattern(absolute)


def _unlinked(glob: str) -> str:
    """Return an id glob without the brackets of a link, and with `*` for `**/`."""
    return glob.strip().removeprefix("[[").removesuffix("]]").replace("**/", "*")


def _resolved(folder: Path, glob: str) -> Path:
    # Path's own methods can raise.
    expanded = os.path.expanduser(_unlinked(glob).replace("\\", "/"))  # noqa: PTH111
    return Path(os.path.realpath(folder / expanded))


def _path_pattern(paths: Iterable[str]) -> re.Pattern[str]:
    """Matches each path, all that is below it, and the note of that name."""
    endings = ("/*", ".md/", ".markdown/", ".mdx/")
    return any_glob(path.removesuffix("/") + ending for path in paths for ending in endings)


def _folders_above(folder: Path) -> str:
    """What a person may write before an id: the folder's name, and its place in its vault."""
    return folder.relative_to((vault_of(folder) or folder).parent).as_posix()
