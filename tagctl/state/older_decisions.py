"""Move to the decisions log what only an older state.db has: reverts, removals, typed lines."""

from contextlib import suppress

from tagctl.policy.change import UNSET, Change, Origin
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.decision import Decision, new_decision
from tagctl.registry.model import Registry
from tagctl.registry.tags import name_of
from tagctl.state.decisions import DecisionLog
from tagctl.state.journal import WROTE, Entry, Journal, WriteState


def log_older_decisions(log: DecisionLog, journal: Journal, registry: Registry, save: bool) -> None:
    """Add them to the log. If they cannot be saved now, they count all the same."""
    unlogged = journal.unlogged()
    found = {}
    for entry in unlogged:
        key = entry.change.key
        counted = (*WROTE, WriteState.NOTED)
        later = [
            e.change for e in journal.of_subject(key) if e.id > entry.id and e.state in counted
        ]
        if decision := _decision_in(entry, later, Decided(registry, log.of(key))):
            found[entry.id] = decision
    new = [each for each in found.values() if each.uid not in {old.uid for old in log.of(each.key)}]
    if save and unlogged:
        with suppress(OSError):  # As in a checkout that cron may only read.
            log.append(new)
            journal.mark_logged({id: decision.uid for id, decision in found.items()})
            return
    log.assume(new)


def _decision_in(entry: Entry, later: list[Change], logged: Decided) -> Decision | None:
    """Return what still holds of a person's part in an entry."""
    change = entry.change
    if change.is_to_page or entry.state not in (*WROTE, WriteState.NOTED):
        return None
    if change.is_to_setting:
        undone = () if later or not change.is_revert else change.was or UNSET
        return new_decision(change.key, "revert", entry.at, withheld=undone)
    added = {tag for tag in change.add if not logged.forbids(tag)}
    removed = set(change.remove).difference(logged.has)
    for each in later:
        added.difference_update(each.remove)
        removed = {tag for tag in removed if name_of(tag) not in each.releases}
        removed.difference_update(each.add)

    def with_origin(tags: set[str], *origins: str | None) -> list[str]:
        return [tag for tag in sorted(tags) if change.why.get(tag) in origins]

    return new_decision(
        change.key,
        "revert" if change.is_revert else "plan",
        entry.at,
        add=with_origin(added, None) if change.is_to_document else (),
        kept=with_origin(added, Origin.REVERT),
        withheld=with_origin(removed, Origin.REVERT),
        dropped=with_origin(removed, Origin.REMOVE, None) if change.is_to_document else (),
        hash=change.content_hash,
    )
