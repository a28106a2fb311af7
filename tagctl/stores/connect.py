"""The table of stores, and the way from a target to its reader or its writer."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tagctl.gate import Permit
from tagctl.stores.interface import Reader, Writer
from tagctl.stores.jsonl.store import JsonlReader, JsonlWriter
from tagctl.stores.notes.hippocampus import HippocampusReader
from tagctl.stores.notes.markdown import MarkdownReader
from tagctl.stores.notes.markers import PROGRAMS
from tagctl.stores.notes.omg import OmgReader
from tagctl.stores.notes.omg_writer import OmgWriter
from tagctl.stores.notes.writer import MarkdownWriter
from tagctl.stores.ragzoom import RagZoomReader
from tagctl.stores.sidecar import SidecarReader, SidecarWriter
from tagctl.targets import PathKind, PathTarget, Target


class _Store(NamedTuple):
    reader: Callable[[PathTarget], Reader]
    writer: Callable[[PathTarget, Permit], Writer]


def _with_sidecar(store: Callable[[Path], Reader]) -> _Store:
    """A store that has no place for tags, so that they are kept beside the registry."""

    def reader(target: PathTarget) -> SidecarReader:
        return SidecarReader(store(target.path), target.sidecar)

    return _Store(reader, lambda target, permit: SidecarWriter(reader(target), permit))


def _markdown_reader(target: PathTarget) -> MarkdownReader:
    return MarkdownReader(target.path, PROGRAMS[target.program] if target.program else None)


_STORES: dict[PathKind, _Store] = {
    "jsonl": _Store(
        lambda target: JsonlReader(target.path, target.keys),
        lambda target, permit: JsonlWriter(target.path, target.keys, permit),
    ),
    "markdown": _Store(
        _markdown_reader,
        lambda target, permit: MarkdownWriter(_markdown_reader(target), permit),
    ),
    "omg": _Store(
        lambda target: OmgReader(target.path),
        lambda target, permit: OmgWriter(OmgReader(target.path), permit),
    ),
    "hippocampus": _with_sidecar(HippocampusReader),
    "ragzoom": _with_sidecar(RagZoomReader),
}


def open_reader(target: Target) -> Reader:
    """A reader for the target's store."""
    if isinstance(target, PathTarget):
        return _STORES[target.kind].reader(target)
    # Only a bank needs httpx.
    from tagctl.stores.hindsight.api import BankApi
    from tagctl.stores.hindsight.reader import HindsightReader

    return HindsightReader(BankApi(target))


def open_writer(permit: Permit) -> Writer:
    """A writer for the permit's own target, so that it cannot be aimed at another."""
    target = permit.target
    if isinstance(target, PathTarget):
        return _STORES[target.kind].writer(target, permit)
    from tagctl.stores.hindsight.writer import HindsightWriter

    return HindsightWriter(target, permit)
