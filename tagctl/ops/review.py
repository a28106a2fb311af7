"""`tagctl review`: a person's answers to a classifier's proposals, each saved as it is given."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.classify.excerpt import excerpt
from tagctl.classify.scores import Rate, rate
from tagctl.classify.spot_check import fit_shift, shifted
from tagctl.classify.threshold import lowest_to_keep
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.trust import open_plan
from tagctl.engine.session import Session, open_session
from tagctl.errors import InputError, did_you_mean
from tagctl.policy.change import Change, Origin, namespace_name, objection
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.deciding import needed_by
from tagctl.state.plans import Changes, Plan, save_plan
from tagctl.state.skips import Skip, load_skips, new_skip, save_skips

EXCERPT_CHARS = 500
FEWEST_CHECKS = 10


@dataclass(frozen=True, slots=True)
class ProposedTag:
    """One tag that a classifier proposes for one document."""

    document: str
    tag: str
    confidence: float | None
    quote: str | None

    @property
    def sureness(self) -> float:
        """Its confidence. A chat model gives none, so one with no quote counts as least sure."""
        return self.confidence if self.confidence is not None else 0.5 * bool(self.quote)


@dataclass
class _Answer:
    """All that one answer did to one document."""

    before: Change
    decisions: list[str] = field(default_factory=list)
    skips: bool = False


@dataclass(frozen=True)
class SpotCheck:
    """What a person found in a random sample of a plan, and what became of the other proposals."""

    checked: int
    precision: Rate | None
    """Of the plan as it was."""
    kept: int
    dropped: int | None
    """None if there were too few answers to go by."""


class Review:
    """A plan under review. Each answer is saved at once, in the decisions and in the plan."""

    def __init__(self, deployment: Deployment, session: Session, plan: Plan) -> None:
        self.plan = plan
        self._deployment = deployment
        self._session = session
        self._changes = {change.key: change for change in plan.changes}
        self._answers: list[dict[str, _Answer]] = []

    def proposals(self) -> list[ProposedTag]:
        """Those not yet decided, least sure first."""
        found = [
            ProposedTag(change.id, tag, change.confidence.get(tag), change.quotes.get(tag))
            for change in self._changes.values()
            for tag in change.only(Origin.MODEL).add
        ]
        return sorted(filter(self.is_open, found), key=lambda each: (each.sureness, each.document))

    def sample(self, size: int) -> list[ProposedTag]:
        """A random few of the proposals, the same until the plan changes."""
        found = self.proposals()
        return random.Random(self.plan.digest).sample(found, min(size, len(found)))

    def trim(self, sample: Sequence[ProposedTag], precision: float) -> SpotCheck:
        """Measure the plan by the answers to a sample, and drop what would miss the target."""
        checked = {each: found for each in sample if (found := self._was_right(each)) is not None}
        measured, rest = rate(sum(checked.values()), len(checked)), self.proposals()
        if rest and len(checked) < FEWEST_CHECKS:
            return SpotCheck(len(checked), measured, len(rest), None)
        weak = [*self._weakest(rest, checked, precision), *_unranked(rest, checked, precision)]
        for each in filter(self.is_open, weak):
            self._put(self._without(self._changes["document", each.document], each.tag))
        self._save()
        kept = len(self.proposals())
        return SpotCheck(len(checked), measured, kept, len(rest) - kept)

    def is_open(self, proposal: ProposedTag) -> bool:
        """Whether the proposal is still in the plan, and not yet accepted."""
        change = self._changes.get(("document", proposal.document))
        if change is None or proposal.tag not in change.only(Origin.MODEL).add:
            return False
        return not self._is_accepted(proposal)

    def replaced_by(self, proposal: ProposedTag) -> list[str]:
        """The tags that would make way for the proposal."""
        registry, change = self._session.registry, self._changes["document", proposal.document]
        name = namespace_name(registry, proposal.tag)
        return [tag for tag in change.remove if namespace_name(registry, tag) == name]

    def values_for(self, proposal: ProposedTag) -> dict[str, str]:
        """The values that a person may give in a proposal's place, with their descriptions."""
        namespace = self._session.registry.read(proposal.tag).namespace
        values = namespace.spec.values if namespace else {}
        return {
            name: spec.description.strip() for name, spec in values.items() if not spec.deprecated
        }

    def excerpt(self, document: str) -> str:
        """The start of a document's text, for the reviewer to read."""
        content = self._session.reader.content(document)
        if content is None:
            return ""
        self._session.privacy.notice(content.document, content.text)
        return excerpt(content.text or "", EXCERPT_CHARS)

    def accept(self, proposals: Sequence[ProposedTag]) -> None:
        """Keep these proposals, whatever a classifier says later."""
        self._remember(each.document for each in proposals)
        for each in proposals:
            self._decide(each.document, accepted=[each.tag])
        self._save()

    def reject(self, proposals: Sequence[ProposedTag]) -> None:
        """Take these proposals out of the plan, and out of later ones."""
        self._remember(each.document for each in proposals)
        for each in filter(self.is_open, proposals):
            self._decide(each.document, rejected=[each.tag])
            self._put(self._without(self._changes["document", each.document], each.tag))
        self._save()

    def change(self, proposal: ProposedTag, value: str) -> None:
        """Put a person's value in a proposal's place. Raises InputError for one not allowed."""
        registry, change = self._session.registry, self._changes["document", proposal.document]
        name = namespace_name(registry, proposal.tag)
        tag = registry.read(f"{name}:{value.strip().removeprefix(f'{name}:')}").canonical
        if registry.read(tag).defect:
            hint = did_you_mean(value.lower(), self.values_for(proposal))
            raise InputError(f'"{value}" is not a value of {name}.{hint}')
        add = tuple(dict.fromkeys(tag if each == proposal.tag else each for each in change.add))
        edited = replace(
            change,
            add=add,
            remove=tuple(each for each in change.remove if each != tag),
            why={**change.why, tag: Origin.PERSON},
            renames={
                old: tag if new == proposal.tag else new for old, new in change.renames.items()
            },
        )
        if reason := objection(registry, edited, change.was):
            raise InputError(reason)
        self._remember([proposal.document])
        refused = (proposal.tag, *self.replaced_by(proposal))
        needed = needed_by(registry, [tag], edited.applied_to(change.was or ()))
        ruled_out = [each for each in refused if each != tag]
        self._decide(proposal.document, add=(tag, *needed), remove=ruled_out)
        self._put(edited)
        self._save()

    def skip(self, document: str, reason: str) -> None:
        """Put a document on the skip list, and take it out of the plan."""
        skip = new_skip(document, reason)
        self._remember([document])
        self._answers[-1][document].skips = True
        self._save_skip(document, skip)
        del self._changes["document", document]
        self._save()

    def undo(self) -> None:
        """Take back the last answer that changed something."""
        for id, answer in self._answers.pop().items():
            self._changes["document", id] = answer.before
            self._session.decide(id, "review", ends=answer.decisions)
            if answer.skips:
                self._save_skip(id, None)
        self._save()

    def _was_right(self, proposal: ProposedTag) -> bool | None:
        """Return what the person said of a proposal, or None if they passed it over."""
        decided = self._decided(proposal.document)
        if proposal.tag in decided.lacks:
            return False
        return True if proposal.tag in (*decided.has, *decided.accepted) else None

    def _is_accepted(self, proposal: ProposedTag) -> bool:
        return proposal.tag in self._decided(proposal.document).accepted

    def _weakest(
        self, proposals: list[ProposedTag], checked: dict[ProposedTag, bool], precision: float
    ) -> Iterator[ProposedTag]:
        """In each namespace, those without which the others meet the target."""
        shift = fit_shift(
            [(each.confidence, ok) for each, ok in checked.items() if each.confidence]
        )
        chances: dict[str, dict[ProposedTag, float]] = defaultdict(dict)
        for each in proposals:
            if each.confidence is not None:
                name = namespace_name(self._session.registry, each.tag)
                chances[name][each] = shifted(each.confidence, shift)
        for group in chances.values():
            lowest = lowest_to_keep(group.values(), precision, allowance=0.9)
            yield from (each for each, chance in group.items() if chance < lowest)

    def _remember(self, documents: Iterable[str]) -> None:
        changes = filter(None, (self._changes.get(("document", id)) for id in documents))
        self._answers.append({change.id: _Answer(change) for change in changes})

    def _save_skip(self, document: str, skip: Skip | None) -> None:
        """Change the file as it is now, since a line may have been pulled during the review."""
        path = self._deployment.skips_path(self._session.target)
        skips = load_skips(path)
        skips.pop(document)
        if skip:
            skips[document] = skip
        save_skips(path, skips.values())

    def _without(self, change: Change, tag: str) -> Change:
        """What needed the rejected tag goes with it, and what it was to replace stays."""
        registry, modelled = self._session.registry, change.only(Origin.MODEL)
        for dropped in ({tag}, *({tag, other} for other in modelled.add), set(change.add)):
            add = tuple(each for each in change.add if each not in dropped)
            slots = {namespace_name(registry, each) for each in add}
            emptied = {namespace_name(registry, each) for each in dropped} - slots
            remove = tuple(
                each for each in change.remove if namespace_name(registry, each) not in emptied
            )
            result = replace(change, add=add, remove=remove)
            if not objection(registry, result, change.was):
                return result
        return replace(change, add=(), remove=())

    def _put(self, change: Change) -> None:
        tags = {*change.add, *change.remove}
        self._changes[change.key] = replace(
            change,
            why={tag: str(why) for tag, why in change.why.items() if tag in tags},
            confidence={tag: each for tag, each in change.confidence.items() if tag in tags},
            quotes={tag: each for tag, each in change.quotes.items() if tag in tags},
            renames={old: new for old, new in change.renames.items() if old in tags},
        )
        if not tags:
            del self._changes[change.key]

    def _decided(self, document: str) -> Decided:
        change = self._changes.get(("document", document))
        lines = self._session.decisions.of(("document", document))
        return Decided(self._session.registry, lines, change.content_hash if change else None)

    def _decide(self, document: str, **said: Sequence[str]) -> None:
        text = self._changes["document", document].content_hash
        if decision := self._session.decide(document, "review", hash=text, **said):
            self._answers[-1][document].decisions.append(decision.identity)

    def _save(self) -> None:
        self.plan = save_plan(self.plan.path, self.plan.header, Changes(self._changes.values()))


def _unranked(
    proposals: list[ProposedTag], checked: dict[ProposedTag, bool], precision: float
) -> list[ProposedTag]:
    """A chat model's proposals, if its sample missed the target. With no confidence, all go."""
    answers = [is_right for each, is_right in checked.items() if each.confidence is None]
    is_short = sum(answers) < round(precision * len(answers), 9)
    return [each for each in proposals if each.confidence is None and is_short]


@contextmanager
def review(deployment: Deployment, plan: Path | str) -> Iterator[Review]:
    """Open a plan for review. It is rewritten in place, so its digest changes."""
    loaded, target = open_plan(deployment, plan)
    if loaded.header.banks is not None:
        raise InputError("review takes one bank's plan. Make one with `tagctl plan BANK`.")
    with open_session(deployment, target) as session:
        yield Review(deployment, session, loaded)
