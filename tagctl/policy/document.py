"""A stored document, as much of it as tags depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    tags: tuple[str, ...]
    content_hash: str
    has_text: bool = True
    reachable: bool = True
    """False when the store lists the document but cannot address it by its id."""
    metadata: Mapping[str, object] = field(default_factory=dict)
    line: int | None = field(default=None, compare=False)
