"""One target, opened: its store, its state, and what people have decided about it."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from shlex import quote
from typing import Any

from tagctl.deployment.deployment import Deployment
from tagctl.engine.decisions import catch_up, open_log
from tagctl.engine.privacy.documents import PrivateDocuments
from tagctl.engine.write.recovery import settle_interrupted_writes
from tagctl.errors import InputError, TagctlError, closest
from tagctl.policy.document import Document, Key
from tagctl.policy.selector import Selector
from tagctl.reconcile.decision import Decision, date_after, latest_date, new_decision
from tagctl.registry.model import Registry
from tagctl.state.decisions import DecisionLog
from tagctl.state.folder import State, StateFolder
from tagctl.state.older_decisions import log_older_decisions
from tagctl.state.skips import Skips, load_skips
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Reader
from tagctl.targets import PathTarget, Target
from tagctl.util.spool import Spool


@dataclass(frozen=True)
class Session:
    """The resources that a command needs to work on one target."""

    target: Target
    registry: Registry
    privacy: PrivateDocuments
    reader: Reader
    folder: StateFolder
    state: State
    skips: Skips
    decisions: DecisionLog
    is_locked: bool
    """Whether it holds the lock, without which the state is only for looking at."""

    @property
    def has_owner(self) -> bool:
        """Whether the store is a folder of notes, where a change of tags is the owner's own."""
        return isinstance(self.target, PathTarget) and self.target.kind == "markdown"

    def decide(self, document_id: str, by: str, **said: Any) -> Decision | None:
        """Add to the log what a person says now about a document, unless that is nothing."""
        key: Key = ("document", document_id)
        catch_up(self.decisions, self.registry)
        date = date_after(latest_date(self.decisions.of(key)))
        decision = new_decision(key, by, date, **said)
        self.decisions.append([decision] if decision else [])
        return decision

    def documents(self) -> Iterator[Document]:
        """List the store's documents, and remember which are private."""
        return self.privacy.watch(self.reader.documents())


def open_store(target: Target) -> AbstractContextManager[Reader]:
    """Open a target's store alone, for a command that needs no state."""
    return closing(open_reader(target))


@contextmanager
def open_session(deployment: Deployment, target: Target, *, lock: bool = True) -> Iterator[Session]:
    """Open a target's store and state. Without the lock, the state is only for looking at."""
    registry = deployment.registry
    folder = StateFolder(deployment.state_path(target))
    with open_store(target) as reader:
        # Before the lock, so that a misspelt target leaves no state folder behind.
        reader.confirm()
        require_one_name(deployment, target, reader)
        if deployment.config.privacy.tags:  # A label can make a document private.
            reader.read_labels()
        with folder.locked() if lock else folder.unlocked() as state:
            # Under the lock, or a run that was just ending could add a line that is never seen.
            skips = load_skips(deployment.skips_path(target))
            decisions = open_log(deployment, target)
            privacy = PrivateDocuments(deployment, target, decisions)
            if lock:
                deployment.remember(target)
                settle_interrupted_writes(reader, state.journal)
            log_older_decisions(decisions, state.journal, registry, save=lock)
            yield Session(target, registry, privacy, reader, folder, state, skips, decisions, lock)


def require_one_name(deployment: Deployment, target: Target, reader: Reader) -> None:
    """Raise if the target is a bank's alias, or if skips or decisions are kept under one."""
    for alias in reader.aliases():
        if deployment.skips_path(alias).exists() or deployment.decisions_path(alias).exists():
            raise InputError(
                f"this bank has skips or decisions under its alias, which would be ignored. "
                f"Bring them over with: tagctl move {quote(str(alias))} {quote(str(target))}"
            )


def require_known(deployment: Deployment, target: Target) -> None:
    """Raise unless the target has records or exists: otherwise its name may be misspelt."""
    has_state = StateFolder(deployment.state_path(target)).has_database()
    if not (has_state or deployment.skips_path(target).exists()):
        with open_store(target) as reader:
            reader.confirm()


def require_some(
    documents: Iterable[Document], target: Target, allow_empty: bool
) -> Iterator[Document]:
    """Pass the documents on, and raise at the end if not one could be read."""
    has_readable, unreadable = False, None
    for document in documents:
        if document.readable:
            has_readable = True
        elif unreadable is None:
            unreadable = document
        yield document
    if has_readable or allow_empty:
        return
    if unreadable:
        cause = f"{unreadable.id}: {unreadable.notices[0].message}"
        raise InputError(f"no document in {target} could be read, so nothing was checked. {cause}.")
    raise InputError(
        f"{target} holds no documents, so nothing was checked. "
        "If that is expected, pass --allow-empty."
    )


def no_such_document(reader: Reader, target: Target, document_id: str) -> InputError:
    """The error for an id that the store lacks, with the nearest one that it has."""
    ids = [document.id for document in islice(reader.documents(), 10_000)]
    # An agent's page is often asked for by its title.
    folded = {id.lower(): id for id in ids}
    nearest = closest(document_id.lower(), folded)
    hint = f' Did you mean "{folded[nearest]}"?' if nearest else ""
    return InputError(f'{target} has no document "{document_id}".{hint}')


def require_matches_in(banks: Iterable[Target], registry: Registry, selector: Selector) -> None:
    """Raise unless the selector matches in some bank, before any of them is worked on."""

    def documents() -> Iterator[Document]:
        for bank in banks:
            # A bank that fails here fails again in its turn, and is reported then.
            with suppress(TagctlError), open_store(bank) as reader:
                yield from reader.documents()

    selector.require_matches(registry, documents())


class Listing:
    """A store's documents as they were listed, kept on disk and corrected by later reads."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._listed = Spool(Document, attrgetter("id"), documents)
        self._moved: dict[str, Document | None] = {}

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[Document]:
        return filter(None, (self._moved.get(each.id, each) for each in self._listed))

    def get(self, id: str) -> Document | None:
        """The document of this id, or None if it is not listed or has gone."""
        return self._moved[id] if id in self._moved else self._listed.find(id)

    def refresh(self, fresh: Document) -> None:
        """Take a later read of a document in place of the listed one."""
        # The listed one may have its front matter read, so it stays unless it is out of date.
        if fresh != self.get(fresh.id):
            self._moved[fresh.id] = fresh

    def forget(self, id: str) -> None:
        """Drop a document that has gone from the store."""
        self._moved[id] = None
