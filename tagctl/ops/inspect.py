"""`tagctl inspect`: one document, with who set each of its tags, when and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import no_such_document, open_session
from tagctl.findings import Finding
from tagctl.policy.author import AGENT_RUN
from tagctl.policy.change import Origin
from tagctl.policy.document import Document
from tagctl.policy.explain import findings_for
from tagctl.reconcile.decision import Decision
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry
from tagctl.state.journal import WROTE, Entry, WriteState
from tagctl.state.skips import Skip

STORE = "store"
"""The origin of a tag that tagctl did not write."""


@dataclass(frozen=True)
class TagOrigin:
    """One of a document's tags, and where it came from."""

    tag: str
    origin: str
    """One of a plan's origins, `person`, or `store`."""
    by: str | None = None
    """The classifier, `front matter`, `agent`, or where a person said it."""
    date: str | None = None
    run: int | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Event:
    """A write in the journal, or a decision that the journal does not have."""

    date: str
    command: str
    add: tuple[str, ...]
    remove: tuple[str, ...]
    releases: tuple[str, ...]
    run: int | None = None
    state: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class InspectResult:
    """All that is known of one document."""

    target: str
    id: str
    text: str | None
    tags: list[TagOrigin]
    findings: list[Finding]
    history: list[Event]
    """Oldest first."""
    decided: list[str]
    """The namespaces on which a person has spoken."""
    private: bool
    private_tags: list[str]
    """The tags that make it private, whether or not it still has them."""
    skip: Skip | None


def inspect(deployment: Deployment, target: str | None, document_id: str) -> InspectResult:
    """Read one document and its records. The store is not written, and no lock is taken.

    Args:
        deployment: The folder with the registry, the decisions and the state.
        target: A store, or a name in tagctl.toml. With None, `default_target`.
        document_id: A document that the store has.
    """
    with open_session(deployment, deployment.target(target), lock=False) as session:
        content = session.reader.content(document_id)
        if content is None:
            raise no_such_document(session.reader, session.target, document_id)
        planner, journal = Planner(session), session.state.journal
        document = content.document
        prior, entries = planner.prior(document), journal.of_subject(document.key)
        commands = {run.id: run.command for run in journal.runs()}
        lines = session.decisions.of(document.key)
        is_private = TextSource(planner).judge(content).is_private
        private_tags = session.privacy.remembered(document.id)
    registry, skip = session.registry, session.skips.get(document.id)
    findings = [*findings_for(registry, document), *_unheeded(document, prior)]
    return InspectResult(
        target=str(session.target),
        id=document.id,
        text=content.text,
        tags=[
            _origin(registry, tag, prior, entries, commands)
            for tag in dict.fromkeys(document.all_tags)
        ],
        findings=findings,
        history=sorted(_events(entries, commands, lines), key=lambda event: event.date),
        decided=sorted(prior.decided.namespaces),
        private=is_private,
        private_tags=sorted(private_tags),
        skip=skip,
    )


def _origin(
    registry: Registry, tag: str, prior: Prior, entries: list[Entry], commands: dict[int, str]
) -> TagOrigin:
    if said := prior.decided.has.get(registry.read(tag).canonical):
        run = next((e.run for e in reversed(entries) if said.identity in e.intent.decisions), None)
        return TagOrigin(tag, Origin.PERSON.value, said.by, said.date or None, run, said.reason)
    wrote = [e for e in entries if e.state in WROTE and tag in (*e.change.add, *e.change.remove)]
    if not wrote or tag not in wrote[-1].change.add:
        return TagOrigin(tag, STORE)
    last = wrote[-1]
    origin = str(last.change.why.get(tag, Origin.PERSON))
    by = "front matter" if prior.history.is_copied(tag) else prior.written.get(tag)
    if origin == Origin.INGEST and commands[last.run] == AGENT_RUN:
        by = "agent"
    return TagOrigin(tag, origin, by or None, last.at, last.run, last.change.reason)


def _unheeded(document: Document, prior: Prior) -> Iterator[Finding]:
    for tag in prior.decided.missing_from(document.tags):
        message = f"a person gave it {tag}, which the next plan adds"
        yield Finding("erased-tag", "error", message, document.id, tag)
    for tag in filter(prior.decided.forbids, document.tags):
        message = f'a person ruled out "{tag}", which the next plan removes'
        yield Finding("returned-tag", "error", message, document.id, tag)


def _events(
    entries: list[Entry], commands: dict[int, str], lines: list[Decision]
) -> Iterator[Event]:
    by_identity = {each.identity: each for each in lines}
    for entry in entries:
        change = entry.change
        said = next(filter(None, map(by_identity.get, entry.intent.decisions)), None)
        add, remove = change.add, change.remove
        if said and entry.state is WriteState.NOTED:  # It needed no write.
            add, remove = _given(said), _taken(said)
        reason = change.reason or (said.reason if said else None)
        command, state = commands[entry.run], entry.state.value
        yield Event(entry.at, command, add, remove, change.releases, entry.run, state, reason)
    journalled = {uid for entry in entries for uid in entry.intent.decisions}
    for each in lines:
        if each.identity not in journalled:
            command = "undo" if each.ends and each.by != "revert" else each.by
            yield Event(
                each.date, command, _given(each), _taken(each), each.releases, reason=each.reason
            )


def _given(decision: Decision) -> tuple[str, ...]:
    return (*decision.add, *decision.accepted, *decision.kept)


def _taken(decision: Decision) -> tuple[str, ...]:
    return (*decision.remove, *decision.rejected, *decision.dropped, *decision.withheld)
