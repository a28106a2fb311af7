"""`tagctl eval`: hide the tags that people gave, classify, and score. Nothing is written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagctl.classify.interface import Answer, Classifier, TransportError, Usage
from tagctl.classify.learner import shortfall
from tagctl.classify.learner.classifier import Learner
from tagctl.classify.learner.examples import MAX_EXAMPLES, Example, example_from, gaps_in, sample
from tagctl.classify.scores import Score
from tagctl.config import BUILTIN_MODEL, ClassifierSettings
from tagctl.deployment.deployment import Deployment
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.standing import best_guess
from tagctl.engine.privacy.texts import Excerpt, TextSource
from tagctl.engine.privacy.typos import check_globs
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Listing, open_session
from tagctl.engine.sweep.classifiers import load_texts, open_chat_model
from tagctl.engine.sweep.dispatcher import Dispatcher, ModelShare
from tagctl.engine.sweep.focus import choose_namespaces
from tagctl.engine.sweep.work_queue import Job, Workload
from tagctl.errors import Incomplete, InputError, TagctlError
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.selector import Selector
from tagctl.policy.verdict import Labelled, Undecided
from tagctl.registry.model import Namespace, Registry
from tagctl.util.spool import Spool

FOLDS = 5
# The density of examples below which a test on them says little of a document.
_THIN = 0.5
_TYPICAL_EXAMPLES = (
    "most of these tags come from `label`, which asks about typical documents, so the scores may "
    "not hold for the rest. To measure those, sweep and then run `tagctl review PLAN --sample 30`"
)
_UNKNOWN_AUTHORS = (
    "state/ has no record of a write to this store, so every tag is taken for a person's. If a "
    "classifier wrote some, it is being scored against itself: use the state/ that wrote them"
)


@dataclass(frozen=True, slots=True)
class Doubt:
    """A document whose tags in a namespace share nothing with what a classifier chose."""

    document: str
    tags: list[str]
    suggested: list[str]
    confidence: float | None


@dataclass
class Trial:
    """One classifier's scores, at one batch size."""

    JSON_KEYS = "model server batch_size overall namespaces usage=spent doubts stopped"

    model: str
    batch_size: int | None
    namespaces: dict[str, Score] = field(default_factory=dict)
    overall: Score = field(default_factory=Score)
    usage: Usage | None = None
    doubts: list[Doubt] = field(default_factory=list)
    stopped: TagctlError | None = None

    @property
    def spent(self) -> Usage:
        """The usage, which for the learner is none at all."""
        return self.usage or Usage()

    @property
    def server(self) -> str | None:
        """The base URL that texts were sent to. None for the learner, which sends nothing."""
        return self.usage.server if self.usage else None


@dataclass
class EvalResult:
    """A trial for each contender, all on the same documents."""

    target: str
    documents: int
    trials: list[Trial]
    warnings: list[Finding] = field(default_factory=list)

    def below(self, precision: float) -> Iterator[tuple[Trial, str]]:
        """Where a classifier is too often wrong. One that chose nothing has shown no precision."""
        for trial in self.trials:
            if trial.overall.precision is None:
                yield trial, "any namespace"
            for name, score in trial.namespaces.items():
                if score.precision and score.precision.value < precision:
                    yield trial, name


def evaluate(
    deployment: Deployment,
    target: str | None = None,
    *,
    contenders: Sequence[ClassifierSettings] = (),
    namespaces: Sequence[str] = (),
    ids: Sequence[str] = (),
    tags: Sequence[str] = (),
    limit: int | None = None,
    progress: Progress = SILENT,
) -> EvalResult:
    """Score classifiers on the documents that people have tagged. No answer is cached.

    Args:
        deployment: The folder with the registry and the state.
        target: A store, or a name in tagctl.toml. By default, `default_target`.
        contenders: The classifiers to try, each on the same documents. By default, tagctl.toml's.
        namespaces: The namespaces to score. By default, all that a model may set.
        ids: Score only documents whose id matches one of these globs.
        tags: Score only documents that have all of these tags, or globs of tags.
        limit: Score at most this many documents.
        progress: Told how the run is getting on.
    """
    registry = deployment.registry
    contenders = contenders or [deployment.config.classifier.overridden({})]
    chosen = choose_namespaces(registry, namespaces)
    wanted = chosen or registry.classifiable
    with open_session(deployment, deployment.target(target), lock=False) as session:
        planner = Planner(session)
        source, listing = TextSource(planner), Listing(planner.documents(allow_empty=False))
        selector = Selector(tuple(ids), tuple(tags))
        selector.require_matches(registry, listing)
        warnings = check_globs(planner, listing, progress)

        def examples_in(documents: Iterable[Document]) -> list[Example]:
            found = (
                example_from(registry, each, planner.prior(each), chosen, any_classifier=True)
                for each in filter(source.may_classify, documents)
            )
            return sample(filter(None, found))

        # The learner trains on the whole store, whichever documents it is tested on.
        examples = tests = examples_in(listing)
        if selector:
            tests = examples_in(each for each in listing if selector.takes(registry, each))
            tested = {example.text_key for example in tests}
            others = (each for each in examples if each.labels and each.text_key not in tested)
            examples = [*tests, *(replace(each, gaps=()) for each in others)]
        to_load = [example.id for example in examples]
        loaded = load_texts(source, contenders[0].max_document_chars, progress, to_load)
        has_journal = session.state.journal.written_ids() != []
    warnings += planner.unread_warnings()
    if sum(bool(each.labels) for each in examples) >= MAX_EXAMPLES:
        message = f"at most {MAX_EXAMPLES:,} tagged documents are used, the same ones on each run"
        warnings.append(Finding("sampled", "warning", message))
    texts = {id: text for id, text in zip(to_load, loaded, strict=True) if text}
    examples = sorted((e for e in examples if e.id in texts), key=lambda each: each.text_key)
    test_ids = {each.id for each in tests if any(each.labels.get(ns.name) for ns in wanted)}
    scored = [each for each in examples if each.id in test_ids][:limit]
    if not scored:
        names = ", ".join(each.name for each in wanted) or "it has none"
        raise InputError(
            f"{session.target} has no tags to test on in the namespaces that a model may "
            f"set ({names}), other than a classifier's own. `tagctl label` gives it some."
        )
    asked = [
        namespace for namespace in wanted if any(each.labels.get(namespace.name) for each in scored)
    ]
    bench = _Bench(registry, examples, scored, texts, asked, deployment.root, progress)
    trials = [bench.run(each) for each in contenders]
    warnings += bench.unlike_a_sweep()
    if 2 * sum(bool(each.asked) for each in scored) > len(scored):
        warnings.append(Finding("typical-examples", "warning", _TYPICAL_EXAMPLES))
    if not (has_journal or all(each.is_a_persons for each in scored)):
        warnings.append(Finding("unknown-authors", "warning", _UNKNOWN_AUTHORS))
    return EvalResult(str(session.target), len(scored), trials, warnings)


@dataclass
class _Bench:
    """The documents on which each contender is tried."""

    registry: Registry
    examples: list[Example]
    """With a sample of the documents that a sweep would take."""
    scored: list[Example]
    texts: Mapping[str, str]
    asked: list[Namespace]
    root: Path
    progress: Progress

    def run(self, settings: ClassifierSettings) -> Trial:
        is_learner = settings.model == BUILTIN_MODEL
        trial = Trial(settings.model, None if is_learner else settings.batch_size)
        trial.namespaces = {namespace.name: Score() for namespace in self.asked}
        self.progress.start(
            "Testing the learner" if is_learner else "Testing a model", len(self.scored)
        )
        answers: dict[str, Answer] = {}
        try:
            with open_chat_model(settings) as model:
                if model:
                    trial.usage = model.usage
                    self._ask(model, self.scored, settings, answers)
                else:
                    self._cross_validate(settings, answers)
        except Incomplete as error:
            trial.stopped = error
        for example in (each for each in self.scored if each.id in answers):
            self._score(trial, example, answers[example.id], settings.precision)
        if not trial.stopped and trial.overall.failures == trial.overall.documents:
            trial.stopped = Incomplete("no call gave a usable answer, so nothing was scored.")
        trial.doubts = sorted(trial.doubts, key=lambda each: -(each.confidence or 0))
        return trial

    def unlike_a_sweep(self) -> Iterator[Finding]:
        """Warn where the tagged documents do not stand for those that lack a namespace."""
        from tagctl.classify.learner.training import Training

        swept = [each for each in self.asked if gaps_in(self.examples, each)]
        if not swept:
            return
        texts = [self.texts[each.id] for each in self.examples]
        training = Training(self.examples, texts, swept, ClassifierSettings(), self.root)
        for namespace in swept:
            density = training.density(namespace)
            causes = {
                "unlike-a-sweep": shortfall.unlike_the_examples(
                    self.examples, texts, namespace, density, _THIN
                ),
                "untested-value": shortfall.values_without_examples(self.examples, namespace),
            }
            for code, cause in causes.items():
                if cause:
                    message = f"{cause} These scores say nothing of those: `tagctl label` some"
                    yield Finding(code, "warning", message)

    def _as_untagged(self, example: Example) -> Example:
        """A test document as a sweep would meet it: with no tag that a model may set."""
        prefixes = tuple(each.tag("") for each in self.registry.classifiable)
        tags = tuple(tag for tag in example.tags if not tag.startswith(prefixes))
        gaps = tuple(each.name for each in self.asked)
        return Example(example.id, example.text_key, {}, gaps=gaps, tags=tags)

    def _cross_validate(self, settings: ClassifierSettings, answers: dict[str, Answer]) -> None:
        for fold in range(FOLDS):
            hidden = self.scored[fold::FOLDS]
            ids = {each.id for each in hidden}
            others = (each for each in self.examples if each.labels and each.id not in ids)
            training = [*(replace(e, gaps=()) for e in others), *map(self._as_untagged, hidden)]
            learner = Learner(
                training, lambda ids: [self.texts[id] for id in ids], settings, self.root
            )
            if hidden:
                self._ask(learner, hidden, settings.model_copy(update={"batch_size": 200}), answers)

    def _ask(
        self,
        classifier: Classifier,
        examples: list[Example],
        settings: ClassifierSettings,
        answers: dict[str, Answer],
    ) -> None:
        """Add each example's answer to `answers`. Raises what stops a sweep, as that would."""
        jobs = Spool(Job, items=(Job(each.text_key, [each.id], []) for each in examples))
        share = ModelShare(settings.concurrency)
        with Dispatcher(classifier, settings, share, self._excerpt, state=None) as dispatcher:
            dispatcher.start(Workload(jobs, self.asked))
            for outcome in dispatcher.outcomes():
                answers |= outcome.answers
                self.progress.advance(len(outcome.reached))
        if dispatcher.stopped:
            raise dispatcher.stopped

    def _excerpt(self, document_id: str, _max_chars: int) -> Excerpt:
        """The text as it was read at the start, so that every contender has the same."""
        return Excerpt(Document(document_id, (), document_id), self.texts[document_id])

    def _score(self, trial: Trial, example: Example, answer: Answer, precision: float) -> None:
        """Score one answer, but not in a namespace where the document has no tag to compare."""
        for namespace in self.asked:
            truth = example.labels.get(namespace.name)
            if not truth:
                continue
            verdict = None
            if not isinstance(answer, TransportError):
                verdict = answer.get(namespace.name, Undecided())
                if not precision:
                    verdict = best_guess(verdict)
            trial.namespaces[namespace.name].add(truth, verdict)
            trial.overall.add(truth, verdict)
            if isinstance(verdict, Labelled) and not set(truth) & set(verdict.values):
                tags = [namespace.tag(value) for value in truth]
                suggested = [namespace.tag(value) for value in verdict.values]
                sure = max(verdict.confidence.values(), default=None)
                trial.doubts.append(Doubt(example.id, tags, suggested, sure))
