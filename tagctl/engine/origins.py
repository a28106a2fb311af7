"""Who set each of a document's tags, when and why."""

from dataclasses import dataclass

from tagctl.engine.planning.planner import Planner
from tagctl.policy.author import AGENT_RUN
from tagctl.policy.change import Origin
from tagctl.policy.document import Document
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry
from tagctl.state.journal import WROTE, Entry

STORE = "store"
"""The origin of a tag that tagctl did not write."""
LABEL = "label"
"""The origin of a tag that the server's model gave to a fact."""


@dataclass(frozen=True)
class TagOrigin:
    """One of a document's tags, and where it came from."""

    tag: str
    origin: str
    """One of a plan's origins, `person`, `label` or `store`."""
    by: str | None = None
    """The classifier, `front matter`, `agent`, or where a person said it."""
    date: str | None = None
    run: int | None = None
    reason: str | None = None


def origins_of(planner: Planner, document: Document) -> list[TagOrigin]:
    """Return where each of a document's tags and labels came from."""
    journal, prior = planner.session.state.journal, planner.prior(document)
    entries = journal.of_subject(document.key)
    commands = {run.id: run.command for run in journal.runs()} if entries else {}
    registry, own = planner.session.registry, dict.fromkeys(document.all_tags)
    labels = [TagOrigin(tag, LABEL, "its facts") for tag in document.labels if tag not in own]
    return [*(_origin(registry, tag, prior, entries, commands) for tag in own), *labels]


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
