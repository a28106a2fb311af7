"""`tagctl show`: a plan grouped by change, with what a reviewer should know before approving."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tagctl.bank.impact import Snapshot
from tagctl.classify.excerpt import excerpt
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.deployment.recall import RecallSettings
from tagctl.deployment.trust import open_plan
from tagctl.engine.fanout import READ_THREADS, Selection, for_each_target
from tagctl.engine.planning.planner import Planner
from tagctl.engine.planning.proposal import (
    Proposal,
    empty_proposal,
    impact_of,
    take_snapshot,
)
from tagctl.engine.planning.summary import PlanResult, summarise
from tagctl.engine.privacy.documents import PrivateDocuments
from tagctl.engine.privacy.texts import TextSource
from tagctl.engine.session import Listing, Session, open_session, open_store
from tagctl.errors import DocumentError, TagctlError
from tagctl.policy.change import Change, Origin
from tagctl.state.plans import Plan
from tagctl.targets import BankTarget, Target, is_glob

EXCERPT_CHARS = 400


@dataclass(frozen=True)
class Preview:
    """What a page shows of a document's text, or why it shows none."""

    text: str = ""
    remark: str | None = None


def show(
    deployment: Deployment, plan: Path | str, *, recall: Mapping[str, RecallFilter] | None = None
) -> PlanResult:
    """Summarise a saved plan. Its impact is worked out afresh, since the store may have changed.

    Args:
        deployment: The folder with the registry and the state.
        plan: A plan's file, or a target for its latest plan.
        recall: Recall filters, by name, to add to tagctl.toml's in the impact.
    """
    loaded, target = open_plan(deployment, plan)
    filters = RecallSettings(deployment, recall)
    proposal = for_each_target(
        Selection(target, deployment.banks_of_plan(loaded, target)),
        lambda one: _assessed(deployment, one, loaded.part(one), filters),
        empty_proposal(deployment, target),
    )
    return summarise(deployment, loaded, proposal)


def excerpts_for(deployment: Deployment, plan: Path | str) -> dict[tuple[str | None, str], Preview]:
    """The start of each document for which a plan has a classifier's tag, by bank and id."""
    loaded, target = open_plan(deployment, plan)
    previews: dict[tuple[str | None, str], Preview] = {}
    for one in deployment.banks_of_plan(loaded, target) if is_glob(target) else [target]:
        changes = [change for change in loaded.part(one).changes if change.only(Origin.MODEL).add]
        bank = one.bank if is_glob(target) and isinstance(one, BankTarget) else None
        if changes:
            found = _previews(deployment, one, changes)
            previews |= {(bank, c.id): each for c, each in zip(changes, found, strict=True)}
    return previews


def _previews(deployment: Deployment, target: Target, changes: list[Change]) -> list[Preview]:
    try:
        with (
            open_session(deployment, target, lock=False) as session,
            ThreadPoolExecutor(READ_THREADS) as pool,
        ):
            return list(pool.map(partial(_preview, session, TextSource(Planner(session))), changes))
    except TagctlError as error:
        return [Preview(remark=f"The store could not be read: {error}")] * len(changes)


def _preview(session: Session, texts: TextSource, change: Change) -> Preview:
    try:
        content = session.reader.content(change.id)
    except DocumentError as error:
        return Preview(remark=f"Its text could not be read: {error}.")
    if content is None:
        return Preview(remark="It is no longer in the store.")
    document, judged = content.document, texts.judge(content)
    # A tag that this plan gives it may be the one that makes it private.
    if judged.is_private or any(map(session.privacy.globs.covering_tag, change.add)):
        return Preview(remark="Private, so its text is left out.")
    is_outdated = change.content_hash not in (None, document.content_hash)
    remark = "Its text has changed since the plan was made." if is_outdated else None
    return Preview(excerpt(judged.text, EXCERPT_CHARS, document.heading), remark)


def _assessed(
    deployment: Deployment, target: Target, plan: Plan, filters: RecallSettings
) -> Proposal:
    changes = plan.changes
    with open_store(target) as reader:
        try:
            listing = Listing(PrivateDocuments(deployment, target).watch(reader.documents()))
            snapshot = take_snapshot(reader, target, filters, bool(changes))
        except TagctlError as error:
            listing, snapshot = Listing(()), Snapshot(failure=str(error))
    return Proposal(
        plan.header, changes, len(listing), *impact_of(snapshot, listing, changes, filters)
    )
