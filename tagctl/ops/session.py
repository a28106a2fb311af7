"""What the commands that work on a target share: its store, its state and its skips."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

from tagctl.config import Privacy
from tagctl.errors import InputError
from tagctl.findings import Finding
from tagctl.ops.commons import Commons
from tagctl.ops.deployment import Deployment
from tagctl.patterns import fold, glob_matches
from tagctl.policy.change import Change
from tagctl.policy.document import Document
from tagctl.policy.draft import NO_REQUESTS, Draft
from tagctl.policy.front_matter import Unreadable, read_front_matter
from tagctl.policy.history import replay
from tagctl.policy.known import Known
from tagctl.policy.plan import plan_document
from tagctl.policy.requests import Requests
from tagctl.policy.rules import reads_front_matter
from tagctl.registry.model import Namespace, Registry
from tagctl.spool import ROWS_AT_ONCE, batched
from tagctl.state.decisions import Decision, load_decisions
from tagctl.state.folder import State, StateFolder
from tagctl.state.journal import WROTE, Run, WriteState
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Reader
from tagctl.targets import Target

WITHHELD = "a change that was reverted or removed is left out; --redo proposes it again"


@dataclass
class Session:
    target: Target
    registry: Registry
    reader: Reader
    folder: StateFolder
    state: State
    skips: dict[str, Skip]
    decisions: dict[str, Decision]
    privacy: Privacy
    models: dict[Namespace, str]
    """Whose verdicts count, for each namespace."""
    commons: Commons
    redo: bool = False
    """Propose again what a person reverted or removed."""
    withheld: dict[str, Finding] = field(default_factory=dict)

    def run(self, command: str, plan_digest: str | None = None) -> AbstractContextManager[Run]:
        return self.state.journal.run(command, plan_digest, self.commons.set_id)

    def documents(self, allow_empty: bool) -> Iterator[Document]:
        documents = require_some(self.reader.documents(), self.target, allow_empty)
        return (
            map(self._with_front_matter, documents)
            if reads_front_matter(self.registry)
            else documents
        )

    def known(self, document: Document) -> Known:
        verdicts = self.state.verdicts.lookup(document.content_hash, self.models)
        entries = self.state.journal.of_subject(document.key)
        # Even an intent that seemed to fail may have landed, so every one marks its tags as ours.
        written = {tag: model for entry in entries for tag, model in entry.intent.models.items()}
        history = replay(e.change for e in entries if e.state in (*WROTE, WriteState.NOTED))
        known = Known(verdicts if document.has_text else {}, written, history, self.models)
        if decision := self.decisions.get(document.id):
            accepted = decision.accepted if decision.hash == document.content_hash else ()
            known = known.reviewed(self.registry, accepted, decision.rejected)
        return known.without_objections() if self.redo else known

    def is_private(self, document: Document) -> bool:
        """By its id, or by a tag that it has or that a repair or a rule would give it."""
        if any(glob_matches(glob, document.id) for glob in self.privacy.ids):
            return True
        if not self.privacy.tags:
            return False
        tags = {*document.tags, *Draft(self.registry, document, self.known(document)).tags}
        return any(
            glob_matches(fold(glob), fold(tag)) for glob in self.privacy.tags for tag in tags
        )

    def may_classify(self, document: Document) -> bool:
        return document.id not in self.skips and not self.is_private(document)

    def change_for(
        self, document: Document, requests: Requests = NO_REQUESTS, known: Known | None = None
    ) -> Change | None:
        if document.id in self.skips or not document.reachable:
            return None
        known = known or self.known(document)
        change = plan_document(self.registry, document, known, requests)
        has_objections = known.history.taken_off or known.history.put_back
        if has_objections and change != plan_document(
            self.registry, document, known.without_objections(), requests
        ):
            self.withheld[document.id] = Finding("withheld", "warning", WITHHELD, document.id)
        return change

    def _with_front_matter(self, document: Document) -> Document:
        """Costs a read of each text, unless the store has parsed it already."""
        wanted = (
            document.front_matter is None and document.has_text and document.id not in self.skips
        )
        content = self.reader.content(document.id) if wanted else None
        if content is None or content.text is None:
            return document
        try:
            front = read_front_matter(content.text.removeprefix("\ufeff"))
        except Unreadable:
            return document
        return replace(content.document, front_matter={**front.fields, "tags": list(front.tags)})

    def model_names(self) -> dict[str, str]:
        return {namespace.name: model for namespace, model in self.models.items()}


@contextmanager
def open_session(
    deployment: Deployment,
    target: Target,
    *,
    lock: bool = True,
    redo: bool = False,
    commons: Commons | None = None,
) -> Iterator[Session]:
    """Without the lock, the state is only for looking at."""
    registry = deployment.registry
    skips = load_skips(deployment.skips_path(target))
    decisions = load_decisions(deployment.decisions_path(target))
    folder = StateFolder(deployment.state_path(target))
    with closing(open_reader(target)) as reader:
        # Before the lock, so that a misspelt target leaves no state folder behind.
        reader.confirm()
        with folder.locked() if lock else folder.unlocked() as state:
            if lock:
                _settle_interrupted_writes(reader, state)
            names = state.verdicts.models()
            models = {ns: names[ns.name] for ns in registry.classifiable if ns.name in names}
            yield Session(
                target,
                registry,
                reader,
                folder,
                state,
                skips,
                decisions,
                deployment.config.privacy,
                models,
                commons or Commons(),
                redo,
            )


def require_known(deployment: Deployment, target: Target) -> None:
    """For commands that read only what is recorded: with no record, the name may be misspelt."""
    if not (deployment.state_path(target).exists() or deployment.skips_path(target).exists()):
        with closing(open_reader(target)) as reader:
            reader.confirm()


def require_some(
    documents: Iterable[Document], target: Target, allow_empty: bool
) -> Iterator[Document]:
    empty, unreadable = True, None
    for document in documents:
        empty = empty and not document.readable
        unreadable = unreadable or (None if document.readable else document)
        yield document
    if empty and unreadable and not allow_empty:
        cause = f"{unreadable.id}: {unreadable.notices[0].message}"
        raise InputError(f"no document in {target} could be read, so nothing was checked. {cause}.")
    if empty and not allow_empty:
        raise InputError(
            f"{target} holds no documents, so nothing was checked. "
            "If that is expected, pass --allow-empty."
        )


def _settle_interrupted_writes(reader: Reader, state: State) -> None:
    """A run that died between a write and its read-back left the question to this one."""
    for entries in batched(state.journal.unsettled(), ROWS_AT_ONCE):
        live = reader.subjects({entry.change.key for entry in entries})
        state.journal.settle({e.id: _fate(e.change, live.get(e.change.key)) for e in entries})


def _fate(change: Change, live: Document | None) -> tuple[WriteState, datetime | None]:
    if live is None:
        return WriteState.UNWRITTEN, None
    if not live.readable:
        return WriteState.INTENDED, None
    if change.holds_in(live.tags):
        return (
            WriteState.VERIFIED,
            live.updated if live.content_hash == change.content_hash else None,
        )
    # Only we could have added these, so the write landed and someone has changed it since.
    landed = any(tag in live.tags for tag in change.add)
    return WriteState.MISMATCH if landed else WriteState.UNWRITTEN, None
