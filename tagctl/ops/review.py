"""`tagctl review`: a person's answers to a classifier's proposals, each saved as it is given."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tagctl.classify.excerpt import excerpt
from tagctl.classify.scores import FEWEST_CHECKS, Rate, rate
from tagctl.classify.spot_check import fit_shift
from tagctl.config import BUILTIN_MODEL
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.trust import open_plan
from tagctl.engine.planning.guesses import guesses, with_guess
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.standing import is_sure_enough, passes
from tagctl.engine.session import Session, open_session
from tagctl.errors import InputError
from tagctl.policy.change import Change, Origin, namespace_name, objection
from tagctl.policy.verdict import members
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.deciding import needed_by, tags_given
from tagctl.registry.model import Namespace
from tagctl.state.measurements import Measurement, Method
from tagctl.state.plans import Changes, Plan, save_plan
from tagctl.state.skips import Skip, load_skips, new_skip, save_skips

MOST_CONFIDENCES = 500


@dataclass(frozen=True, slots=True)
class ProposedTag:
    """One tag that a classifier proposes for one document."""

    document: str
    tag: str
    confidence: float | None
    quote: str | None
    is_guess: bool = False
    """Whether a chat model was unsure of it, so that it is in the plan only once it is accepted."""

    @property
    def sureness(self) -> float:
        """Its confidence. A chat model gives none, so one with no quote counts as least sure."""
        return self.confidence if self.confidence is not None else 0.5 * bool(self.quote)


@dataclass
class _Answer:
    """All that one answer did to one document."""

    before: Change | None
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
        self._models: dict[str, str] = {}
        """For each namespace with a guess, the model that made it."""

    def proposals(self) -> list[ProposedTag]:
        """Those not yet decided, least sure first."""
        found = [
            ProposedTag(change.id, tag, change.confidence.get(tag), change.quotes.get(tag))
            for change in self._changes.values()
            for tag in change.only(Origin.MODEL).add
        ]
        return sorted(filter(self.is_open, found), key=lambda each: (each.sureness, each.document))

    def guesses(self) -> list[ProposedTag]:
        """Return the tags that a chat model was unsure of, and that nobody has decided on."""
        found = [
            ProposedTag(document, tag, None, change.quotes.get(tag), is_guess=True)
            for (document, tag), change in sorted(self._guessed.items())
        ]
        return list(filter(self.is_open, found))

    def sample(self, size: int) -> list[ProposedTag]:
        """A random few of the proposals, the same until the plan changes."""
        found = self.proposals()
        return random.Random(self.plan.digest).sample(found, min(size, len(found)))

    def trim(self, sample: Sequence[ProposedTag], precision: float) -> SpotCheck:
        """Measure the classifier by the answers to a sample, and drop what would miss the target.

        The measurement is kept, so later plans leave out such proposals too.
        """
        checked = {each: found for each in sample if (found := self._was_right(each)) is not None}
        measured, rest = rate(sum(checked.values()), len(checked)), self.proposals()
        if len(checked) < FEWEST_CHECKS:
            return SpotCheck(len(checked), measured, len(rest), None if rest else 0)
        groups: dict[tuple[Namespace, bool], list[ProposedTag]] = defaultdict(list)
        for each in (*checked, *rest):
            if namespace := self._session.registry.read(each.tag).namespace:
                groups[namespace, each.confidence is None].append(each)
        weak = []
        for (namespace, _), proposals in groups.items():
            weak += self._measure(namespace, proposals, checked, precision)
        for each in filter(self.is_open, weak):
            self._put(self._without(self._changes["document", each.document], each.tag))
        self._save()
        kept = len(self.proposals())
        return SpotCheck(len(checked), measured, kept, len(rest) - kept)

    def is_open(self, proposal: ProposedTag) -> bool:
        """Whether the proposal is still in the plan, and not yet accepted."""
        change = self._changes.get(("document", proposal.document))
        if proposal.is_guess:
            return self._is_open_guess(proposal)
        if change is None or proposal.tag not in change.only(Origin.MODEL).add:
            return False
        return not self._is_accepted(proposal)

    def replaced_by(self, proposal: ProposedTag) -> list[str]:
        """The tags that would make way for the proposal."""
        registry, change = self._session.registry, self._with(proposal)
        name = namespace_name(registry, proposal.tag)
        return [tag for tag in change.remove if namespace_name(registry, tag) == name]

    def namespace_of(self, proposal: ProposedTag) -> Namespace | None:
        """Return the namespace whose values a person may give in a proposal's place."""
        return self._session.registry.read(proposal.tag).namespace

    def excerpt(self, document: str) -> str:
        """Return as much of a document's text as a classifier reads, for the reviewer."""
        content = self._session.reader.content(document)
        if content is None:
            return ""
        self._session.privacy.notice(content.document, content.text)
        return excerpt(content.text or "", self._deployment.config.classifier.max_document_chars)

    def accept(self, proposals: Sequence[ProposedTag]) -> None:
        """Keep these proposals, whatever a classifier says later."""
        self._remember(each.document for each in proposals)
        for each in proposals:
            if each.is_guess:
                self._put(self._with(each))
            self._decide(each, accepted=[each.tag])
        self._save()

    def reject(self, proposals: Sequence[ProposedTag]) -> None:
        """Take these proposals out of the plan, and out of later ones."""
        self._remember(each.document for each in proposals)
        for each in filter(self.is_open, proposals):
            self._decide(each, rejected=[each.tag])
            if not each.is_guess:
                self._put(self._without(self._changes["document", each.document], each.tag))
        self._save()

    def change(self, proposal: ProposedTag, values: Sequence[str]) -> None:
        """Put a person's values in a proposal's place. None at all means that none fits.

        Raises InputError for values that are not allowed.
        """
        registry, change = self._session.registry, self._with(proposal)
        name = namespace_name(registry, proposal.tag)
        tags = tags_given(registry, registry.namespaces[name], values)
        refused = [proposal.tag, *self.replaced_by(proposal)]
        if not values:
            everything = (*change.add, *(change.was or ()))
            refused += [tag for tag in everything if namespace_name(registry, tag) == name]
        ruled_out = [tag for tag in dict.fromkeys(refused) if tag not in tags]
        edited = _edited(change, tags, ruled_out)
        if reason := objection(registry, edited, change.was):
            raise InputError(reason)
        self._remember([proposal.document])
        needed = needed_by(registry, tags, edited.applied_to(change.was or ()))
        sets = () if values else (name,)
        self._decide(proposal, add=(*tags, *needed), remove=ruled_out, sets=sets)
        self._put(edited)
        self._save()

    def skip(self, document: str, reason: str) -> None:
        """Put a document on the skip list, and take it out of the plan."""
        skip = new_skip(document, reason)
        self._remember([document])
        self._answers[-1][document].skips = True
        self._save_skip(document, skip)
        self._changes.pop(("document", document), None)
        self._save()

    def undo(self) -> None:
        """Take back the last answer that changed something."""
        for id, answer in self._answers.pop().items():
            if answer.before:
                self._changes["document", id] = answer.before
            else:
                self._changes.pop(("document", id), None)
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

    def _is_open_guess(self, guess: ProposedTag) -> bool:
        """Return whether a guess still fits the plan, and nobody has spoken of it."""
        registry, decided = self._session.registry, self._decided(guess.document)
        planned, change = self._planned(guess.document, guess.tag), self._with(guess)
        is_skipped = any(
            each[guess.document].skips for each in self._answers if guess.document in each
        )
        if is_skipped or guess.tag in planned.add or decided.forbids(guess.tag):
            return False
        if planned.content_hash != self._guessed[guess.document, guess.tag].content_hash:
            return False
        return not objection(registry, change, change.was)

    def _is_accepted(self, proposal: ProposedTag) -> bool:
        return proposal.tag in self._decided(proposal.document).accepted

    def _measure(
        self,
        namespace: Namespace,
        proposals: list[ProposedTag],
        checked: dict[ProposedTag, bool],
        precision: float,
    ) -> list[ProposedTag]:
        """Keep what the check found of one classifier, and return those that it rules out."""
        is_learner = proposals[0].confidence is not None
        answers = {
            each: ok for each, ok in checked.items() if (each.confidence is None) != is_learner
        }
        model = members(self.plan.header.models.get(namespace.name, ""))[-1]
        found = Measurement(
            namespace.name, model, Method.SPOT_CHECK, sum(answers.values()), len(answers)
        )
        rest = list(filter(self.is_open, proposals))
        if is_learner:
            shift = fit_shift([(each.sureness, ok) for each, ok in answers.items()])
            confidences = _evenly_thinned([each.sureness for each in rest or proposals])
            found = replace(found, classifier=BUILTIN_MODEL, shift=shift, confidences=confidences)
            weak = [each for each in rest if not is_sure_enough(each.sureness, found, precision)]
        else:
            weak = [] if passes(found, namespace, precision) else rest
        # Answers about other namespaces may condemn this one, but may not clear it.
        if weak or answers.keys() & set(proposals):
            self._session.state.measurements.save(namespace, found)
            self._session.state.verdicts.hold_to(namespace.name, precision)
        return weak

    @cached_property
    def _guessed(self) -> dict[tuple[str, str], Change]:
        """For each document and guessed tag, the change that would give it."""
        if self.plan.header.is_revert:
            return {}
        planner = Planner(self._session)
        guessed = {(change.id, tag): change for tag, change in guesses(planner)}
        names = {namespace_name(self._session.registry, tag) for _, tag in guessed}
        self._models |= {ns.name: model for ns, model in planner.models.items() if ns.name in names}
        return guessed

    def _planned(self, document: str, tag: str) -> Change:
        """Return a document's change in the plan, which for a guess may be an empty one."""
        if change := self._changes.get(("document", document)):
            return change
        return replace(self._guessed[document, tag], add=(), remove=(), renames={}, scopes=None)

    def _with(self, proposal: ProposedTag) -> Change:
        """Return the change that has the proposal in it, even if it is a guess."""
        change = self._planned(proposal.document, proposal.tag)
        if not proposal.is_guess:
            return change
        whole = self._guessed[proposal.document, proposal.tag]
        return with_guess(self._session.registry, change, proposal.tag, whole)

    def _remember(self, documents: Iterable[str]) -> None:
        self._answers.append({id: _Answer(self._changes.get(("document", id))) for id in documents})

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

    def _decide(self, proposal: ProposedTag, **said: Sequence[str]) -> None:
        document = proposal.document
        text = self._planned(document, proposal.tag).content_hash
        if decision := self._session.decide(document, "review", hash=text, **said):
            self._answers[-1][document].decisions.append(decision.identity)

    def _save(self) -> None:
        header = self.plan.header
        header = header.model_copy(update={"models": self._models | header.models})
        self.plan = save_plan(self.plan.path, header, Changes(self._changes.values()))


def _edited(change: Change, given: Sequence[str], ruled_out: Sequence[str]) -> Change:
    """Return a change that gives a person's tags, and leaves none of those that they ruled out."""
    add = [tag for tag in (*change.add, *given) if tag not in ruled_out]
    present = [tag for tag in change.was or () if tag in ruled_out and tag not in change.remove]
    renames = {old: new for old, new in change.renames.items() if new not in ruled_out}
    if given:
        renames = dict.fromkeys(change.renames, given[0]) | renames
    return replace(
        change,
        add=tuple(dict.fromkeys(add)),
        remove=tuple(tag for tag in (*change.remove, *present) if tag not in given),
        why={**change.why, **dict.fromkeys((*given, *present), Origin.PERSON)},
        renames=renames,
    )


def _evenly_thinned(confidences: list[float]) -> tuple[float, ...]:
    """Return enough of the confidences to stand for them all, the lowest among them."""
    step = math.ceil(len(confidences) / MOST_CONFIDENCES)
    return tuple(sorted(confidences)[::step])


@contextmanager
def review(deployment: Deployment, plan: Path | str) -> Iterator[Review]:
    """Open a plan for review. It is rewritten in place, so its digest changes."""
    loaded, target = open_plan(deployment, plan)
    if loaded.header.banks is not None:
        raise InputError("review takes one bank's plan. Make one with `tagctl plan BANK`.")
    with open_session(deployment, target) as session:
        yield Review(deployment, session, loaded)
