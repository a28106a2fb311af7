"""`tagctl ingest`: store pages in a bank with their tags, each in one retain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tagctl.engine.deployment import Deployment
from tagctl.engine.fanout import Selection, Summed
from tagctl.engine.planner import Planner
from tagctl.engine.privacy import PrivacyFilter
from tagctl.engine.progress import SILENT, Progress
from tagctl.engine.session import Session, open_session
from tagctl.engine.write.receipt import Receipt
from tagctl.engine.write.run import WriteLimits, open_write_run
from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.gate import request_permit
from tagctl.policy.change import Change
from tagctl.policy.document import NO_PAGE, Document, absent
from tagctl.policy.front_matter import Unreadable
from tagctl.policy.page import IGNORE_FRONT_MATTER, INGEST, id_for, plan_page, superseded
from tagctl.policy.prior import Prior
from tagctl.policy.rules import stated_tags, with_front_matter, with_text_tested
from tagctl.policy.typed_tags import current_tag
from tagctl.policy.word import Statement, Word
from tagctl.state.pages import PageArchive
from tagctl.stores.interface import HasPages, Page
from tagctl.util.files import MEGABYTE, UnreadableFile, display_path, read_text, resolve

MAX_BYTES = 5 * MEGABYTE
# Hindsight drops these, and would then hold a text other than the one that was sent.
_CONTROLS = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f]")
# These belong to the page and not to one text of it.
_KEPT_FIELDS = ("context", "metadata", "observation_scopes", "strategy")


@dataclass(frozen=True)
class PlannedPage:
    """One file, and what is sent for it."""

    file: Path
    change: Change
    page: Page

    @property
    def id(self) -> str:
        """The document's id."""
        return self.change.id

    @property
    def tags(self) -> tuple[str, ...]:
        """All the tags that it is stored with."""
        return self.change.applied_to(self.change.was or ())

    @property
    def action(self) -> str:
        """`create`, `replace`, or `keep` if it is there already with these very tags."""
        change = self.change
        if change.content_hash == NO_PAGE:
            return "create"
        is_there = change.content_hash == change.page and change.holds_in(change.was or ())
        return "keep" if is_there else "replace"


@dataclass
class IngestResult(Summed):
    """The pages, and with `apply` what became of them."""

    target: str
    pages: list[PlannedPage]
    saved_in: Path
    """The folder that keeps the text of a replaced page, for its owner alone to read."""
    warnings: list[Finding] = field(default_factory=list)
    receipt: Receipt | None = None
    stopped: TagctlError | None = None

    @property
    def applied(self) -> Receipt | None:
        """The counts of `apply`, if anything was to be sent."""
        return self.receipt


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
        drafter = _Drafter(
            session,
            given,
            title,
            may_replace=replace,
            is_named=id is not None,
            reads_front_matter=not ignore_front_matter,
        )
        pages = [drafter.draft(path, page_id) for page_id, path in paths.items()]
        archive = PageArchive(session.folder.path)
        result = IngestResult(str(resolved), pages, archive.folder, drafter.warnings)
        if permit is None:
            return result
        limits = deployment.config.limits.model_copy(update={"idle": None})
        with open_write_run(
            session,
            permit,
            WriteLimits(Selection(resolved), limits),
            command=INGEST,
            models={},
            progress=progress,
            pages={each.id: each.page for each in pages},
        ) as writes:
            progress.start("Storing", len(pages))
            writes.write([each.change for each in pages], progress.advance)
    result.receipt, result.stopped = writes.receipt, writes.stopped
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


class _Drafter:
    """Makes each file into a page and its change, or raises InputError."""

    def __init__(
        self,
        session: Session,
        given: list[str],
        title: str | None,
        *,
        may_replace: bool,
        is_named: bool,
        reads_front_matter: bool,
    ) -> None:
        if not isinstance(session.reader, HasPages):
            raise InputError(
                f"ingest stores pages in a Hindsight bank, and {session.target} is none. "
                "Put the file there yourself, then use `tagctl tag`."
            )
        self.warnings: list[Finding] = []
        self._session = session
        self._store: HasPages = session.reader
        self._given = given
        self._title = title
        self._may_replace = may_replace
        self._is_named = is_named
        self._reads_front_matter = reads_front_matter
        self._privacy = PrivacyFilter(session.privacy, session.registry, session.target)

    def draft(self, path: Path, id: str) -> PlannedPage:
        text = self._read(path, id)
        try:
            planned = self._plan(path, id, text)
            if planned.action == "replace" and not self._may_replace:
                raise _exists(id)
        except Unreadable as error:
            raise UnreadableFile(
                path, f"{error}. {IGNORE_FRONT_MATTER} Nothing was sent."
            ) from None
        except InputError as error:
            raise UnreadableFile(path, f"{error} Nothing was sent.") from None
        return planned

    def _read(self, path: Path, id: str) -> str:
        if path.is_dir():
            raise UnreadableFile(path, "this is a folder. Name its files, as with DIR/*.md.")
        if not path.is_file():
            hint = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
            raise InputError(f"there is no file {display_path(path)}, so nothing was sent.{hint}")
        text = read_text(path, MAX_BYTES)
        if "\0" in text:
            raise UnreadableFile(path, "this is not text. Convert it to Markdown or plain text.")
        text, dropped = _CONTROLS.subn("", text)
        if not text.strip():
            raise UnreadableFile(path, "the file is empty, so there is nothing to store.")
        if dropped:
            message = f"{dropped:,} control characters are left out, as the server would"
            self.warnings.append(Finding("control-characters", "warning", message, id))
        return text

    def _plan(self, path: Path, id: str, text: str) -> PlannedPage:
        session, registry, now = self._session, self._session.registry, datetime.now(UTC)
        if id in session.skips:
            raise InputError(f'"{id}" is on the skip list. Take it off with `tagctl skip remove`.')
        if problem := self._store.why_not_storable(id):
            raise InputError(f"{problem}. Choose another with --id.")
        found = Planner(session).noting_corrections(session.reader.read([id]).values())
        (old,) = list(found) or [absent(id)]
        # The same text may be this very command, run again after a kill.
        if not self._may_replace and old.content_hash not in (NO_PAGE, Page(text).content_hash):
            raise _exists(id)
        page = Page(text, self._fields(old))
        document = Document(id, (), page.content_hash, metadata=page.fields.get("metadata", {}))
        document = replace(document, date=old.date or now)
        document = with_text_tested(registry, document, text)
        if self._reads_front_matter and not text.lstrip().startswith("{"):  # JSON has none.
            document = with_front_matter(document, text)
        word, releases = self._standing_word(id)
        private = [tag for tag in old.tags if self._privacy.covers_tag(tag)]
        change = plan_page(registry, document, old, self._given, Prior(now=now, word=word), private)
        planned = PlannedPage(path, replace(change, releases=releases), page)
        for each in stated_tags(registry, document):
            if each.canonical not in planned.tags:
                message = f"its front matter has {each.canonical}, which a person has overruled"
                self.warnings.append(Finding("tag-not-copied", "warning", message, id, each.tag))
        return planned

    def _fields(self, old: Document) -> dict[str, Any]:
        before = {} if old.content_hash == NO_PAGE else self._store.page(old.id).fields
        fields = {key: before[key] for key in _KEPT_FIELDS if key in before}
        if self._title is None:
            return fields
        metadata = fields.get("metadata", {})
        other = metadata.get("title", self._title)
        if other.lower() != self._title.lower() and not self._is_named:
            raise InputError(
                f'"{old.id}" is another page, titled "{other}". Choose another title, or to '
                f'replace that page give --id "{old.id}".'
            )
        return fields | {"metadata": metadata | {"title": self._title}}

    def _standing_word(self, id: str) -> tuple[Word, tuple[str, ...]]:
        """What people said of the page and still stands, and the tags that are superseded."""
        registry, statements = self._session.registry, self._session.decisions.of(id)
        releases = superseded(Word(registry, statements), self._given)
        if releases or self._given:
            own = Statement(id=id, add=tuple(self._given), releases=releases)
            statements = [*statements, own]
        return Word(registry, statements), releases


def _exists(id: str) -> InputError:
    return InputError(
        f'"{id}" is in the bank already. Pass --replace to replace it, which a revert can undo, '
        "or give this page another --title or --id."
    )
