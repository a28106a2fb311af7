"""`tagctl sweep`: classify what is missing, then plan it or write it batch by batch."""

import copy
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from tagctl.classify.interface import Classifier
from tagctl.config import BUILTIN_MODEL, ClassifierSettings, Limits
from tagctl.engine.commons import READ_THREADS, Allowance, Commons
from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Figures, across, new_set_id
from tagctl.engine.plan_summary import save_and_summarise
from tagctl.engine.privacy import Glob, globs_of, warn_of_unmatched
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.proposal import Filters, Proposal, for_several, plan_path
from tagctl.engine.session import Listing, open_session
from tagctl.engine.sweep.result import SweepResult
from tagctl.engine.sweep.runner import Sweeper
from tagctl.engine.sweep.training import open_learner, settle_locally
from tagctl.engine.sweep.work_queue import choose_namespaces
from tagctl.engine.write.receipt import Receipt
from tagctl.errors import InputError, TagctlError
from tagctl.gate import request_permit, require_open
from tagctl.registry.model import Namespace
from tagctl.state.cursor import load_cursor
from tagctl.state.folder import StateFolder
from tagctl.targets import BankTarget, Target, is_glob


def sweep(
    deployment: Deployment,
    target: str | None = None,
    *,
    settings: ClassifierSettings | None = None,
    namespaces: Sequence[str] = (),
    limit: int | None = None,
    apply: bool = False,
    limits: Limits | None = None,
    redo: bool = False,
    recall: Filters | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
    progress: Progress = SILENT,
) -> SweepResult:
    resolved = deployment.target_or_glob(target)
    if apply and is_glob(resolved):
        require_open(deployment.root, None)
    elif apply:
        request_permit(deployment.root, resolved, None)
    settings = settings or deployment.config.classifier.overridden({})
    limits = limits or deployment.config.limits
    chosen = choose_namespaces(deployment.registry, namespaces)
    path = plan_path(deployment, out)
    with ExitStack() as stack:
        model = None
        if settings.model != BUILTIN_MODEL:
            from tagctl.classify.llm.classifier import LlmClassifier

            model = stack.enter_context(closing(LlmClassifier(settings)))
        # The learner computes rather than waits, so more threads would only contend.
        slots = threading.Semaphore(settings.concurrency if model else 1)
        job = _Sweep(
            deployment=deployment,
            settings=settings,
            chosen=chosen,
            model=model,
            limits=limits if apply else None,
            redo=redo,
            filters=deployment.recall_filters(recall),
            commons=Commons(Allowance(limit), slots),
            removals=Allowance(limits.max_removals),
        )
        if is_glob(resolved):
            result, proposal = job.of_banks(resolved, limit is not None, allow_empty, progress)
        else:
            result, proposal = job.of_one(resolved, allow_empty, progress)
    if path or not apply:
        result.plan = save_and_summarise(deployment, resolved, proposal, path)
    else:
        result.impact = proposal.impact
        result.warnings += proposal.warnings
    return result


@dataclass(frozen=True)
class _Sweep:
    deployment: Deployment
    settings: ClassifierSettings
    chosen: list[Namespace]
    model: Classifier | None
    limits: Limits | None
    """None for a dry run."""
    redo: bool
    filters: Filters
    commons: Commons
    removals: Allowance

    def of_one(
        self, target: Target, allow_empty: bool, progress: Progress
    ) -> tuple[SweepResult, Proposal]:
        deployment, settings, chosen = self.deployment, self.settings, self.chosen
        permit = request_permit(deployment.root, target, None) if self.limits else None
        with open_session(deployment, target, redo=self.redo, commons=self.commons) as session:
            listing = Listing(session.documents(allow_empty))
            # Among several banks, a glob need match in only one.
            globs = set() if self.commons.set_id else globs_of(deployment.config.privacy)
            warnings = warn_of_unmatched(session.unmatched_globs(globs, listing), progress)
            arguments = (session, listing, chosen, settings)
            # A copy has its own prompt, and shares the endpoint with its budget and its pace.
            classifier = copy.copy(self.model) or open_learner(
                *arguments, deployment.root, progress
            )
            name, saved = classifier.name, None
            if self.model and settings.local_first:
                learner = open_learner(*arguments, deployment.root, progress)
                name, saved = settle_locally(*arguments, learner)
            sweeper = Sweeper(session, listing, classifier, name, settings, chosen, progress)
            sweeper.result.calls_saved, sweeper.result.warnings = saved, warnings
            if permit and self.limits:
                proposal = sweeper.one_pass(permit, self.limits, self.removals, self.filters)
            else:
                proposal = sweeper.dry_run(self.filters)
        return sweeper.result, proposal

    def of_banks(
        self, glob: BankTarget, in_order: bool, allow_empty: bool, progress: Progress
    ) -> tuple[SweepResult, Proposal]:
        commons, settings = self.commons, self.settings
        commons.set_id = new_set_id()
        whole = SweepResult(
            str(glob), settings.model, usage=self.model.usage if self.model else None
        )
        whole.receipt = Receipt(commons.set_id) if self.limits else None
        plans, banks = for_several(self.deployment, glob), self.deployment.banks(glob)
        whole.warnings = warn_of_unmatched(self._globs_unmatched_in(banks), progress)

        def merge(bank: str, part: tuple[SweepResult, Proposal]) -> Figures:
            return {**plans.merge(bank, part[1]), **whole.merge(bank, part[0])}

        # Small banks fill the model's slots only side by side. A learner takes much memory.
        one_by_one = in_order or self.model is None or settings.local_first
        across(
            sorted(banks, key=self._failed_last_time),
            lambda bank: self.of_one(bank, True, SILENT),
            merge,
            whole,
            commons=commons,
            at_once=1 if one_by_one else min(settings.concurrency, 32) + READ_THREADS,
            progress=progress,
        )
        if isinstance(commons.model_fault, InputError) and not whole.classified and not self.limits:
            raise commons.model_fault  # A wrong key must not replace a good plan.
        whole.require_documents(glob, allow_empty)
        whole.errors.sort(key=lambda each: each.target or "")
        whole.warnings.sort(key=lambda each: each.target or "")
        return whole, plans

    def _globs_unmatched_in(self, banks: Sequence[BankTarget]) -> set[Glob]:
        globs = globs_of(self.deployment.config.privacy)
        for bank in banks:
            if not globs:
                break
            # A bank that fails here fails again in its turn, and is reported then.
            with suppress(TagctlError), open_session(self.deployment, bank, lock=False) as session:
                globs = session.unmatched_globs(globs, session.documents(allow_empty=True))
        return globs

    def _failed_last_time(self, bank: BankTarget) -> bool:
        """Such banks go last, so that they cannot use up every run's limit or budget."""
        with suppress(TagctlError, OSError):
            cursor = load_cursor(StateFolder(self.deployment.state_path(bank)).cursor_path)
            return bool(cursor and cursor.failed)
        return True
