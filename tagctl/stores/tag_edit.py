"""An edit of a list of tags in which each tag keeps its place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TagEdit:
    """The tags to add to a list and to remove from it, spelt as its file has them."""

    add: Sequence[str] = ()
    remove: Collection[str] = ()
    places: Mapping[str, str] = field(default_factory=dict)
    """Removed tags, each with the added one that takes its place."""

    def arrange(self, tags: Sequence[str]) -> tuple[list[str | None], list[str]]:
        """Return what stands in each tag's place afterwards, and what follows the last."""
        waiting = list(self.add)
        placed: list[str | None] = []
        for tag in tags:
            if tag not in self.remove:
                placed.append(tag)
            elif self.places.get(tag) in waiting:
                placed.append(self.places[tag])
                waiting.remove(self.places[tag])
            else:
                placed.append(None)
        return placed, waiting

    def applied_to(self, tags: Sequence[str]) -> tuple[str, ...]:
        """Return the tags afterwards, in order."""
        placed, appended = self.arrange(tags)
        return (*(tag for tag in placed if tag is not None), *appended)
