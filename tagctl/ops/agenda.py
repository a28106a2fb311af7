"""Which documents a sweep asks about, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby, islice
from operator import attrgetter

from tagctl.errors import InputError, did_you_mean
from tagctl.findings import Finding
from tagctl.ops.session import Session
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.policy.plan import questions_for
from tagctl.registry.model import Namespace, Registry
from tagctl.spool import Spool, batched


@dataclass(slots=True)
class Job:
    """One text to classify, and every document that has it."""

    text_hash: str
    ids: list[str]
    namespaces: list[str]
    place: str = ""

    def joined_by(self, twin: "Job") -> "Job":
        self.ids += twin.ids
        self.namespaces += [name for name in twin.namespaces if name not in self.namespaces]
        return self


class Agenda:
    def __init__(
        self,
        session: Session,
        documents: Iterable[Document],
        chosen: Sequence[Namespace],
        askable: Sequence[Namespace],
    ) -> None:
        self.obstacles: list[Finding] = []
        self._registry = registry = session.registry
        self._attempts = {each.document: each.attempts for each in session.state.failures.all()}
        self._pending = Spool(Job, attrgetter("place"))
        wanted: set[Namespace] = set()
        for document in filter(session.may_classify, documents):
            questions = questions_for(registry, document, session.known(document), chosen)
            if questions and (found := list(obstacles(document))):
                self.obstacles += found
                continue
            wanted.update(questions)
            if names := [namespace.name for namespace in questions if namespace in askable]:
                place = self._place(document.id)
                self._pending.add(Job(document.content_hash, [document.id], names, place))
        self.wanted = [namespace for namespace in registry.classifiable if namespace in wanted]
        """The namespaces with gaps, whether or not the classifier can answer them."""

    def __len__(self) -> int:
        return len(self._pending)

    def holds(self, document_id: str) -> bool:
        return bool(self._pending) and self._pending.find(self._place(document_id)) is not None

    def workload(self, limit: int | None = None) -> "Workload":
        """The first `limit` documents, with those that share a text as one job."""
        by_text = Spool(Job, attrgetter("text_hash"), islice(self._pending.sorted(), limit))
        jobs, asked = Spool(Job, attrgetter("place")), set()
        for _, twins in groupby(by_text.sorted(), attrgetter("text_hash")):
            job = reduce(Job.joined_by, twins)
            asked.update(job.namespaces)
            jobs.add(job)
        return Workload(jobs, [ns for ns in self._registry.classifiable if ns.name in asked])

    def _place(self, document_id: str) -> str:
        """Documents that have failed least come first, so a few bad ones cannot stall every run."""
        return f"{self._attempts.get(document_id, 0):06} {document_id}"


@dataclass(frozen=True)
class Workload:
    jobs: Spool[Job]
    namespaces: list[Namespace]

    def batches(self, size: int) -> Iterator[list[Job]]:
        return batched(self.jobs.sorted(), size)


def choose_namespaces(registry: Registry, names: Iterable[str]) -> list[Namespace]:
    classifiable = [namespace.name for namespace in registry.classifiable]
    chosen = []
    for name in names:
        namespace = registry.find_namespace(name)
        if namespace is None:
            hint = did_you_mean(name, classifiable)
            raise InputError(f'--namespace: the registry has no namespace "{name}".{hint}')
        if not namespace.offered:
            raise InputError(
                f"--namespace: a model may not set {namespace.name}. "
                f"It may set {', '.join(classifiable) or 'nothing in this registry'}."
            )
        chosen.append(namespace)
    return list(dict.fromkeys(chosen))
