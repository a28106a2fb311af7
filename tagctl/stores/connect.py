"""From a target to its store."""

from contextlib import closing

from tagctl.gate import Permit
from tagctl.stores.interface import Reader, Writer
from tagctl.stores.jsonl import JsonlReader, JsonlWriter
from tagctl.stores.notes.hippocampus import HippocampusReader
from tagctl.stores.notes.markdown import MarkdownReader, MarkdownWriter
from tagctl.stores.notes.omg import OmgReader, OmgWriter
from tagctl.stores.ragzoom import RagZoomReader
from tagctl.stores.sidecar import SidecarReader, SidecarWriter
from tagctl.targets import BankTarget, PathTarget, Target


def open_reader(target: Target) -> Reader:
    if isinstance(target, BankTarget):
        from tagctl.stores.hindsight.reader import HindsightReader  # Only a bank needs httpx.

        return HindsightReader(target)
    match target.kind:
        case "jsonl":
            return JsonlReader(target.path)
        case "markdown":
            return MarkdownReader(target.path)
        case "omg":
            return OmgReader(target.path)
        case "hippocampus" | "ragzoom":
            return _with_sidecar(target)


def banks_matching(glob: BankTarget) -> list[BankTarget]:
    """Only banks that the server lists, so a mistyped glob can create none."""
    from tagctl.stores.hindsight.api import BankApi, no_such_bank

    with closing(BankApi(glob)) as api:
        names = api.banks()
    if members := list(filter(glob.covers, map(glob.member, sorted(names)))):
        return members
    raise no_such_bank(glob, names)


def open_writer(permit: Permit) -> Writer:
    """A writer for the permit's own target, so that it cannot be aimed at another."""
    target = permit.target
    if isinstance(target, BankTarget):
        from tagctl.stores.hindsight.writer import HindsightWriter

        return HindsightWriter(target, permit)
    match target.kind:
        case "jsonl":
            return JsonlWriter(target.path, permit)
        case "markdown":
            return MarkdownWriter(MarkdownReader(target.path), permit)
        case "omg":
            return OmgWriter(OmgReader(target.path), permit)
        case "hippocampus" | "ragzoom":
            return SidecarWriter(_with_sidecar(target), permit)


def _with_sidecar(target: PathTarget) -> SidecarReader:
    store = (
        RagZoomReader(target.path) if target.kind == "ragzoom" else HippocampusReader(target.path)
    )
    return SidecarReader(store, target.sidecar)
