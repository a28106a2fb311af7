"""`sweep --show-prompt` and `--estimate`: what a sweep would ask. Nothing is sent or planned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from tagctl.classify.interface import Usage
from tagctl.classify.llm.dialect import Dialect
from tagctl.classify.llm.meter import estimate_prompt
from tagctl.classify.llm.prompt import Prompt, Question, split_by_size
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Allowance, Figures, Selection, Summed, for_each_target, of_bank
from tagctl.engine.planning.planner import Planner
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.privacy.typos import GlobCheck
from tagctl.engine.progress import SILENT
from tagctl.engine.session import Listing, open_session, require_matches_in
from tagctl.engine.sweep.exam import Exam
from tagctl.engine.sweep.focus import Focus, choose_namespaces
from tagctl.engine.sweep.work_queue import Round, Workload, WorkQueue
from tagctl.findings import Finding
from tagctl.policy.selector import Selector
from tagctl.targets import Target


@dataclass
class PreviewResult(Summed):
    """What a sweep would send to a model."""

    JSON_KEYS = (
        "model server=usage.server documents test_documents calls=usage.calls "
        "prompt_tokens=usage.prompt_tokens reply_tokens=usage.reply_tokens cost=usage.cost "
        "requests warnings targets failures"
    )

    model: str
    usage: Usage
    """Retries, a model's thinking and what `local_first` would save are not counted."""
    listed: int = 0
    documents: int = 0
    """Those that would be classified."""
    test_documents: int = 0
    """Those that would be sent, or sent again, only to test the model."""
    requests: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    def merge(self, bank: str, part: "PreviewResult") -> Figures:
        """Add one bank's result to this sum, and return the figures to list for it."""
        self.add_counts(part, ("listed", "documents", "test_documents"))
        self.requests += part.requests
        self.warnings += of_bank(bank, part.warnings)
        self.usage.calls += part.usage.calls
        self.usage.prompt_tokens += part.usage.prompt_tokens
        self.usage.reply_tokens += part.usage.reply_tokens
        return {"documents": part.listed, "to_classify": part.documents, "calls": part.usage.calls}


def preview(
    deployment: Deployment,
    target: str | None,
    settings: ClassifierSettings,
    *,
    with_requests: bool,
    namespaces: Sequence[str] = (),
    ids: Sequence[str] = (),
    tags: Sequence[str] = (),
    sample: int | None = None,
    recheck: bool = False,
    changed: bool = False,
    limit: int | None = None,
    allow_empty: bool = False,
) -> PreviewResult:
    """Count the calls and tokens that a sweep would spend, and with `with_requests` list them."""
    chosen = choose_namespaces(deployment.registry, namespaces)
    focus = Focus(chosen, Selector(tuple(ids), tuple(tags)), sample, recheck, changed)
    askable, allowance = focus.chosen or deployment.registry.classifiable, Allowance(limit)
    selection = Selection.of(deployment, deployment.target_or_glob(target))
    if selection.is_glob:
        require_matches_in(selection.banks, deployment.registry, focus.selector)
    glob_check = GlobCheck(deployment.config.privacy)

    def blank() -> PreviewResult:
        return PreviewResult(settings.model, Usage(price=settings.prices.get(settings.model)))

    def preview_one(one: Target) -> PreviewResult:
        result = blank()
        with open_session(deployment, one, lock=False) as session:
            standing = focus.standing(session, settings.precision, writes=False)
            planner = Planner(session, standing=standing)
            planner = planner.with_models(dict.fromkeys(askable, settings.model))
            texts = TextSource(planner)
            listing = Listing(planner.documents(allow_empty or selection.is_glob))
            glob_check.look_at(planner, listing)
            if not selection.is_glob:
                focus.selector.require_matches(session.registry, listing)
            selected = focus.select(planner, listing)
            documents = (each for each in listing if selected is None or each.id in selected)
            queue = WorkQueue(planner, texts, focus, askable).fill(documents)
            result.listed = len(listing)
            workload = queue.workload(allowance.take(len(queue)))
            test = Workload.of([], [])
            if settings.model != BUILTIN_MODEL:
                test = Exam(planner, listing, workload, settings).workload()
            for round, question in _questions(texts, test, workload, settings):
                _count(question, round, settings, result)
                if with_requests:
                    request = Dialect().request(settings, question, settings.max_reply_tokens)
                    result.requests.append(request)
        result.warnings = planner.unread_warnings()
        return result

    whole = for_each_target(selection, preview_one, blank(), at_once=1)
    selection.require_documents(whole, allow_empty)
    whole.warnings += glob_check.conclude(SILENT)
    return whole


def _questions(
    source: TextSource, test: Workload, work: Workload, settings: ClassifierSettings
) -> Iterator[tuple[Round, Question]]:
    """Yield the test's questions and then the sweep's, which does not repeat the test's."""
    prompt, most = Prompt(work.namespaces, settings), settings.max_document_chars
    answered = {job.text_key for job in test.jobs if job.round == Round.FIRST}
    for batch in chain(test.batches(settings.batch_size), work.batches(settings.batch_size)):
        round = batch[0].round
        jobs = [job for job in batch if round != Round.SWEEP or job.text_key not in answered]
        texts = list(filter(None, (source.text_of(job.ids[0], most) for job in jobs)))
        for part in split_by_size(texts, settings.max_batch_chars):
            yield round, prompt.question([texts[position] for position in part])


def _count(
    question: Question, round: Round, settings: ClassifierSettings, result: PreviewResult
) -> None:
    if round == Round.SECOND:
        result.test_documents += question.documents
    else:
        result.documents += question.documents
    if settings.model != BUILTIN_MODEL:
        result.usage.calls += 1
        result.usage.prompt_tokens += estimate_prompt(question.messages)
        result.usage.reply_tokens += question.reply_tokens
