"""Hold classifiers to the precision: which verdicts count, given all that has been measured."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from tagctl.classify.scores import chance_of_at_most
from tagctl.classify.spot_check import shifted
from tagctl.classify.threshold import lowest_to_keep
from tagctl.config import BUILTIN_MODEL, DEFAULT_PRECISION
from tagctl.engine.session import Session
from tagctl.policy.verdict import Labelled, Undecided, Verdict, members
from tagctl.registry.model import Namespace
from tagctl.state.measurements import Measurement, Method

# A model fails a test with a score that one which meets the precision would get this seldom.
_RISK = 0.015
_FINDINGS = {
    Method.SPOT_CHECK: "were right in a spot check",
    Method.TAGGED: "agreed with those that others gave",
    Method.TWICE: "were the same when it was asked again",
}


class Standing:
    """The measurements and the target for precision in each of one store's namespaces.

    `precisions` replace those of the last sweep. With `doubts_tags`, a test against the store's
    tags does not count. With `is_for_a_check`, a failed test holds nothing back.
    """

    def __init__(
        self,
        session: Session,
        precisions: Mapping[str, float] = {},
        *,
        doubts_tags: bool = False,
        is_for_a_check: bool = False,
    ) -> None:
        self.doubts_tags = doubts_tags
        self._is_for_a_check = is_for_a_check
        self._log = session.state.measurements
        self._precisions: dict[str, float] = defaultdict(lambda: DEFAULT_PRECISION)
        self._precisions.update({**session.state.verdicts.precisions(), **precisions})
        self._found: dict[tuple[str, str], Measurement] = {}
        for namespace in session.registry.classifiable:
            for measurement in self._log.of(namespace):
                self._note(measurement)

    def measurement(self, namespace: Namespace, classifier: str) -> Measurement | None:
        """Return the measurement that counts for a classifier."""
        return self._found.get((namespace.name, classifier))

    def record(self, namespace: Namespace, measurement: Measurement) -> None:
        """Keep a measurement, which this and every later plan obeys."""
        self._log.save(namespace, measurement)
        self._note(measurement)

    def bar(self, namespace: Namespace, model: str) -> Measurement | None:
        """Return the measurement that keeps out all of a chat model's tags, if there is one."""
        found = self.measurement(namespace, model)
        if found is None or passes(found, namespace, self._precisions[namespace.name]):
            return None
        if self._is_for_a_check and found.method is not Method.SPOT_CHECK:
            return None
        return found

    def vet(
        self, verdicts: Mapping[str, Verdict], models: Mapping[Namespace, str]
    ) -> dict[str, Verdict]:
        """Return the verdicts as they count: undecided wherever they may miss the precision."""
        vetted = {}
        for namespace, model in models.items():
            if namespace.name in verdicts:
                vetted[namespace.name] = self._vet(namespace, model, verdicts[namespace.name])
        return vetted

    def _vet(self, namespace: Namespace, model: str, verdict: Verdict) -> Verdict:
        precision = self._precisions[namespace.name]
        if not precision:
            return best_guess(verdict)
        if not self._found:
            return verdict
        if isinstance(verdict, Labelled) and verdict.confidence:
            found = self.measurement(namespace, BUILTIN_MODEL)
            return _sure_enough(verdict, found, precision) if found else verdict
        if found := self.bar(namespace, members(model)[-1]):
            return Undecided(held_back=_why_held_back(found, precision))
        return verdict

    def _note(self, measurement: Measurement) -> None:
        if self.doubts_tags and measurement.method is Method.TAGGED:
            return
        key = (measurement.namespace, measurement.classifier)
        ranks = list(Method)
        earlier = self._found.get(key, measurement)
        if ranks.index(measurement.method) <= ranks.index(earlier.method):
            self._found[key] = measurement


def best_guess(verdict: Verdict) -> Verdict:
    """Return a verdict, or the guess that it holds."""
    if isinstance(verdict, Undecided) and verdict.guess:
        return verdict.guess
    return verdict


def passes(found: Measurement, namespace: Namespace, precision: float) -> bool:
    """Return whether a chat model may tag. It must fail a test clearly, since old tags err too."""
    if found.method is Method.SPOT_CHECK:
        return found.right >= round(precision * found.checked, 9)
    expected = precision
    if found.method is Method.TWICE:
        # Two answers agree if both are right, or if both are the same mistake.
        mistakes = max(1, len(namespace.offered) - 1)
        expected = min(precision, precision**2 + (1 - precision) ** 2 / mistakes)
    return chance_of_at_most(found.right, found.checked, expected) >= _RISK


def is_sure_enough(confidence: float, found: Measurement, precision: float) -> bool:
    """Return whether one of the learner's proposals is among those that meet the precision."""
    return shifted(confidence, found.shift) >= _lowest(found, precision)


def in_words(found: Measurement) -> str:
    """Return a measurement as a clause."""
    tags = f"{found.namespace} tags from {found.classifier}"
    return f"{found.right} of {found.checked} {tags} {_FINDINGS[found.method]}"


@lru_cache(maxsize=64)
def _lowest(found: Measurement, precision: float) -> float:
    chances = [shifted(each, found.shift) for each in found.confidences]
    return lowest_to_keep(chances, precision, allowance=0.9)


def _sure_enough(verdict: Labelled, found: Measurement, precision: float) -> Verdict:
    """Return the learner's verdict with only the values that its spot check lets through."""
    values = [v for v in verdict.values if is_sure_enough(verdict.confidence[v], found, precision)]
    if not values:
        return Undecided(held_back=_why_held_back(found, precision))
    return replace(verdict, values=tuple(values))


def _why_held_back(found: Measurement, precision: float) -> str:
    return (
        f"its {found.namespace} is left out to meet {precision:.0%}, since on {found.date[:10]} "
        f"{in_words(found)}. To measure afresh, run `sweep --sample 30 --precision 0`, and "
        "`review --sample 30` on its plan"
    )
