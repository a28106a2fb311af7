"""Which documents a sweep asks about, and in what order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import groupby, islice
from operator import attrgetter
from typing import Self

from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.sweep.focus import Focus
from tagctl.engine.sweep.follower import Follower
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.reconcile.plan import empty_namespaces, held_back
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Namespace
from tagctl.util.spool import Spool, batched


class Round(StrEnum):
    """What a text is asked about for. Each round's verdicts are cached apart."""

    SWEEP = ""
    FIRST = " in a test"
    """One of the sweep's own, in a test. The sweep takes the answer up if the model passes."""
    SECOND = " only for a test"


@dataclass(slots=True)
class Job:
    """One text to classify, and every document that has it."""

    text_key: str
    ids: list[str]
    namespaces: list[str]
    place: str = ""
    """Its sort key in the queue."""
    round: Round = Round.SWEEP

    def joined_by(self, twin: "Job") -> "Job":
        """Take in another job that has the same text."""
        self.ids += twin.ids
        self.namespaces += [name for name in twin.namespaces if name not in self.namespaces]
        return self


class WorkQueue:
    """The documents of one target that have something to ask, with those that failed least first.

    `askable` is what the classifier can answer.
    """

    def __init__(
        self,
        planner: Planner,
        texts: TextSource,
        focus: Focus,
        askable: Sequence[Namespace],
    ) -> None:
        self.obstacles: list[Finding] = []
        """Why documents with gaps cannot be asked about."""
        self.gaps: Counter[str] = Counter()
        """For each of a model's namespaces, the documents that lack it, if none is queued."""
        self.held_back: set[str] = set()
        """The namespaces in which a measurement keeps a verdict from filling a gap."""
        self.follower = Follower(planner, texts, focus.chosen)
        self.focus = focus
        self.askable = askable
        self._planner = planner
        self._session = planner.session
        self._texts = texts
        failures = self._session.state.failures.all()
        self._attempts = {each.document: each.attempts for each in failures}
        self._pending = Spool(Job, attrgetter("place"))
        self._wanted: set[Namespace] = set()

    def fill(self, documents: Iterable[Document]) -> Self:
        """Queue each of the documents that has something to ask."""
        for document in documents:
            self.consider(document, self._planner.prior(document))
        return self

    def questions(self, document: Document, prior: Prior) -> list[Namespace]:
        """What the classifier could be asked about a document, without queueing it."""
        if not (document.has_text and document.reachable and self._texts.may_classify(document)):
            return []
        questions = self._open_questions(document, prior)
        return [namespace for namespace in questions if namespace in self.askable]

    def consider(self, document: Document, prior: Prior) -> bool:
        """Queue the document if there is something to ask about it, and say whether there is."""
        if not self._texts.may_classify(document):
            return False
        registry = self._session.registry
        questions = self._open_questions(document, prior)
        self.held_back.update(held_back(registry, prior, document.all_tags))
        if not (questions or self._pending) and document.has_text:
            empty = empty_namespaces(registry, document.tags_and_labels, (), prior.decided)
            self.gaps.update(each.name for each in empty if each.name not in prior.verdicts)
        if questions and (found := list(obstacles(document))):
            self.obstacles += found
            return False
        self._wanted.update(questions)
        if names := [namespace.name for namespace in questions if namespace in self.askable]:
            place = self._place(document.id)
            self._pending.add(Job(document.text_key, [document.id], names, place))
        return bool(names)

    @property
    def wanted(self) -> list[Namespace]:
        """The namespaces with gaps, whether or not the classifier can answer them."""
        return [ns for ns in self._session.registry.classifiable if ns in self._wanted]

    def __len__(self) -> int:
        return len(self._pending)

    def holds(self, document_id: str) -> bool:
        """Whether the document is queued."""
        return bool(self._pending) and self._pending.find(self._place(document_id)) is not None

    def workload(self, limit: int | None = None) -> "Workload":
        """The first `limit` documents, with those that share a text as one job."""
        by_text = Spool(Job, attrgetter("text_key"), islice(self._pending.sorted(), limit))
        jobs, asked = Spool(Job, attrgetter("place")), set()
        for _, twins in groupby(by_text.sorted(), attrgetter("text_key")):
            job = reduce(Job.joined_by, twins)
            asked.update(job.namespaces)
            jobs.add(job)
        return Workload(
            jobs, [ns for ns in self._session.registry.classifiable if ns.name in asked]
        )

    def _open_questions(self, document: Document, prior: Prior) -> list[Namespace]:
        questions = self.focus.questions(self._session.registry, document, prior)
        if self.focus.recheck or not (document.has_text and document.reachable):
            return questions
        return self.follower.questions(document, prior, questions)

    def _place(self, document_id: str) -> str:
        """The sort key: fewest failures first, so a few bad documents cannot stall every run."""
        return f"{self._attempts.get(document_id, 0):06} {document_id}"


@dataclass(frozen=True)
class Workload:
    """The jobs for one run of a classifier, and every namespace that they ask about."""

    jobs: Spool[Job]
    namespaces: list[Namespace]

    @classmethod
    def of(cls, jobs: Iterable[Job], namespaces: list[Namespace]) -> Self:
        """Return a workload of these jobs, in the order of their places."""
        return cls(Spool(Job, attrgetter("place"), jobs), namespaces)

    def batches(self, size: int) -> Iterator[list[Job]]:
        """Yield the jobs in order, so many at a time, and never those of two rounds together."""
        for _, jobs in groupby(self.jobs.sorted(), attrgetter("round")):
            yield from batched(jobs, size)
