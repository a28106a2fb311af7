"""A person's word in a run that writes: keep what they say, and let nothing overrule it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tagctl.engine.session import Session
from tagctl.policy.change import Change, DocumentChange, Origin
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled
from tagctl.policy.word import NO_WORD, Statement, Word, statement_in
from tagctl.state.decisions import statement_date
from tagctl.state.journal import Intent, Run, WriteState


class WordKeeper:
    """Takes a person's statements from a run's changes."""

    def __init__(self, session: Session, run: Run) -> None:
        self._session = session
        self._run = run
        self._by = run.command if run.plan_digest is None else "plan"
        self._is_unsaved = False

    def with_edits_noticed(
        self, change: Change, live: Document, models: Mapping[str, str]
    ) -> Change:
        """The change, with `person` for a model's tag that the model is on record as not choosing.

        A search and replace in a plan changes a tag's key under `why` along with the tag.
        """
        if self._run.plan_digest is None or change.content_hash != live.content_hash:
            return change
        session, registry, why = self._session, self._session.registry, dict(change.why)
        reviewed = session.decisions.reviews.get(change.id)
        tags = set(change.only(Origin.MODEL).add) - set(reviewed.accepted if reviewed else ())
        asked = {each: models[each.name] for each in registry.classifiable if each.name in models}
        verdicts = session.state.verdicts.lookup(live, asked) if tags else {}
        for tag in tags:
            namespace = registry.read(tag).namespace
            match namespace and verdicts.get(namespace.name):
                case Labelled(values) if tag.partition(":")[2] not in values:
                    why[tag] = Origin.PERSON
                case Abstained() if namespace and tag != namespace.unclassified_tag:
                    why[tag] = Origin.PERSON
        return change if why == change.why else replace(change, why=why)

    def objection(self, change: Change, live: Document) -> str | None:
        """How a change would overrule a person who has spoken since it was planned."""
        earlier = self._session.decisions.of(change.id) if change.is_to_document else []
        if not earlier:
            return None
        new = self._statement_in(change, live)
        word = Word(self._session.registry, [*earlier, new] if new else earlier)
        return word.objection_to(change)

    def take(self, change: Change, live: Document, *, is_written: bool) -> tuple[str, ...]:
        """Note what a person says by a change. Returns the dates of its statements."""
        new = self._statement_in(change, live)
        if new is None:
            return ()
        decisions, before = self._session.decisions, self._word(change.id)
        after = Word(self._session.registry, [*decisions.of(new.id), new])
        said = [before.has.get(tag) for tag in new.add] + [before.lacks.get(t) for t in new.remove]
        repeated = {each.date: each for each in said if each}
        is_new_reason = new.reason and all(new.reason != s.reason for s in repeated.values())
        # A private tag that has come back since needs a later removal.
        is_private_again = self._session.privacy.remembered(new.id) & set(new.remove)
        if is_new_reason or is_private_again or not after.says_the_same_as(before):
            decisions.add(new)
            self._is_unsaved = True
            return (new.date,)
        # After a kill or a review it has been said already, and this is the run that does it.
        return tuple(date for date, each in repeated.items() if is_written or each.awaits_a_run)

    def keep_unwritten(self, changes: Iterable[tuple[Change, Document]]) -> None:
        """Keep what a person says by changes that need no write, or that must wait for one."""
        intents = []
        for change, live in changes:
            dates = self.take(change, live, is_written=False)
            if dates or (change.releases and not change.is_revert):
                noted = DocumentChange(change.id, was=live.tags, content_hash=live.content_hash)
                noted = replace(noted, releases=change.releases, reason=change.reason)
                intents.append(Intent(noted, statements=dates))
        if intents:
            self._session.state.journal.enter(self._run.id, intents, WriteState.NOTED)
            self.save()

    def save(self) -> None:
        """Save the statements that were taken."""
        if self._is_unsaved:
            self._session.decisions.save()
            self._is_unsaved = False

    def _word(self, document_id: str) -> Word:
        statements = self._session.decisions.of(document_id)
        return Word(self._session.registry, statements) if statements else NO_WORD

    def _statement_in(self, change: Change, live: Document) -> Statement | None:
        word = self._word(change.id)
        if not (word or change.is_personal):
            return None
        hashed = replace(change, was=live.tags, content_hash=live.content_hash)
        return statement_in(self._session.registry, hashed, word, self._by, statement_date())


def with_person_named(change: Change) -> Change:
    """The change, with `person` as the origin of each tag that was typed into its plan."""
    typed = [tag for tag in (*change.add, *change.remove) if change.is_by_a_person(tag)]
    if not typed:
        return change
    return replace(change, why={**change.why, **dict.fromkeys(typed, str(Origin.PERSON))})
