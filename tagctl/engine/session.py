"""What the commands that work on a target share: its store, its state and its skips."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter

from tagctl.classify.excerpt import excerpt
from tagctl.engine.commons import Commons
from tagctl.engine.deployment import Deployment
from tagctl.engine.privacy import Glob, PrivacyFilter
from tagctl.errors import DocumentError, InputError
from tagctl.findings import Finding
from tagctl.policy.change import Change
from tagctl.policy.document import Document, Key
from tagctl.policy.editor import NO_REQUESTS
from tagctl.policy.explain import obstacles
from tagctl.policy.front_matter import Unreadable, read_front_matter
from tagctl.policy.inline_tags import inline_tags
from tagctl.policy.plan import plan_document
from tagctl.policy.prior import Prior, replay
from tagctl.policy.requests import Requests
from tagctl.policy.rules import reads_front_matter, uncopied
from tagctl.registry.model import Namespace, Registry
from tagctl.state.decisions import Decision, load_decisions
from tagctl.state.folder import State, StateFolder
from tagctl.state.journal import WROTE, Run, WriteState
from tagctl.state.skips import Skip, load_skips
from tagctl.stores.connect import open_reader
from tagctl.stores.interface import Reader
from tagctl.targets import Target
from tagctl.util.spool import ROWS_AT_ONCE, Spool, batched

WITHHELD = "a change that was reverted or removed is left out; --redo proposes it again"
UNREAD = "unread-text"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A document as it is now, and all that a classifier may read of it."""

    document: Document
    text: str
    """Empty if it is private, or has nothing to read."""
    is_private: bool


@dataclass
class Session:
    target: Target
    registry: Registry
    reader: Reader
    folder: StateFolder
    state: State
    skips: dict[str, Skip]
    decisions: dict[str, Decision]
    privacy: PrivacyFilter
    models: dict[Namespace, str]
    """Whose verdicts count, for each namespace."""
    commons: Commons
    redo: bool = False
    """Propose again what a person reverted or removed."""
    warnings: dict[Finding, None] = field(default_factory=dict)
    """What planning left out, each once and in order."""
    unread: dict[str, str] = field(default_factory=dict)
    """The listed documents whose text the store would not give, each with the cause."""

    def run(self, command: str, plan_digest: str | None = None) -> AbstractContextManager[Run]:
        return self.state.journal.run(command, plan_digest, self.commons.set_id)

    def documents(self, allow_empty: bool) -> Iterator[Document]:
        documents = require_some(self.reader.documents(), self.target, allow_empty)
        return (
            map(self._with_front_matter, documents)
            if reads_front_matter(self.registry)
            else documents
        )

    def prior(self, document: Document) -> Prior:
        verdicts = self.state.verdicts.lookup(document, self.models)
        entries = self.state.journal.of_subject(document.key)
        # Even an intent that seemed to fail may have landed, so every one marks its tags as ours.
        written = {tag: model for entry in entries for tag, model in entry.intent.models.items()}
        history = replay(e.change for e in entries if e.state in (*WROTE, WriteState.NOTED))
        prior = Prior(verdicts if document.has_text else {}, written, history, self.models)
        if decision := self.decisions.get(document.id):
            accepted = decision.accepted if decision.hash == document.content_hash else ()
            prior = prior.reviewed(self.registry, accepted, decision.rejected)
        return prior.without_objections() if self.redo else prior

    def is_private(self, document: Document) -> bool:
        return bool(self.privacy and self.privacy.covering(document, self.prior(document)))

    def may_classify(self, document: Document) -> bool:
        return document.id not in self.skips and not self.is_private(document)

    def excerpt(self, document_id: str, limit: int) -> Excerpt | None:
        """The only way from a store's text to a classifier. None if the document has gone."""
        content = self.reader.content(document_id)
        if content is None:
            return None
        document, text = content.document, content.text or ""
        # It may have been made private since the listing, or be so by a tag in its text.
        if self.privacy:
            read = replace(document, other_tags=(*document.other_tags, *inline_tags(text)))
            with suppress(Unreadable):  # Its tags are among the inline ones all the same.
                read = _parsed(read, text)
            if self.is_private(read):
                return Excerpt(document, "", is_private=True)
        return Excerpt(document, excerpt(text, limit, document.heading), is_private=False)

    def text_of(self, document_id: str, limit: int) -> str:
        """The excerpt's text, if any. A document that the store will not give joins `unread`."""
        try:
            found = self.excerpt(document_id, limit)
        except DocumentError as error:
            self.unread[document_id] = f"its text could not be read: {error}"
            return ""
        return found.text if found else ""

    def unmatched_globs(self, globs: set[Glob], documents: Iterable[Document]) -> set[Glob]:
        """Those of these privacy globs that cover none of the documents."""
        remaining = iter(documents)
        while globs and (document := next(remaining, None)):
            globs = globs - self.privacy.covering(document, self.prior(document))
        return globs

    def change_for(
        self, document: Document, requests: Requests = NO_REQUESTS, prior: Prior | None = None
    ) -> Change | None:
        """What should change on a document. What has to be left out joins `warnings`."""
        if document.id in self.skips:
            return None
        registry, prior = self.registry, prior or self.prior(document)
        change = plan_document(registry, document, prior, requests)
        if not document.reachable:
            if change or not document.readable:
                self.warnings |= dict.fromkeys(obstacles(document))
            return None
        if prior.history.taken_off or prior.history.put_back:
            unopposed = plan_document(registry, document, prior.without_objections(), requests)
            if unopposed != change:
                self.warnings[Finding("withheld", "warning", WITHHELD, document.id)] = None
        if document.front_matter:
            after = change.applied_to(document.tags) if change else document.tags
            # A tag that a person had taken off has its own warning.
            accounted = {*document.tags, *after, *prior.history.taken_off}
            self.warnings |= dict.fromkeys(uncopied(registry, document, after, accounted))
        return change

    def _with_front_matter(self, document: Document) -> Document:
        """Costs a read of each text, unless the store has parsed it already."""
        if document.front_matter is not None or not document.has_text or document.id in self.skips:
            return document
        try:
            content = self.reader.content(document.id)
        except DocumentError as error:
            self.unread[document.id] = f"its text could not be read: {error}"
            return document
        if content is None or content.text is None:
            return document
        try:
            return _parsed(content.document, content.text)
        except Unreadable as error:
            if not content.text.lstrip().startswith("{"):  # A transcript, or other JSON.
                message = f"no rule can read its front matter: {error}"
                self.warnings[
                    Finding("unreadable-front-matter", "warning", message, document.id)
                ] = None
            return document

    def model_names(self) -> dict[str, str]:
        return {namespace.name: model for namespace, model in self.models.items()}


def _parsed(document: Document, text: str) -> Document:
    """The document with its text's front matter. Raises Unreadable."""
    if document.front_matter is not None:
        return document
    front = read_front_matter(text.removeprefix("\ufeff"))
    return replace(document, front_matter={**front.fields, "tags": list(front.tags)})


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
                PrivacyFilter(deployment.config.privacy, registry, target),
                models,
                commons or Commons(),
                redo,
            )


def require_known(deployment: Deployment, target: Target) -> None:
    """For commands that read only what is recorded: with no record, the name may be misspelt."""
    has_state = StateFolder(deployment.state_path(target)).has_database()
    if not (has_state or deployment.skips_path(target).exists()):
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
        live = _subjects(reader, {entry.change.key for entry in entries})
        state.journal.settle({e.id: _fate(e.change, live.get(e.change.key)) for e in entries})


def _subjects(reader: Reader, keys: set[Key]) -> dict[Key, Document]:
    try:
        return reader.subjects(keys)
    except DocumentError:  # It would stop every later run, and the listing has its tags too.
        listed = {each.key: each for each in reader.documents() if each.key in keys}
        return listed | reader.subjects({key for key in keys if key[0] != "document"})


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


def unread_warnings(session: Session) -> list[Finding]:
    return [Finding(UNREAD, "warning", why, id) for id, why in session.unread.items()]


class Listing:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._listed = Spool(Document, attrgetter("id"), documents)
        self._moved: dict[str, Document | None] = {}

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[Document]:
        return filter(None, (self._moved.get(each.id, each) for each in self._listed))

    def get(self, id: str) -> Document | None:
        return self._moved[id] if id in self._moved else self._listed.find(id)

    def refresh(self, fresh: Document) -> None:
        # The listed one may have its front matter read, so it stays unless it is out of date.
        if fresh != self.get(fresh.id):
            self._moved[fresh.id] = fresh

    def forget(self, id: str) -> None:
        self._moved[id] = None
