"""Whether a change does something to a bank that no revert can undo."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tagctl.bank.labels import is_in
from tagctl.bank.scopes import keeps_scopes
from tagctl.policy.change import Change
from tagctl.policy.document import NO_PAGE, Document

OBSERVATIONS = "observations"
UNKNOWN = "unknown"
WAY_ON = "It is written only if the gate has ALLOW_IRREVERSIBLE = True"


@dataclass(frozen=True)
class Hazards:
    """What a bank's config and its server's version make of a write. By default there are none."""

    labelled: frozenset[str] = frozenset()
    """The namespaces in which labels tag facts. A write adds to every fact, and removes nothing."""
    erased: frozenset[str] = frozenset()
    """Those of them whose labels the server erases at any write to a document."""
    former: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By document, the namespaces of labels that its facts have and the config no longer does."""
    labels: frozenset[str] = frozenset()
    """The labels that are on facts."""
    observed: frozenset[str] = frozenset()
    """The documents behind observations that the server would not make again."""
    follows_scopes: bool = False
    """Whether the server spares the observations of a fact whose scopes stay the same."""
    unknown: str | None = None
    """Why none of this could be read, if it could not."""


@dataclass(frozen=True)
class Loss:
    """One thing that a change would do for good."""

    subject: str
    """A namespace, OBSERVATIONS or UNKNOWN."""
    cause: str
    tags: frozenset[str] = frozenset()
    """The tags of the change that are to blame. With none, any write to the document is."""


def irreversible(hazards: Hazards, change: Change, document: Document) -> list[Loss]:
    """Return all that a change would do to a bank for good, which is usually nothing."""
    is_new_page = change.is_to_page and document.content_hash == NO_PAGE
    if is_new_page or not change.is_to_document or change.is_done(document):
        return []
    if hazards.unknown:
        return [Loss(UNKNOWN, f"a write may erase labels or observations: {hazards.unknown}")]
    losses = []
    if change.page != NO_PAGE:
        losses += _of_labels(hazards, change, document)
    is_spared = hazards.follows_scopes and not change.is_to_page and keeps_scopes(change, document)
    if document.id in hazards.observed and not is_spared:
        cause = "a write deletes its observations, and the bank's config lets none replace them"
        losses.append(Loss(OBSERVATIONS, cause))
    return losses


def reversible_part(change: Change, losses: list[Loss]) -> Change | None:
    """Return the change without the tags that are to blame, if some of it is left.

    A person's edit and a page are never split, since a part is not what they asked for.
    """
    if change.is_personal or change.is_to_page or not all(loss.tags for loss in losses):
        return None
    blamed = {tag for loss in losses for tag in loss.tags}
    renames = {}
    for old, new in change.renames.items():
        if old in blamed or new in blamed:
            blamed |= {old, new}
        else:
            renames[old] = new
    add = tuple(tag for tag in change.add if tag not in blamed)
    remove = tuple(tag for tag in change.remove if tag not in blamed)
    if not add and not remove:
        return None
    return replace(change, add=add, remove=remove, renames=renames)


def _of_labels(hazards: Hazards, change: Change, document: Document) -> list[Loss]:
    erased = hazards.erased | hazards.former.get(document.id, frozenset())
    losses = []
    for name in sorted(erased):
        losses.append(Loss(name, f"any write erases the {name} labels of its facts"))
    touched = set(document.tags) ^ set(change.applied_to(document.tags))
    for name in sorted(hazards.labelled - erased):
        if tags := frozenset(tag for tag in touched if is_in({name}, tag)):
            cause = (
                f"the bank's entity_labels give each fact its own {name}. A write there puts "
                "a tag on all of a document's facts, and nothing takes one off"
            )
            losses.append(Loss(name, cause, tags))
    return losses
