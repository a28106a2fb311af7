"""Decisions in a run that writes: record those that it makes, and let nothing overrule any."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tagctl.engine.decisions import catch_up, choices_in, give_way_to_owner, pending
from tagctl.engine.session import Session
from tagctl.engine.write.undo import decisions_of_run, net_write_to
from tagctl.policy.change import UNSET, Change, Origin, change_type
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled
from tagctl.reconcile.decided import UNDECIDED, Decided
from tagctl.reconcile.deciding import Said, said_by, said_by_revert
from tagctl.reconcile.decision import Decision, date_after, new_decision
from tagctl.registry.tags import value_of
from tagctl.state.journal import Intent, Run, WriteState
from tagctl.util.spool import ROWS_AT_ONCE, batched


@dataclass(frozen=True)
class Source:
    """Where a run's changes come from."""

    models: Mapping[str, str]
    """The classifier behind each namespace's tags."""
    date: str | None = None
    """When their plan was made, if they come from one."""
    reverts: int | None = None
    """The run that they undo, if they do."""


class DecisionKeeper:
    """Holds one run's changes to the decisions log, and adds to it what a person says by them."""

    def __init__(self, session: Session, run: Run, source: Source) -> None:
        self._session = session
        self._run = run
        self._models = source.models
        self._date = source.date or date_after("")
        self._reverts = source.reverts
        self._by = run.command if run.plan_digest is None else "plan"
        self._unsaved: list[Decision] = []

    def with_edits_noticed(self, change: Change, live: Document) -> Change:
        """The change, with `person` for a model's tag that the model is on record as not choosing.

        A search and replace in a plan changes a tag's key under `why` along with the tag.
        """
        if self._run.plan_digest is None or change.content_hash != live.content_hash:
            return change
        session, registry, why = self._session, self._session.registry, dict(change.why)
        models, accepted = self._models, self._decided(live).accepted
        tags = set(change.only(Origin.MODEL).add) - accepted
        asked = {each: models[each.name] for each in registry.classifiable if each.name in models}
        verdicts = session.state.verdicts.lookup(live, asked) if tags else {}
        for tag in tags:
            namespace = registry.read(tag).namespace
            match namespace and verdicts.get(namespace.name):
                case Labelled(values) if value_of(tag) not in values:
                    why[tag] = Origin.PERSON
                case Abstained() if namespace and tag != namespace.unclassified_tag:
                    why[tag] = Origin.PERSON
        return change if why == change.why else replace(change, why=why)

    def objection(self, change: Change, live: Document) -> str | None:
        """Return how a change goes against a decision that was made after it, if it does."""
        session = self._session
        catch_up(session.decisions, session.registry)
        if not session.decisions.of(live.key):
            return None
        if new := self._decision_in(change, live):
            if change.after is not None:  # A copy of its plan would have a later date.
                new = new.model_copy(update={"date": date_after(change.after, "")})
            return self._decided(live, new).objection(change, self._models)
        decided = self._decided(live)
        if session.has_owner:
            waiting = pending(decided, session.state.journal.of_subject(live.key))
            give_way_to_owner(session.registry, decided, live, waiting)
        return decided.objection(change, self._models)

    def take(self, change: Change, live: Document, *, is_written: bool) -> tuple[str, ...]:
        """Note any decision that a change makes. Returns those that this run stands for."""
        before, new = self._decided(live), self._decision_in(change, live)
        identities = []
        if before and is_written:
            waiting = pending(before, self._session.state.journal.of_subject(live.key))
            identities += [each.identity for each in waiting if _carries_out(change, each)]
        if new is None:
            return tuple(identities)
        said = [before.has.get(tag) or before.lacks.get(tag) for tag in (*new.add, *new.remove)]
        repeated = next((each for each in said if each and new.reason in (None, each.reason)), None)
        if new.renames or new.ends or not self._decided(live, new).says_the_same_as(before):
            self._unsaved.append(new)
            identities.append(new.identity)
        elif repeated:
            # It is one decision under a later date, so that one revert ends it.
            if repeated.date != new.date:
                self._unsaved.append(new.model_copy(update={"uid": repeated.identity}))
            identities += [repeated.identity] if is_written else []
        elif new.reason or change.after is not None:
            self._unsaved.append(new)
            identities.append(new.identity)
        return tuple(dict.fromkeys(identities))

    def keep_unwritten(self, changes: Iterable[tuple[Change, Document]]) -> None:
        """Record the decisions in changes that need no write, or that must wait for one."""
        intents = []
        for change, live in changes:
            if self.objection(change, live):
                continue
            identities = self.take(change, live, is_written=False)
            if identities or (change.releases and not change.is_revert):
                noted = change_type(live.kind).between(
                    live.tags, live.tags, id=live.id, kind=live.kind, content_hash=live.content_hash
                )
                noted = replace(noted, releases=change.releases, reason=change.reason)
                intents.append(Intent(noted, decisions=identities))
        if intents:
            self._session.state.journal.enter(self._run.id, intents, WriteState.NOTED)
        self.save()

    def keep_needless_reverts(self) -> None:
        """Record as reverted the writes that a retain has erased, so that no plan restores them."""
        journal = self._session.state.journal
        for documents in batched(self._session.documents(), ROWS_AT_ONCE):
            undone = []
            for live in documents:
                net = net_write_to(journal, self._reverts, live.key)
                is_reached = any(e.run == self._run.id for e in journal.of_subject(live.key))
                if net and live.readable and not is_reached:
                    why = dict.fromkeys(net.added | net.removed, str(Origin.REVERT))
                    undone.append((change_type(live.kind)(live.id, why=why), live))
            self.keep_unwritten(undone)

    def save(self) -> None:
        """Add the decisions that were taken to the log."""
        self._session.decisions.append(self._unsaved)
        self._unsaved = []

    def _decided(self, live: Document, *more: Decision) -> Decided:
        session = self._session
        if not (lines := [*session.decisions.of(live.key), *more]):
            return UNDECIDED
        chosen = choices_in(session.state.journal.of_subject(live.key))
        return Decided(session.registry, lines, live.content_hash, chosen)

    def _decision_in(self, change: Change, live: Document) -> Decision | None:
        is_requested = {Origin.RENAME, Origin.REMOVE}.intersection(change.why.values())
        if not (change.is_personal or change.is_revert or change.redone or is_requested):
            return None
        chosen = choices_in(self._session.state.journal.of_subject(live.key))
        classifiers = {tag: choice.classifier for tag, choice in chosen.items()}
        change = replace(change, was=live.tags, content_hash=live.content_hash)
        if change.is_revert:
            said, by = self._said_by_revert(change, live, classifiers), "revert"
        else:
            said = said_by(self._session.registry, change, self._decided(live), classifiers)
            by = self._by
        date = date_after(change.after or "", self._date)
        return new_decision(live.key, by, date, hash=change.hash_after, **said)

    def _said_by_revert(
        self, change: Change, live: Document, classifiers: Mapping[str, str]
    ) -> Said:
        session = self._session
        own = decisions_of_run(session, self._reverts, live.key)
        net = net_write_to(session.state.journal, self._reverts, live.key)
        # Only a line of the plan ends them: a person may have deleted it, to keep them.
        is_planned = change.add or change.remove or change.releases or change.is_to_setting
        said: Said = {"ends": sorted(own) if is_planned or change.is_to_page else ()}
        if net and change.is_to_setting:
            return said | {"withheld": net.after or UNSET, "redone": net.before or UNSET}
        if net:
            lines = [each for each in session.decisions.of(live.key) if each.identity not in own]
            others = Decided(session.registry, lines, live.content_hash)
            said |= said_by_revert(net, change.applied_to(live.tags), others, classifiers)
        return said


def _carries_out(change: Change, decision: Decision) -> bool:
    given = {*decision.add, *decision.kept, *decision.renames.values()}
    taken = {*decision.remove, *decision.dropped, *decision.withheld}
    return not (given.isdisjoint(change.add) and taken.isdisjoint(change.remove))


def with_person_named(change: Change) -> Change:
    """The change, with `person` as the origin of each tag that was typed into its plan."""
    typed = [tag for tag in (*change.add, *change.remove) if change.is_by_a_person(tag)]
    if not typed:
        return change
    return replace(change, why={**change.why, **dict.fromkeys(typed, str(Origin.PERSON))})
