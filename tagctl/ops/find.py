"""`tagctl find`: documents by tag, across stores, for whatever routes by tags."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

from tagctl.engine.deployment import Deployment
from tagctl.engine.session import require_some
from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.registry.model import Registry
from tagctl.stores.connect import open_reader
from tagctl.targets import PathTarget, Target, is_glob
from tagctl.util.patterns import glob_matches
from tagctl.util.spool import Spool


@dataclass(frozen=True, slots=True)
class Match:
    target: str
    id: str
    tags: tuple[str, ...]


@dataclass
class FindResult:
    matches: list[Match] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    failures: dict[str, TagctlError] = field(default_factory=dict)
    """The targets that could not be read. The others were searched."""


def find(
    deployment: Deployment,
    targets: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    exclude: Sequence[str] = (),
    any_tag: bool = False,
    allow_empty: bool = False,
) -> FindResult:
    """Each is a glob. A stored alias is found by its own spelling and by what it means."""
    if not tags and not exclude:
        raise InputError("give at least one --tag or --exclude.")
    registry, result = deployment.registry, FindResult()
    spellings: Sequence[str | None] = targets or [None]
    resolved: dict[Target, str | None] = {}
    matched: set[Target] = set()
    for spelling in spellings:
        given = deployment.target_or_glob(spelling)
        if is_glob(given):
            matched.update(banks := deployment.banks(given))
            resolved |= {bank: bank.bank for bank in banks}
        else:
            resolved[given] = spelling
    searched, in_use = 0, set[str]()
    for target, spelling in resolved.items():
        name = spelling or str(target)
        may_be_empty = allow_empty or target in matched
        try:
            with closing(open_reader(target)) as reader:
                listed = require_some(reader.documents(), target, may_be_empty)
                documents = Spool(Document, attrgetter("id"), listed)
        except TagctlError as error:
            result.failures[name] = error
            continue
        searched += len(documents)
        for document in documents.sorted():
            if not document.readable:
                result.warnings += [replace(each, target=name) for each in obstacles(document)]
                continue
            in_use |= (has := _spellings(registry, target, document))
            if _matches(has, registry, tags, exclude, any_tag):
                result.matches.append(Match(name, document.id, document.tags))
    if not (searched or allow_empty or result.failures):
        raise InputError("those banks hold no documents. If that is expected, pass --allow-empty.")
    result.warnings += _likely_typos(registry, [*tags, *exclude], in_use) if searched else ()
    return result


def _likely_typos(registry: Registry, globs: Sequence[str], in_use: set[str]) -> Iterator[Finding]:
    known = in_use | set(registry.listed_tags())
    for glob in globs:
        if not _carries(registry, known, glob):
            message = f'no document has "{glob}", and the registry does not list it.'
            yield Finding("unknown-tag", "warning", message + did_you_mean(glob, known), tag=glob)


def _spellings(registry: Registry, target: Target, document: Document) -> set[str]:
    has = {*document.tags, *(registry.read(tag).canonical for tag in document.tags)}
    if isinstance(target, PathTarget) and target.kind == "markdown":  # As a vault has them.
        has |= {tag.replace(":", "/", 1) for tag in has}
    return has


def _matches(
    has: set[str], registry: Registry, tags: Sequence[str], exclude: Sequence[str], any_tag: bool
) -> bool:
    carries = partial(_carries, registry, has)
    wanted = (any if any_tag and tags else all)(map(carries, tags))
    return wanted and not any(map(carries, exclude))


def _carries(registry: Registry, has: set[str], glob: str) -> bool:
    return registry.read(glob).canonical in has or any(glob_matches(glob, tag) for tag in has)
