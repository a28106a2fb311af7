"""Tell a misspelt glob in `[privacy]` from one that is only a precaution."""

import re
from collections.abc import Iterable, Iterator

from tagctl.config import Privacy
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.documents import shown_tags
from tagctl.engine.privacy.globs import Glob, meanings, plain_tag
from tagctl.engine.progress import Progress
from tagctl.engine.session import Session
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.util.patterns import any_glob

_LETTER = r"[^\W\d_]"
_PUNCTUATION = r"[ _.#-]{0,3}"
# Shorter words are too often one letter away from each other.
_SHORTEST_WORD = 4


class Typos:
    """Finds the globs that are one slip away from an id or a tag of one target."""

    def __init__(self, session: Session) -> None:
        registry, settings = session.registry, session.privacy.settings
        self._globs = session.privacy.globs
        self._ids: dict[Glob, re.Pattern[str]] = {}
        self._tags: dict[Glob, re.Pattern[str]] = {}
        for glob in set(settings.ids) - set(settings.precautions):
            self._ids["ids", glob] = _loose(self._globs.paths_meant_by(glob))
        for glob in set(settings.tags) - set(settings.precautions):
            plain = meanings(registry, glob)
            # The registry vouches for the spelling of a tag that it lists.
            if not any(map(any_glob(plain).match, map(plain_tag, registry.listed_tags()))):
                self._tags["tags", glob] = _loose(plain)

    def near_id(self, document_id: str) -> list[Glob]:
        """Return the globs that cover an id, or nearly do."""
        path = self._globs.path_of(document_id)
        return [glob for glob, loose in self._ids.items() if loose.search(path)]

    def near_tag(self, tag: str) -> list[Glob]:
        """Return the globs that cover a tag, or nearly do."""
        return [glob for glob, loose in self._tags.items() if loose.search(f":{plain_tag(tag)}:")]


class GlobCheck:
    """Looks through the listings of one command for globs that cover nothing in any of them."""

    def __init__(self, settings: Privacy) -> None:
        self.unmatched: set[Glob] = {("ids", glob) for glob in settings.ids}
        self.unmatched |= {("tags", glob) for glob in settings.tags}
        self._nearly_covered: dict[Glob, str] = {}

    def look_at(self, planner: Planner, documents: Iterable[Document]) -> None:
        """Go through one target's documents, until every glob has covered one."""
        if not self.unmatched:
            return
        privacy, typos = planner.session.privacy, Typos(planner.session)
        for document in documents:
            covering = privacy.covering(document, planner.prior(document))
            self.unmatched -= covering
            if not self.unmatched:
                return
            if not covering:
                self._note_near_misses(typos, document)

    def conclude(self, progress: Progress) -> list[Finding]:
        """Warn of each glob that covers nothing. Raises InputError if one seems misspelt."""
        for key, glob in sorted(self.unmatched & self._nearly_covered.keys()):
            raise InputError(
                f'tagctl.toml: "{glob}" in [privacy] {key} matches nothing, but nearly matches '
                f"{self._nearly_covered[key, glob]}, so nothing was sent. Mend it, or if it is "
                "spelt as you meant, add it to `precautions` in [privacy] too."
            )
        warnings = []
        for key, glob in sorted(self.unmatched):
            message = f'"{glob}" in [privacy] {key} matches nothing in the listing'
            warnings.append(Finding("privacy-unmatched", "warning", message))
            progress.warn(message)
        return warnings

    def _note_near_misses(self, typos: Typos, document: Document) -> None:
        for glob in typos.near_id(document.id):
            self._nearly_covered.setdefault(glob, f'the document "{document.id}"')
        for tag in sorted(shown_tags(document)):
            for glob in typos.near_tag(tag):
                self._nearly_covered.setdefault(glob, f'the tag "{tag}" of "{document.id}"')


def check_globs(
    planner: Planner, documents: Iterable[Document], progress: Progress
) -> list[Finding]:
    """Do a `GlobCheck` of a single target."""
    check = GlobCheck(planner.session.privacy.settings)
    check.look_at(planner, documents)
    return check.conclude(progress)


def _loose(globs: Iterable[str]) -> re.Pattern[str]:
    """Compile plain globs to find whole parts of a name, with any punctuation and a slip a word."""
    patterns = []
    for glob in globs:
        tokens = re.findall(rf"{_LETTER}+|\d+|\*|[/:]", glob.strip("/:"))
        if any(token.isalnum() for token in tokens):
            patterns.append(_PUNCTUATION.join(["", *map(_loose_token, tokens), ""]))
    if not patterns:
        return any_glob(())
    return re.compile(rf"[/:](?:{'|'.join(patterns)})(?:\.md|\.markdown|\.mdx)?[/:]")


def _loose_token(token: str) -> str:
    if token == "*":
        return ".*"
    if token in "/:":
        return "[/:]"
    # Another number is another day or another user, and no slip.
    if token.isdigit() or len(token) < _SHORTEST_WORD:
        return token
    return rf"(?:{token}|(?<!{_LETTER})(?:{'|'.join(_slips(token))})(?!{_LETTER}))"


def _slips(word: str) -> Iterator[str]:
    """Yield a pattern for each letter that may be wrong, extra, missing or swapped."""
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        yield f"{before}{_LETTER}?{after}"
        yield f"{before}{_LETTER}{letter}{after}"
        yield f"{before}{after[:1]}{letter}{after[1:]}"
    yield f"{word}{_LETTER}"
    yield re.sub(r"(ies|y)$", "(?:ies|y)", word)
