"""What the commands that work on a target share: its store, its state and its skips."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from tagctl.errors import InputError
from tagctl.ops.deployment import Deployment
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.plan import Known, plan_document
from tagctl.registry.model import Namespace, Registry
from tagctl.state.folder import State, StateFolder
from tagctl.state.journal import WriteState
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Reader
from tagctl.targets import Target


@dataclass
class Session:
    target: Target
    registry: Registry
    reader: Reader
    folder: StateFolder
    state: State
    skips: dict[str, Skip]
    models: dict[Namespace, str]
    """Whose verdicts count, for each namespace."""

    def documents(self, allow_empty: bool) -> Iterator[Document]:
        return require_some(self.reader.documents(), self.target, allow_empty)

    def known(self, document: Document) -> Known:
        verdicts = self.state.verdicts.lookup(document.content_hash, self.models)
        written = self.state.journal.classifier_tags(document.id)
        return Known(verdicts if document.has_text else {}, written)

    def change_for(self, document: Document) -> Change | None:
        if document.id in self.skips or not document.reachable:
            return None
        return plan_document(self.registry, document, self.known(document))

    def model_names(self) -> dict[str, str]:
        return {namespace.name: model for namespace, model in self.models.items()}


@contextmanager
def open_session(deployment: Deployment, target: Target, *, lock: bool = True) -> Iterator[Session]:
    """Without the lock, the state is only for looking at."""
    registry = deployment.registry
    skips = load_skips(deployment.skips_path(target))
    folder = StateFolder(deployment.state_path(target))
    with closing(open_reader(target)) as reader:
        # Before the lock, so that a misspelt target leaves no state folder behind.
        reader.confirm()
        with folder.locked() if lock else folder.unlocked() as state:
            if lock:
                _settle_interrupted_writes(reader, state)
            names = state.verdicts.models()
            models = {ns: names[ns.name] for ns in registry.classifiable if ns.name in names}
            yield Session(target, registry, reader, folder, state, skips, models)


def require_some(
    documents: Iterable[Document], target: Target, allow_empty: bool
) -> Iterator[Document]:
    empty = True
    for document in documents:
        empty = False
        yield document
    if empty and not allow_empty:
        raise InputError(
            f"{target} holds no documents, so nothing was checked. "
            "If that is expected, pass --allow-empty."
        )


def _settle_interrupted_writes(reader: Reader, state: State) -> None:
    """A run that died between a write and its read-back left the question to this one."""
    entries = state.journal.unsettled()
    if not entries:
        return
    ids = {entry.change.id for entry in entries}
    live = {document.id: document.tags for document in reader.documents() if document.id in ids}
    states = {}
    for entry in entries:
        arrived = entry.change.id in live and entry.change.holds_in(live[entry.change.id])
        states[entry.id] = WriteState.VERIFIED if arrived else WriteState.UNWRITTEN
    state.journal.settle(states)
