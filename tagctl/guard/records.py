"""What people have put on record about a bank, as the guard finds it in taxonomy/."""

import threading
from dataclasses import dataclass
from pathlib import Path

from tagctl.errors import InputError
from tagctl.guard import log
from tagctl.state.decisions import DecisionLog
from tagctl.state.skips import Skips, load_skips
from tagctl.targets import BankTarget, record_paths, storage_name


@dataclass(frozen=True)
class BankRecords:
    """One bank's skips and decisions."""

    skips: Skips
    decisions: DecisionLog | None


class Records:
    """Reads a deployment's records as they are at each retain. It blocks, so use a thread.

    Args:
        root: The deployment.
        server: The URL by which tagctl reaches this server, if the operator gave it.
    """

    def __init__(self, root: Path, server: str | None) -> None:
        self._root = root
        self._server = server
        self._logs: dict[Path, DecisionLog] = {}
        self._skips: dict[Path, Skips] = {}
        self._told: set[str] = set()
        self._lock = threading.Lock()

    def of(self, bank: str) -> BankRecords:
        """Return a bank's records."""
        with self._lock:
            skipped = {path: self._skips_in(path).values() for path in self._files("skips", bank)}
            logs = [self._log_in(path) for path in self._files("decisions", bank)]
        logs = [each for each in logs if not self._is_anothers(each.path, each.banks, bank)]
        if len(logs) > 1:
            self._tell_once(
                f"bank {bank!r} has decisions under several addresses, so it follows none. Set "
                "HINDSIGHT_API_OPERATION_VALIDATOR_URL to the one that tagctl uses for this server"
            )
        skips = []
        for path, lines in skipped.items():
            named = {each.made_for for each in lines if each.made_for}
            if not self._is_anothers(path, named, bank):
                skips += lines
        return BankRecords(Skips(skips), logs[0] if len(logs) == 1 else None)

    def _files(self, folder: str, bank: str) -> list[Path]:
        """Return the bank's files, under any address unless this server's is known."""
        name = storage_name(BankTarget(self._server or "", bank), self._root)
        if not self._server:
            label, _, digest = name.rpartition("-")
            name = f"{label}-{'?' * len(digest)}"
        return record_paths(self._root, folder, name)

    def _is_anothers(self, path: Path, named: set[str], bank: str) -> bool:
        """Whether a file whose lines name these banks is that of one whose name is spelt alike."""
        if bank in named:
            return False
        return any(path in self._files(path.parent.name, other) for other in named)

    def _log_in(self, path: Path) -> DecisionLog:
        decisions = self._logs.setdefault(path, DecisionLog(path))
        if decisions.refresh() and decisions.problems:
            self._tell_once(f"a line does not count: {decisions.problems[0]}")
        return decisions

    def _skips_in(self, path: Path) -> Skips:
        try:
            self._skips[path] = load_skips(path)
        except (InputError, OSError) as error:
            self._tell_once(f"the last good skip list stays in use: {error}")
        return self._skips.get(path, Skips())

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.warn("%s", message)
