"""Hold back what no revert could undo, unless the gate allows it."""

from time import monotonic

from tagctl.bank.irreversible import WAY_ON, Hazards, irreversible, reversible_part
from tagctl.gate import Permit, allows_irreversible
from tagctl.policy.change import Change
from tagctl.policy.document import NO_PAGE, Document
from tagctl.stores.interface import Reader
from tagctl.util.patterns import glob_matches

# The bank's config can change under a long run.
FRESH_SECONDS = 1


class Holdback:
    """Judges each change of one run just before it is written."""

    def __init__(self, reader: Reader, permit: Permit) -> None:
        self._reader = reader
        self._permit = permit
        self._hazards = Hazards()
        self._fresh_until = 0.0
        self._kept: set[str] = set()

    def judge(self, change: Change, live: Document) -> tuple[Change | None, str | None]:
        """Return the part of a change that may be written, and why that is not all of it."""
        if not change.is_to_document:
            return self._judge_dependant(change)
        losses = irreversible(self._hazards, change, live)
        if not losses or allows_irreversible(self._permit.root):
            return change, None
        rest = reversible_part(change, losses)
        self._kept.update(set(change.remove).difference(rest.remove if rest else ()))
        return rest, f"{losses[0].cause}. {WAY_ON}"

    def _judge_dependant(self, change: Change) -> tuple[Change | None, str | None]:
        """A filter stays with its documents, or it would stop matching them."""
        for entry in change.remove:
            if any(glob_matches(entry, tag) for tag in self._kept):
                return None, f'it keeps "{entry}", as the documents that were not written do'
        return change, None

    def look_ahead(self, change: Change) -> None:
        """Read any hazards that bear on a change. Call it before reading the change's subject."""
        is_new_page = change.is_to_page and change.content_hash == NO_PAGE
        if change.is_to_document and not is_new_page and monotonic() >= self._fresh_until:
            self._hazards = self._reader.hazards()
            self._fresh_until = monotonic() + FRESH_SECONDS
