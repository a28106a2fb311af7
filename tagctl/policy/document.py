"""Something in a store that carries tags, as much of it as tags depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from tagctl.markup.program import ANY_PROGRAM, Program
from tagctl.util.value_class import value

Kind = Literal[
    "document",
    "directive",
    "mental_model",
    "tag_group",
    "config_tags",
    "config",
    "contract_directive",
]
"""The kinds of subject, as plans and the journal store them.

Directives, mental models, their tag groups and some config keys choose documents by tag. The tags
of `tag_group` and `config_tags` are those in a nested value, in order.

The last two kinds are what a bank contract governs. Such a setting's one tag is its value as JSON,
and it has none while it is unset, so it takes a document's path through the journal, the read-back
and a revert.
"""

NO_PAGE = ""
"""The content hash of a document that is not in the store."""

UNREAD_DATE = "unread-date"
"""The code of the notice that a document's date is not understood."""

IGNORED_TAG = "not-an-obsidian-tag"
"""The code of the notice that a note's program does not see one of its tags."""

Key = tuple[Kind, str]
Scopes = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Notice:
    """What a store has to say of one of its documents. It becomes a warning."""

    code: str
    message: str


@value
class Document:
    """A document, or another subject that tagctl can change, as it was last read."""

    id: str
    tags: tuple[str, ...]
    content_hash: str
    has_text: bool = True
    reachable: bool = True
    """False when the store lists the document but cannot write its tags."""
    metadata: Mapping[str, object] = field(default_factory=dict)
    line: int | None = field(default=None, compare=False)
    updated: datetime | None = None
    scopes: Scopes | str | None = None
    """The tag sets under which Hindsight consolidates its facts, or the name of a mode."""
    kind: Kind = "document"
    name: str | None = None
    date: datetime | None = None
    """What its age is counted from."""
    front_matter: Mapping[str, object] | None = field(default=None, compare=False)
    """None until its text has been read."""
    readable: bool = True
    """False when even its tags are unknown."""
    notices: tuple[Notice, ...] = ()
    heading: str | None = None
    """What a classifier reads above the text: the file name of a note that has no title."""
    other_tags: tuple[str, ...] = ()
    """What may be tags to a person and tagctl does not govern, such as a `#word` in its text."""
    found_in_text: frozenset[str] = field(default=frozenset(), compare=False)
    """Those of the rules' `text` globs that its text has, once that has been read."""
    program: Program = ANY_PROGRAM
    """The program that reads its tags."""
    body_tags: tuple[str, ...] = ()
    """The tags that its program finds in its text. They count, and are never edited."""
    labels: tuple[str, ...] = ()
    """The tags that its facts have in a bank's labelled namespaces. They leave no gap there."""
    as_written: str | None = field(default=None, compare=False)
    """How its file has its tags, in a form that only its store reads, for a revert to put back."""

    @property
    def all_tags(self) -> tuple[str, ...]:
        """Its tags, and then those that only its text has."""
        if not self.body_tags:
            return self.tags
        return (*self.tags, *(tag for tag in self.body_tags if tag not in self.tags))

    @property
    def tags_and_labels(self) -> tuple[str, ...]:
        """All of its tags, and then those that only its facts have."""
        return (
            tuple(dict.fromkeys([*self.all_tags, *self.labels])) if self.labels else self.all_tags
        )

    @property
    def text_key(self) -> str:
        """A key that two documents share exactly when a classifier would read the same of them."""
        return f"{self.content_hash} {self.heading}" if self.heading else self.content_hash

    @property
    def key(self) -> Key:
        """What tells it from every other subject in its store."""
        return self.kind, self.id

    @property
    def explicit_scopes(self) -> Scopes:
        """Its observation scopes, if they are listed and not left to a mode."""
        return self.scopes if isinstance(self.scopes, tuple) else ()


def absent(document_id: str) -> Document:
    """What stands for a page before it is stored, or after it is deleted."""
    return Document(document_id, (), NO_PAGE, has_text=False)


def renamed_scopes(scopes: Scopes, renames: Mapping[str, str]) -> Scopes:
    """The scopes with their tags renamed, and any that become the same merged."""
    renamed = (tuple(dict.fromkeys(renames.get(tag, tag) for tag in scope)) for scope in scopes)
    return tuple(dict.fromkeys(renamed))
