"""The test that a chat model takes before its first tags in a namespace count."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from tagctl.classify.interface import Answer, TransportError
from tagctl.classify.learner.examples import Example, example_from
from tagctl.classify.scores import FEWEST_CHECKS, Score
from tagctl.config import ClassifierSettings
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.standing import in_words, passes
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import Listing
from tagctl.engine.sweep.dispatcher import BatchOutcome
from tagctl.engine.sweep.focus import lot
from tagctl.engine.sweep.work_queue import Job, Round, Workload
from tagctl.errors import Incomplete, Refused
from tagctl.policy.verdict import Abstained, Labelled, Undecided, Verdict
from tagctl.registry.model import Namespace
from tagctl.state.measurements import Measurement, Method

DOCUMENTS = 30


@dataclass(frozen=True)
class Grade:
    """What one test found of a model in one namespace."""

    namespace: str
    method: Method
    right: int
    checked: int
    passed: bool
    summary: str
    target: str | None = None


class Exam:
    """The documents on which a model is tested, for the namespaces that a sweep asks about.

    They are documents that someone else tagged. Where there are too few, some of the sweep's own
    are asked about twice, which shows only whether the model is erratic.
    """

    def __init__(
        self, planner: Planner, listing: Listing, work: Workload, settings: ClassifierSettings
    ) -> None:
        self.untested: list[Namespace] = []
        """Those with too few documents for either kind of test."""
        self._planner = planner
        self._settings = settings
        self._asked = work.namespaces
        self._own: dict[Namespace, list[Job]] = {}
        measured = {}
        for namespace in work.namespaces if settings.precision else ():
            found = planner.standing.measurement(namespace, settings.model)
            measured[namespace] = found.method if found else None
        wanted = [ns for ns, method in measured.items() if method in (None, Method.TWICE)]
        self._tagged = self._choose_tagged(listing, [] if planner.standing.doubts_tags else wanted)
        for namespace, method in measured.items():
            if method is None and namespace not in self._tagged:
                self._choose_own(namespace, work)

    def workload(self) -> Workload:
        """Return the jobs of the test. Their prompt is the sweep's own."""
        first: dict[str, Job] = {}
        second: dict[str, Job] = {}
        for jobs in self._own.values():
            for job in jobs:
                first[job.ids[0]] = replace(job, ids=job.ids[:1], round=Round.FIRST)
        ids = {id: job.text_key for id, job in first.items()}
        for examples in self._tagged.values():
            ids |= {each.id: each.text_key for each in examples}
        names = [namespace.name for namespace in self._asked]
        for id, text_key in ids.items():
            # In the order of their lots, so that each has other neighbours than it had at first.
            second[id] = Job(text_key, [id], names, f"~{lot(id).hex()}", Round.SECOND)
        return Workload.of([*first.values(), *second.values()], self._asked)

    def grade(self, outcomes: Sequence[BatchOutcome]) -> list[Grade]:
        """Score the answers, and keep each measurement. Raises Incomplete if too many failed."""
        answers: dict[Round, dict[str, Answer]] = {Round.FIRST: {}, Round.SECOND: {}}
        for outcome in outcomes:
            answers[outcome.round] |= outcome.answers
        grades = []
        for namespace in (*self._tagged, *self._own):
            score = self._score(namespace, answers[Round.FIRST], answers[Round.SECOND])
            if score.documents >= FEWEST_CHECKS:
                grades.append(self._record(namespace, score))
            elif failures := [why for each in outcomes for why in each.failed.values()]:
                raise Incomplete(
                    f"{self._settings.model} could not be tested, since most of the test's "
                    f"documents failed: {failures[0]}. Check the model, then run again."
                )
            else:
                self.untested.append(namespace)
        return grades

    def _score(
        self, namespace: Namespace, first: Mapping[str, Answer], second: Mapping[str, Answer]
    ) -> Score:
        """Count the values that would have been written, as `eval` does."""
        score = Score()
        for example in self._tagged.get(namespace, ()):
            if verdict := _as_written(namespace, second.get(example.id)):
                score.add(example.labels[namespace.name], verdict)
        for job in self._own.get(namespace, ()):
            earlier = _as_written(namespace, first.get(job.ids[0]))
            verdict = _as_written(namespace, second.get(job.ids[0]))
            if isinstance(earlier, Labelled) and verdict:
                score.add(earlier.values, verdict)
            elif earlier and verdict:
                score.add((), verdict if isinstance(earlier, Abstained) else earlier)
        return score

    def _record(self, namespace: Namespace, score: Score) -> Grade:
        method = Method.TAGGED if namespace in self._tagged else Method.TWICE
        checked = score.right + score.wrong
        found = Measurement(namespace.name, self._settings.model, method, score.right, checked)
        self._planner.standing.record(namespace, found)
        passed = passes(found, namespace, self._settings.precision)
        return Grade(namespace.name, method, score.right, checked, passed, in_words(found))

    def _choose_own(self, namespace: Namespace, work: Workload) -> None:
        asking = (job for job in work.jobs.sorted() if namespace.name in job.namespaces)
        jobs = list(islice(asking, DOCUMENTS))
        if len(jobs) == DOCUMENTS:
            self._own[namespace] = jobs
        else:
            self.untested.append(namespace)

    def _choose_tagged(
        self, listing: Listing, namespaces: list[Namespace]
    ) -> dict[Namespace, list[Example]]:
        """Draw the documents for each namespace that has enough of them."""
        texts, most = TextSource(self._planner), self._settings.max_document_chars
        readable: dict[str, bool] = {}

        def is_readable(example: Example) -> bool:
            if example.id not in readable:
                readable[example.id] = bool(texts.text_of(example.id, most))
            return readable[example.id]

        chosen = {}
        # With some to spare, since only its text shows that a document is blank or private.
        for namespace, drawn in self._draw(listing, namespaces, 3 * DOCUMENTS).items():
            if len(drawn) >= DOCUMENTS:
                examples = list(islice(filter(is_readable, drawn.values()), DOCUMENTS))
                if len(examples) == DOCUMENTS:
                    chosen[namespace] = examples
        return chosen

    def _draw(
        self, listing: Listing, namespaces: list[Namespace], most: int
    ) -> dict[Namespace, dict[str, Example]]:
        """Draw texts whose tags no classifier wrote, at random and the same on each run."""
        planner, session = self._planner, self._planner.session
        registry, texts = session.registry, TextSource(planner)
        drawn: dict[Namespace, dict[str, Example]] = {each: {} for each in namespaces}
        ids = []
        for document in listing if namespaces else ():
            is_tagged = any(registry.read(tag).namespace in drawn for tag in document.all_tags)
            if is_tagged or session.decisions.of(document.key):
                ids.append(document.id)
        for document in filter(None, map(listing.get, sorted(ids, key=lot))):
            if not (short := [ns for ns in namespaces if len(drawn[ns]) < most]):
                break
            example = example_from(registry, document, planner.prior(document), any_classifier=True)
            for namespace in short:
                if example and example.labels.get(namespace.name) and texts.may_classify(document):
                    drawn[namespace].setdefault(example.text_key, example)
        return drawn


def refusal(failed: Sequence[Measurement], asked: Iterable[Namespace], precision: float) -> Refused:
    """Return the error that stops a sweep whose model falls short, with the ways on."""
    names = {each.namespace for each in failed}
    scores = "; ".join(map(in_words, failed))
    ways = "Use another model, describe the values better, or lower --precision."
    if others := [f"--namespace {each.name}" for each in asked if each.name not in names]:
        ways += f" To sweep the rest, pass {' '.join(others)}."
    if any(each.method is Method.SPOT_CHECK for each in failed):
        ways += " To check again, run `sweep --sample 30 --precision 0`"
    else:
        ways += " If you doubt the test, run `sweep --sample 30` without --apply"
    return Refused(
        f"only {scores}. That falls short of {precision:.0%}, so none of its tags there are "
        f"planned or written. {ways}, and then `review --sample 30` on its plan."
    )


def _as_written(namespace: Namespace, answer: Answer | None) -> Verdict | None:
    """Return an answer's verdict, with "none fits" as the tag that it gives. None if it failed."""
    if answer is None or isinstance(answer, TransportError):
        return None
    verdict = answer.get(namespace.name, Undecided())
    if isinstance(verdict, Abstained) and namespace.spec.unclassified:
        return Labelled((namespace.spec.unclassified,))
    return verdict
