"""`tagctl find`: documents by tag, across stores, for whatever routes by tags."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from operator import attrgetter

from tagctl.errors import InputError, TagctlError
from tagctl.findings import Finding
from tagctl.ops.deployment import Deployment
from tagctl.ops.session import require_some
from tagctl.patterns import glob_matches
from tagctl.policy.document import Document
from tagctl.policy.explain import obstacles
from tagctl.spool import Spool
from tagctl.stores.connect import open_reader
from tagctl.targets import PathTarget, Target, is_glob


@dataclass(frozen=True, slots=True)
class Match:
    target: str
    id: str
    tags: tuple[str, ...]


@dataclass
class Found:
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
) -> Found:
    """Each is a glob. A stored alias is found by its own spelling and by what it means."""
    if not tags and not exclude:
        raise InputError("give at least one --tag or --exclude.")
    read, result = deployment.registry.read, Found()
    spellings: Sequence[str | None] = targets or [None]
    resolved: dict[Target, str | None] = {}
    for spelling in spellings:
        given = deployment.target_or_glob(spelling)
        resolved |= (
            {b: b.bank for b in deployment.banks(given)} if is_glob(given) else {given: spelling}
        )
    for target, spelling in resolved.items():
        name = spelling or str(target)
        is_notes = isinstance(target, PathTarget) and target.kind == "markdown"
        try:
            with closing(open_reader(target)) as reader:
                listed = require_some(reader.documents(), target, allow_empty)
                documents = Spool(Document, attrgetter("id"), listed)
        except TagctlError as error:
            result.failures[name] = error
            continue
        for document in documents.sorted():
            if not document.readable:
                result.warnings += [replace(each, target=name) for each in obstacles(document)]
                continue
            has = {*document.tags, *(read(tag).meaning for tag in document.tags)}
            has |= (
                {tag.replace(":", "/", 1) for tag in has} if is_notes else set()
            )  # As a vault has it.
            wanted, unwanted = (
                [
                    read(glob).meaning in has or any(glob_matches(glob, tag) for tag in has)
                    for glob in globs
                ]
                for globs in (tags, exclude)
            )
            if (any(wanted) if any_tag and tags else all(wanted)) and not any(unwanted):
                result.matches.append(Match(name, document.id, document.tags))
    return result
