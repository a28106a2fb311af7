"""`tagctl find`: documents by tag, across stores, for whatever routes by tags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

from tagctl.deployment.deployment import Deployment
from tagctl.engine.fanout import Figures, Selection, Summed, for_each, of_bank
from tagctl.engine.privacy.documents import PrivateDocuments
from tagctl.engine.privacy.screen import Screen, open_screen
from tagctl.engine.session import open_store, require_some
from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.policy.selector import carries, spellings_on
from tagctl.registry.model import Registry
from tagctl.registry.tags import with_slash
from tagctl.targets import PathTarget, Target
from tagctl.util.spool import Spool


@dataclass(frozen=True, slots=True)
class Match:
    """A document that was found, with all of its tags."""

    target: str
    id: str
    tags: tuple[str, ...]


@dataclass
class FindResult(Summed):
    """The matches. A target that could not be read is in `failures`, and the rest were searched."""

    JSON_KEYS = "matches private warnings failures"

    matches: list[Match] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    documents: int = 0
    private: int = 0
    """With `hide_private`, how many of the documents are private, whether or not they match."""
    in_use: set[str] = field(default_factory=set)
    """Every spelling of the tags that the searched documents have."""

    def merge(self, name: str, part: "FindResult") -> Figures:
        """Add one target's result to this sum, and return the figures to list for it."""
        self.matches += [replace(match, target=name) for match in part.matches]
        self.warnings += of_bank(name, part.warnings)
        self.in_use |= part.in_use
        return self.add_counts(part, ["documents"])


def find(
    deployment: Deployment,
    targets: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    exclude: Sequence[str] = (),
    any_tag: bool = False,
    allow_empty: bool = False,
    hide_private: bool = False,
    enough: int | None = None,
) -> FindResult:
    """List the documents that have some tags and lack others, across stores.

    A stored alias is found by its own spelling, and by what it means.

    Args:
        deployment: The folder with the registry.
        targets: Stores, globs of banks or names in tagctl.toml. By default, `default_target`.
        tags: Tags, or globs of tags, that a document must have.
        exclude: Tags, or globs of tags, that it must lack.
        any_tag: One of `tags` is enough.
        allow_empty: Accept a target with no documents.
        hide_private: Leave out private documents, for an agent. It reads the matches' texts.
        enough: Read texts only until so many matches are kept. Later ones may then be private.
    """
    if not tags and not exclude:
        raise InputError("give at least one --tag or --exclude.")
    registry = deployment.registry
    selections, failures = _select(deployment, targets)
    names: dict[Target, str] = {}
    for spelling, selection in selections.items():
        if selection.is_glob:
            names |= {bank: bank.bank for bank in selection.banks}
        else:
            names[selection.target] = spelling
    by_glob = {bank for selection in selections.values() for bank in selection.banks}

    # Two servers may each have a bank of one name.
    repeated = {name for name, count in Counter(names.values()).items() if count > 1}
    members = {str(each) if name in repeated else name: each for each, name in names.items()}
    hidden: set[tuple[Target, str]] = set()

    def search(target: Target) -> FindResult:
        with open_store(target) as reader:
            listed = PrivateDocuments(deployment, target).watch(reader.labelled_documents())
            listed = require_some(listed, target, allow_empty or target in by_glob)
            documents = Spool(Document, attrgetter("id"), listed)
        part = FindResult(documents=len(documents))
        for document in documents.sorted():
            if (target, document.id) in hidden:
                continue
            if not document.readable:
                part.warnings += obstacles(document)
                continue
            has = _spellings(registry, target, document)
            part.in_use |= has
            if _matches(has, registry, tags, exclude, any_tag):
                part.matches.append(Match(str(target), document.id, document.tags_and_labels))
        return part

    result = FindResult(failures=failures)
    if hide_private and deployment.config.privacy.has_globs:
        with open_screen(deployment, members, count=True) as screen:
            hidden.update((members[name], id) for name, id in screen.private)
            _hide_private(for_each(members, search, result), screen, enough)
        hints = set()  # A tag in use may be of a document that only its text makes private.
    else:
        hints = for_each(members, search, result).in_use
    if result.documents:
        result.warnings += _likely_typos(registry, [*tags, *exclude], result.in_use, hints)
    elif not (allow_empty or result.failures):
        raise InputError("those banks hold no documents. If that is expected, pass --allow-empty.")
    return result


def _select(
    deployment: Deployment, given: Sequence[str]
) -> tuple[dict[str, Selection], dict[str, TagctlError]]:
    """Resolve each spelling. Those that fail are returned apart, unless there is only one."""
    if not given:
        default = deployment.target_or_glob(None)
        return {str(default): Selection.of(deployment, default)}, {}
    selections, failures = {}, {}
    for spelling in given:
        try:
            selections[spelling] = Selection.of(deployment, deployment.target_or_glob(spelling))
        except TagctlError as error:
            if len(given) == 1:
                raise
            failures[spelling] = error
    return selections, failures


def _hide_private(result: FindResult, screen: Screen, enough: int | None) -> None:
    kept: list[Match] = []
    for match in result.matches:
        is_past = enough is not None and len(kept) >= enough
        if is_past or not screen.hides(match.target, match.id):
            kept.append(match)
    result.matches = kept
    result.private = len(screen.private)
    result.failures = screen.failures(result.failures)


def _likely_typos(
    registry: Registry, globs: Sequence[str], in_use: set[str], hints: set[str]
) -> Iterator[Finding]:
    listed = set(registry.listed_tags())
    for glob in globs:
        if not carries(registry, in_use | listed, glob):
            message = f'no document has "{glob}", and the registry does not list it.'
            message += did_you_mean(glob, hints | listed)
            yield Finding("unknown-tag", "warning", message, tag=glob)


def _spellings(registry: Registry, target: Target, document: Document) -> set[str]:
    has = spellings_on(registry, document)
    if isinstance(target, PathTarget) and target.kind == "markdown":  # As a vault has them.
        has |= set(map(with_slash, has))
    return has


def _matches(
    has: set[str], registry: Registry, tags: Sequence[str], exclude: Sequence[str], any_tag: bool
) -> bool:
    is_there = partial(carries, registry, has)
    if any(map(is_there, exclude)):
        return False
    return any(map(is_there, tags)) if any_tag and tags else all(map(is_there, tags))
