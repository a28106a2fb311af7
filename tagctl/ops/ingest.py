"""`tagctl ingest`: store pages in a bank with their tags, each in one retain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Summed
from tagctl.engine.ingest import MAX_BYTES, Draft, Drafter, store_drafts
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import open_session
from tagctl.engine.write.receipt import Receipt
from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.gate import request_permit
from tagctl.policy.author import PERSON
from tagctl.policy.typed_tags import current_tag
from tagctl.reconcile.page import INGEST, id_for
from tagctl.state.journal import WROTE
from tagctl.state.pages import PageArchive
from tagctl.util.files import UnreadableFile, display_path, read_text, resolve


@dataclass(frozen=True)
class PlannedPage(Draft):
    """One file, and what is sent for it."""

    JSON_KEYS = "file id action tags removed characters"

    file: Path

    @property
    def removed(self) -> tuple[str, ...]:
        """The old page's tags that it does not keep."""
        return self.change.remove

    @property
    def characters(self) -> int:
        """The length of its text."""
        return len(self.page.text or "")


@dataclass
class IngestResult(Summed):
    """The pages, and with `apply` what became of them."""

    JSON_KEYS = "target pages saved_in warnings applied stopped"

    target: str
    pages: list[PlannedPage]
    saved_in: Path
    """The folder that keeps the text of a replaced page, for its owner alone to read."""
    warnings: list[Finding] = field(default_factory=list)
    applied: Receipt | None = None
    """The counts of `apply`, if anything was to be sent."""
    stopped: TagctlError | None = None
    is_revertible: bool = False
    """Whether the run stored a page, or took one over from a run that was cut short."""


def ingest(
    deployment: Deployment,
    target: str | None,
    files: Sequence[Path | str],
    *,
    title: str | None = None,
    id: str | None = None,
    tags: Sequence[str] = (),
    replace: bool = False,
    ignore_front_matter: bool = False,
    apply: bool = False,
    progress: Progress = SILENT,
) -> IngestResult:
    """Work out each file's id and tags, and with `apply` store it and read it back.

    Args:
        deployment: The folder with the registry, the decisions and the state.
        target: A bank, or a name in tagctl.toml. With None, `default_target`.
        files: Text files. If one is refused, none is sent.
        title: What one file's id is made from, in place of its name.
        id: One file's id, exactly.
        tags: Tags for every file, beside its front matter's and the rules'.
        replace: Allow an id that exists. The old version is saved for `revert`.
        ignore_front_matter: Store it as text, and take no tag from it.
        apply: Send them. The gate must be open.
        progress: Told how the writing is getting on.
    """
    registry, resolved = deployment.registry, deployment.target(target)
    given = list(dict.fromkeys(current_tag(registry, tag, "--tag") for tag in tags))
    paths = _by_id([resolve(deployment.root, file) for file in files], title, id)
    permit = request_permit(deployment.root, resolved, None) if apply else None
    with open_session(deployment, resolved, lock=apply) as session:
        drafter = Drafter(
            session,
            PERSON,
            given,
            title,
            may_replace=replace,
            is_named=id is not None,
            reads_front_matter=not ignore_front_matter,
        )
        pages = [_plan(drafter, path, page_id) for page_id, path in paths.items()]
        archive = PageArchive(session.folder.path)
        result = IngestResult(str(resolved), pages, archive.folder, drafter.warnings)
        if permit is None:
            return result
        writes = store_drafts(session, permit, deployment.config.limits, pages, INGEST, progress)
        entries = session.state.journal.of_run(writes.receipt.run)
        result.is_revertible = any(each.state in WROTE for each in entries)
    result.applied, result.stopped = writes.receipt, writes.stopped
    return result


def _by_id(paths: list[Path], title: str | None, id: str | None) -> dict[str, Path]:
    if not paths:
        raise InputError("name at least one file.")
    for flag, text in (("--title", title), ("--id", id)):
        if text is not None and len(paths) > 1:
            raise InputError(f"{flag} is for one file. Ingest each on its own, or leave it out.")
        if text is not None and not (text.strip() and text.isprintable()):
            raise InputError(f"{flag} must be one line of text, and not empty.")
    named: dict[str, Path] = {}
    for path in paths:
        page_id = id or id_for(title or path.stem)
        if (other := named.setdefault(page_id, path)) != path:
            raise InputError(
                f'{display_path(other)} and {display_path(path)} would both be "{page_id}". '
                "Ingest one of them on its own, with --title or --id."
            )
    return named


def _plan(drafter: Drafter, path: Path, id: str) -> PlannedPage:
    text = _read(path)
    try:
        draft = drafter.draft(id, text)
    except InputError as error:
        raise UnreadableFile(path, f"{error} Nothing was sent.") from None
    return PlannedPage(draft.change, draft.page, path)


def _read(path: Path) -> str:
    if path.is_dir():
        raise UnreadableFile(path, "this is a folder. Name its files, as with DIR/*.md.")
    if not path.is_file():
        hint = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
        raise InputError(f"there is no file {display_path(path)}, so nothing was sent.{hint}")
    return read_text(path, MAX_BYTES)
