"""`tagctl inspect`: one document, with who set each of its tags, when and why."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tagctl.bank.labels import is_in
from tagctl.deployment.deployment import Deployment
from tagctl.engine.origins import TagOrigin, origins_of
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import no_such_document, open_session
from tagctl.errors import Forbidden
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import findings_for
from tagctl.reconcile.decision import Decision
from tagctl.reconcile.prior import Prior
from tagctl.state.journal import Entry, WriteState
from tagctl.state.skips import Skip
from tagctl.stores.interface import HasFacts, Reader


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
class FactView:
    """One of a document's facts, with the tags that it has in the bank's labelled namespaces."""

    text: str
    type: str
    labels: list[str]


@dataclass(frozen=True)
class InspectResult:
    """All that is known of one document."""

    target: str
    id: str
    text: str | None
    tags: list[TagOrigin]
    facts: list[FactView]
    """What a bank has extracted from it."""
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
        facts = _facts(session.reader, document_id)
        labels = sorted({tag for fact in facts for tag in fact.labels})
        document = replace(content.document, labels=tuple(labels))
        content = replace(content, document=document)
        tags = origins_of(planner, document)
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
        tags=tags,
        facts=facts,
        findings=findings,
        history=sorted(_events(entries, commands, lines), key=lambda event: event.date),
        decided=sorted(prior.decided.namespaces),
        private=is_private,
        private_tags=sorted(private_tags),
        skip=skip,
    )


def _facts(reader: Reader, document_id: str) -> list[FactView]:
    if not isinstance(reader, HasFacts):
        return []
    try:
        labelled = reader.labelled()
    except Forbidden:
        labelled = frozenset()
    return [
        FactView(each.text, each.type, sorted(tag for tag in each.tags if is_in(labelled, tag)))
        for each in reader.facts_of(document_id)
    ]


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
