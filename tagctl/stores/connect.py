"""From a target to its store. Each is imported on use, so a file never loads an HTTP client."""

from tagctl.gate import Permit
from tagctl.stores.interface import Reader, Writer
from tagctl.targets import BankTarget, JsonlTarget, Target


def open_reader(target: Target) -> Reader:
    match target:
        case BankTarget():
            from tagctl.stores.hindsight.reader import HindsightReader

            return HindsightReader(target)
        case JsonlTarget():
            from tagctl.stores.jsonl.store import JsonlReader

            return JsonlReader(target.path)


def open_writer(permit: Permit) -> Writer:
    """A writer for the permit's own target, so that it cannot be aimed at another."""
    match target := permit.target:
        case BankTarget():
            from tagctl.stores.hindsight.writer import HindsightWriter

            return HindsightWriter(target, permit)
        case JsonlTarget():
            from tagctl.stores.jsonl.store import JsonlWriter

            return JsonlWriter(target.path, permit)
