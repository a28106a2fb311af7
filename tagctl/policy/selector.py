"""Choose documents by id and by tag, as `--id` and `--tag` do."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tagctl.errors import InputError, did_you_mean
from tagctl.policy.document import Document
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches

# Looking for the nearest among more than these takes seconds.
_MOST_HINTS = 10_000


@dataclass(frozen=True)
class Selector:
    """Globs of which any of `ids` must match, and all of `tags`. With none, all are chosen."""

    ids: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """One that starts with `!` must not match."""

    def __bool__(self) -> bool:
        return bool(self.ids or self.tags)

    def takes(self, registry: Registry, document: Document) -> bool:
        """Whether the document is chosen."""
        if self.ids and not any(glob_matches(glob, document.id) for glob in self.ids):
            return False
        has = spellings_on(registry, document) if self.tags else ()
        return all(_passes(registry, has, glob) for glob in self.tags)

    def require_matches(self, registry: Registry, documents: Iterable[Document]) -> None:
        """Raise if some glob matches none of the documents, or none matches them all."""
        ids, tags, is_any_taken = list(self.ids), list(self.tags), False
        seen_ids: list[str] = []
        seen_tags: set[str] = set()
        for document in documents if self else ():
            has = spellings_on(registry, document)
            ids = [glob for glob in ids if not glob_matches(glob, document.id)]
            tags = [glob for glob in tags if not _passes(registry, has, glob)]
            is_any_taken = is_any_taken or self.takes(registry, document)
            if is_any_taken and not ids:
                return
            if len(seen_ids) < _MOST_HINTS:
                seen_ids.append(document.id)
                seen_tags |= has
        for flag, globs, known in (("--id", ids, seen_ids), ("--tag", tags, seen_tags)):
            if globs:
                hint = did_you_mean(globs[0], known)
                raise InputError(
                    f'{flag} "{globs[0]}" matches no document, so nothing was done.{hint}'
                )
        if self:
            raise InputError("no document matches all of the selectors, so nothing was done.")


def spellings(registry: Registry, tags: Iterable[str]) -> set[str]:
    """The tags as they are stored, and as what they mean."""
    return {spelling for tag in tags for spelling in (tag, registry.read(tag).canonical)}


def spellings_on(registry: Registry, document: Document) -> set[str]:
    """The `spellings` of all of a document's tags, also as its program has them."""
    tags = spellings(registry, document.tags_and_labels)
    return tags.union(*map(document.program.spellings, tags))


def carries(registry: Registry, has: Collection[str], glob: str) -> bool:
    """Whether a tag in any spelling, or a glob of tags, is among these."""
    return registry.read(glob).canonical in has or any(glob_matches(glob, tag) for tag in has)


def _passes(registry: Registry, has: Collection[str], glob: str) -> bool:
    if glob.startswith("!"):
        return not carries(registry, has, glob[1:])
    return carries(registry, has, glob)
