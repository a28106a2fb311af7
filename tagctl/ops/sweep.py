"""`tagctl sweep`: classify what is missing, then plan it or write it batch by batch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tagctl.config import ClassifierSettings, Limits, RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.engine.fanout import READ_THREADS, Allowance, Selection, for_each_target
from tagctl.engine.planning.dependants import Dependants
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import empty_proposal, plan_path
from tagctl.engine.planning.summary import save_and_summarise
from tagctl.engine.privacy.typos import GlobCheck, check_globs
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.recall import Recaller, failure_of, guard_warnings
from tagctl.engine.session import Listing, Session, open_session, require_matches_in
from tagctl.engine.sweep.classifiers import open_chat_model
from tagctl.engine.sweep.dispatcher import ModelShare
from tagctl.engine.sweep.focus import Focus, choose_namespaces
from tagctl.engine.sweep.result import Outcome, SweepResult
from tagctl.engine.sweep.runner import Sweeper, SweepOptions
from tagctl.engine.write.receipt import Receipt
from tagctl.engine.write.run import WriteLimits
from tagctl.errors import InputError, TagctlError
from tagctl.findings import Finding
from tagctl.gate import is_guarded, request_permit, require_open
from tagctl.policy.change import Change
from tagctl.policy.selector import Selector
from tagctl.reconcile.editor import NO_REQUESTS
from tagctl.registry.model import Registry
from tagctl.state.cursor import load_cursor
from tagctl.state.folder import StateFolder
from tagctl.stores.interface import HasFacts
from tagctl.targets import Target, is_glob

_MOST_BANKS_AT_THE_MODEL = 32


def sweep(
    deployment: Deployment,
    target: str | None = None,
    *,
    settings: ClassifierSettings | None = None,
    namespaces: Sequence[str] = (),
    ids: Sequence[str] = (),
    tags: Sequence[str] = (),
    sample: int | None = None,
    recheck: bool = False,
    changed: bool = False,
    limit: int | None = None,
    apply: bool = False,
    limits: Limits | None = None,
    redo: bool = False,
    recall: Mapping[str, RecallFilter] | None = None,
    out: Path | str | None = None,
    allow_empty: bool = False,
    progress: Progress = SILENT,
) -> SweepResult:
    """Have a classifier fill the gaps in a target's tags, and plan or write the changes.

    Args:
        deployment: The folder with the registry and the state.
        target: A store, a glob of banks or a name in tagctl.toml. By default, `default_target`.
        settings: Which classifier to ask, and how. By default, tagctl.toml's.
        namespaces: The namespaces to fill. By default, all that a model may set.
        ids: Take only documents whose id matches one of these globs.
        tags: Take only documents that have all of these tags, or globs of tags.
        sample: Take so many of the documents that have a question, at random.
        recheck: Ask about the values that documents already have in `namespaces`.
        changed: Recheck only texts that have changed since they were tagged.
        limit: Take at most this many documents.
        apply: Write each batch as it is classified. The gate must be open.
        limits: The bounds on writing. By default, tagctl.toml's.
        redo: Propose again what a person reverted or removed.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
        out: Where to save the plan. By default, the state folder, unless `apply` is set.
        allow_empty: Accept a target with no documents.
        progress: Told how the run is getting on.
    """
    if recheck and apply:
        raise InputError(
            "--recheck always makes a plan. Leave out --apply, read it, then apply it."
        )
    resolved = deployment.target_or_glob(target)
    if apply and is_glob(resolved):
        require_open(deployment.root, None)
    elif apply:
        request_permit(deployment.root, resolved, None)
    settings = settings or deployment.config.classifier.overridden({})
    chosen = choose_namespaces(deployment.registry, namespaces)
    focus = Focus(chosen, Selector(tuple(ids), tuple(tags)), sample, recheck, changed)
    path, filters = plan_path(deployment, out), RecallSettings(deployment, recall)

    with open_chat_model(settings) as model:
        selection = Selection.of(deployment, resolved)
        selection.banks = sorted(selection.banks, key=lambda b: _failed_last_time(deployment, b))
        if selection.is_glob:
            require_matches_in(selection.banks, deployment.registry, focus.selector)
        # The learner computes rather than waits, so more threads would only contend.
        share = ModelShare(settings.concurrency if model else 1, selection.interruption)
        options = SweepOptions(
            deployment.root, settings, focus, model, share, Allowance(limit), filters
        )
        bounds = WriteLimits(selection, limits or deployment.config.limits)

        def sweep_one(one: Target) -> SweepResult:
            permit = request_permit(deployment.root, one, None) if apply else None
            filters.tests_for(one)  # So that a fault in them stops it before it writes.
            own_progress = SILENT if selection.is_glob else progress
            with open_session(deployment, one) as session:
                standing = focus.standing(session, settings.precision, writes=apply)
                planner = Planner(session, redo=redo, standing=standing)
                listing = Listing(planner.documents(allow_empty or selection.is_glob))
                warnings = []
                if not selection.is_glob:
                    focus.selector.require_matches(session.registry, listing)
                    warnings = check_globs(planner, listing, progress)
                warnings += guard_warnings(deployment.root, session.reader, one)
                carried = _carry_renames(deployment, planner, focus, warnings)
                sweeper = Sweeper(planner, listing, carried, options, own_progress)
                part = sweeper.write(permit, bounds) if permit else sweeper.plan(selection.set_id)
                if apply:
                    _run_recall_tests(session, listing, filters, part)
            part.warnings[:0] = warnings
            part.is_guarded = is_guarded(deployment.root, one)
            return part

        total = SweepResult(str(resolved), settings.model, usage=model.usage if model else None)
        total.proposal = empty_proposal(deployment, resolved)
        if selection.set_id:
            total.applied = Receipt(selection.set_id) if apply else None
            total.warnings = _check_globs_in_banks(deployment, selection, progress)
        at_once = 1 if limit is not None else _banks_at_once(options)
        result = for_each_target(selection, sweep_one, total, at_once=at_once, progress=progress)

    if isinstance(share.stopped, InputError) and not (result.classified or apply):
        raise share.stopped  # A wrong key must not replace a good plan.
    selection.require_documents(result, allow_empty)
    result.errors.sort(key=lambda each: each.target or "")
    result.warnings.sort(key=lambda each: each.target or "")
    if not result.had_questions:
        result.notes.insert(0, _why_nothing_was_asked(result, focus, deployment.registry))
    proposal = result.proposal or total.proposal
    result.impact = proposal.impact
    if path or not apply:
        result.plan = save_and_summarise(deployment, resolved, proposal, path)
    result.warnings += result.plan.warnings if result.plan else proposal.warnings
    return result


def _carry_renames(
    deployment: Deployment, planner: Planner, focus: Focus, warnings: list[Finding]
) -> list[Change]:
    """Return the changes to what names tags on the server, and add its warnings to `warnings`."""
    if focus.recheck or focus.selector or focus.sample:
        return []
    session = planner.session
    dependants = Dependants.read(session.reader, session.registry, NO_REQUESTS)
    changes = dependants.changes(planner, deployment.contract_for(session.target), NO_REQUESTS)
    warnings += dependants.warnings
    return changes


def _run_recall_tests(
    session: Session, listing: Listing, settings: RecallSettings, result: SweepResult
) -> None:
    """Add the tests that fail to the result. They cost too much for a sweep that wrote nothing."""
    if not isinstance(session.reader, HasFacts) or result.stopped:
        return
    tests = settings.tests_for(session.target)
    if tests and not result.changes:
        result.notes.append("The recall tests were not run, since nothing was written.")
    elif tests:
        recaller = Recaller(session.registry, session.reader, session.target)
        try:
            outcomes = recaller.run(tests, {document.id for document in listing})
        except TagctlError as error:
            message = f"the recall tests could not be run: {error}"
            result.warnings.append(Finding("tests-not-run", "warning", message))
        else:
            result.failing_tests = [failure_of(t, why, settings.path) for t, why in outcomes if why]


def _why_nothing_was_asked(result: SweepResult, focus: Focus, registry: Registry) -> str:
    if not registry.classifiable:
        return (
            "Nothing was asked: a classifier needs a namespace with `set_by: model` and described "
            "values, and the registry has none. It cannot give bare tags."
        )
    names = " or ".join(namespace.name for namespace in focus.chosen)
    outcomes = result.outcomes
    if outcomes[Outcome.CONFIRMED] or outcomes[Outcome.DISPUTED]:
        return "Nothing was asked, since this classifier's earlier answers still hold."
    if focus.changed:
        why = f"no text is known to have changed since tagctl gave it a {names}"
    elif focus.recheck:
        why = f"no document has a {names} that a classifier may change, and has not judged"
    elif outcomes[Outcome.DEFERRED]:
        why = "the documents that need work are still in use"
    elif outcomes[Outcome.UNDECIDED]:
        why = "the documents with gaps were asked about before, and their texts have not changed"
    else:
        why = f"no document that a classifier may read lacks {names or 'a tag that it needs'}"
    note = f"Nothing was asked: {why}."
    gaps = {name: count for name, count in result.gaps.most_common() if name not in names.split()}
    if gaps and not focus.recheck:
        counts = ", ".join(f"{name} ({count:,})" for name, count in gaps.items())
        note += f" Some lack {counts}. To fill those, pass --namespace {next(iter(gaps))}."
    return note


def _banks_at_once(options: SweepOptions) -> int:
    """Small banks fill a chat model's slots only side by side. A learner takes much memory."""
    if options.chat_model is None or options.settings.local_first:
        return 1
    return min(options.settings.concurrency, _MOST_BANKS_AT_THE_MODEL) + READ_THREADS


def _check_globs_in_banks(
    deployment: Deployment, selection: Selection, progress: Progress
) -> list[Finding]:
    """Check the privacy globs before any bank is swept. A glob need match in only one."""
    check = GlobCheck(deployment.config.privacy)
    for bank in selection.banks:
        if not check.unmatched:
            break
        # A bank that fails here fails again in its turn, and is reported then.
        with suppress(TagctlError), open_session(deployment, bank, lock=False) as session:
            planner = Planner(session)
            check.look_at(planner, planner.documents(allow_empty=True))
    return check.conclude(progress)


def _failed_last_time(deployment: Deployment, bank: Target) -> bool:
    """Whether a bank should go last, so that it cannot use up every run's limit or budget."""
    try:
        cursor = load_cursor(StateFolder(deployment.state_path(bank)).cursor_path)
    except (TagctlError, OSError):
        return True
    return bool(cursor and cursor.failed)
