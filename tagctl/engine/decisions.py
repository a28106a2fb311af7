"""Join a target's decisions log to its journal, which knows what has been carried out."""

from collections.abc import Iterable, Sequence

from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError, did_you_mean
from tagctl.policy.change import namespace_name
from tagctl.policy.document import Document
from tagctl.policy.typed_tags import current_tag
from tagctl.reconcile.decided import Choice, Decided
from tagctl.reconcile.decision import Decision
from tagctl.registry.model import Defect, Registry
from tagctl.state.decisions import DecisionLog
from tagctl.state.journal import WROTE, Entry, WriteState
from tagctl.targets import BankTarget, Target
from tagctl.util.files import display_path


def open_log(deployment: Deployment, target: Target) -> DecisionLog:
    """Read a target's decisions log. Raises InputError for a bad line."""
    bank = target.bank if isinstance(target, BankTarget) else None
    log = DecisionLog(deployment.decisions_path(target), bank)
    catch_up(log, deployment.registry)
    return log


def catch_up(log: DecisionLog, registry: Registry) -> None:
    """Take in any lines that were typed or pulled since. Raises InputError for a bad one."""
    if not log.refresh():
        return
    if log.problems:
        raise log.problems[0]
    # A misspelt tag would otherwise pass for a retired one, and end the decision in silence.
    for number, decision in log.typed:
        place = f"{display_path(log.path)}:{number}"
        for tag in decision.add:
            if registry.read(tag).defect is not Defect.DEPRECATED:
                current_tag(registry, tag, place)
        for name in (*decision.sets, *(each for each in decision.releases if ":" not in each)):
            if registry.find_namespace(name) is None:
                hint = did_you_mean(name, registry.namespaces)
                raise InputError(f'{place}: the registry has no namespace "{name}".{hint}')


def choices_in(entries: Iterable[Entry]) -> dict[str, Choice]:
    """Return the tags that were written on a subject for a classifier."""
    return {
        tag: Choice(classifier, entry.at)
        for entry in entries
        if entry.state in WROTE
        for tag, classifier in entry.intent.models.items()
    }


def pending(decided: Decided, entries: Sequence[Entry]) -> list[Decision]:
    """Return the decisions that no run in this journal has carried out yet."""
    found = []
    for decision in decided.decisions:
        own = [each for each in entries if decision.identity in each.intent.decisions]
        if not any(_carried_out(decision, each) for each in own) and (own or decision.awaits_a_run):
            found.append(decision)
    return found


def give_way_to_owner(
    registry: Registry, decided: Decided, note: Document, waiting: Sequence[Decision]
) -> None:
    """Let what a note's owner has changed in it stand, even over a decision."""
    missing = decided.missing_from(note.all_tags)
    unwanted = decided.unwanted_in(note.tags)
    for name in {namespace_name(registry, tag) for tag in (*missing, *unwanted)}:
        values = {
            registry.read(t).canonical for t in note.tags if namespace_name(registry, t) == name
        }
        others = values.difference(decided.has)
        due = [each for each in waiting if name in _namespaces_in(registry, each)]
        if due:
            # What was there at the time is no edit of the owner's. A typed line cannot say.
            is_edited = not due[-1].is_typed and bool(others.difference(decided.lacks))
        else:
            texts = {decided.has[t].hash for t in missing if namespace_name(registry, t) == name}
            is_edited = bool(others) or note.content_hash in texts
        if is_edited:
            decided.give_way(name)


def _carried_out(decision: Decision, entry: Entry) -> bool:
    if entry.state is not WriteState.NOTED:
        return entry.state in WROTE
    was = set(entry.change.was or ())
    return was.issuperset(decision.add) and was.isdisjoint(decision.remove)


def _namespaces_in(registry: Registry, decision: Decision) -> set[str]:
    tags = (*decision.add, *decision.remove, *decision.dropped)
    return {*decision.sets, *(namespace_name(registry, tag) for tag in tags)}
