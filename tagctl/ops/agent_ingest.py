"""The MCP tool `ingest`: store an agent's text as a page. Its tags are no decision."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic, sleep

from tagctl.deployment.deployment import Deployment
from tagctl.engine.ingest import MAX_BYTES, Draft, Drafter, store_drafts
from tagctl.engine.progress import SILENT
from tagctl.engine.session import open_session
from tagctl.engine.write.receipt import Receipt
from tagctl.errors import Incomplete, InputError
from tagctl.findings import Finding
from tagctl.gate import request_permit
from tagctl.policy.author import AGENT, AGENT_RUN
from tagctl.policy.typed_tags import current_tag, why_not_for_agents
from tagctl.reconcile.page import id_for
from tagctl.registry.model import Registry
from tagctl.state.folder import StateFolder
from tagctl.util.files import MEGABYTE, plain_line_ends

LOCK_WAIT_SECONDS = 20
# An agent may make several calls at once, which would all find the target's lock free.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class StoredPage:
    """A page that has been read back from the bank."""

    draft: Draft
    receipt: Receipt
    warnings: list[Finding]


def agent_ingest(
    deployment: Deployment,
    target: str | None,
    content: str,
    *,
    title: str | None = None,
    id: str | None = None,
    tags: Sequence[str] = (),
    replace: bool = False,
) -> StoredPage:
    """Store a text with its tags through the gate. Raises unless it has been read back."""
    resolved, page_id = deployment.target(target), _page_id(title, id)
    given, text = _given(deployment.registry, tags), _text(content)
    permit = request_permit(deployment.root, resolved, None)
    # Nobody would be there for the answer after a wait for the server's backlog.
    limits = deployment.config.limits.model_copy(update={"max_wait": timedelta(0)})
    folder = StateFolder(deployment.state_path(resolved))
    with _turn(folder), open_session(deployment, resolved) as session:
        drafter = Drafter(
            session, AGENT, given, title, may_replace=replace, is_named=id is not None
        )
        try:
            draft = drafter.draft(page_id, text)
        except InputError as error:
            raise InputError(f"{error} Nothing was sent.") from None
        writes = store_drafts(session, permit, limits, [draft], AGENT_RUN, SILENT)
    if writes.stopped:
        raise writes.stopped
    if problem := next(iter(writes.receipt.problems), None):
        raise Incomplete(
            f'"{page_id}" is not confirmed as stored ({problem.result}): {problem.message}. '
            "It is safe to make the same call again later."
        )
    return StoredPage(draft, writes.receipt, drafter.warnings)


def _page_id(title: str | None, id: str | None) -> str:
    for name, text in (("title", title), ("id", id)):
        if text is not None and not (text.strip() and text.isprintable()):
            raise InputError(f"`{name}` must be one line of text, and not empty.")
    if page_id := id or id_for(title or ""):
        return page_id
    raise InputError("give the page a `title` or an `id`.")


def _given(registry: Registry, tags: Sequence[str]) -> list[str]:
    """The tags in the registry's spelling. One error names all that are refused."""
    given, problems = [], []
    for tag in dict.fromkeys(tags):
        if problem := why_not_for_agents(registry, tag):
            problems.append(f"`tags`: {problem}.")
            continue
        try:
            given.append(current_tag(registry, tag, "`tags`"))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(" ".join([*problems, "Nothing was sent."]))
    return list(dict.fromkeys(given))


def _text(content: str) -> str:
    """The text as `tagctl ingest` would read it from a file."""
    if len(content.encode()) > MAX_BYTES:
        raise InputError(f"`content` is over the limit of {MAX_BYTES // MEGABYTE} MB. Split it.")
    return plain_line_ends(content.removeprefix("\ufeff"))


@contextmanager
def _turn(folder: StateFolder) -> Iterator[None]:
    """Wait a little for this process's other calls, and for any run that holds the lock."""
    deadline = monotonic() + LOCK_WAIT_SECONDS
    busy = Incomplete(
        "another tagctl run, such as a sweep or an earlier ingest, is working on this bank. "
        "Nothing was sent. Try again in a few minutes."
    )
    if not _ONE_AT_A_TIME.acquire(timeout=LOCK_WAIT_SECONDS):
        raise busy
    try:
        while folder.is_busy():
            if monotonic() > deadline:
                raise busy
            sleep(0.2)
        yield
    finally:
        _ONE_AT_A_TIME.release()
