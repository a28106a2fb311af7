"""Recall from a bank as an agent does, and with nothing left out."""

from collections.abc import Container, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from tagctl.bank import probe
from tagctl.bank.filters import any_of, groups_for, hidden_tags, needs_tags_in_use
from tagctl.bank.memory import Recalled
from tagctl.bank.recall_impact import Ranking
from tagctl.bank.recall_tests import RecallTest
from tagctl.config import RecallFilter
from tagctl.engine.fanout import READ_THREADS
from tagctl.errors import InputError, TagctlError, did_you_mean
from tagctl.findings import Finding
from tagctl.gate import is_guarded
from tagctl.registry.model import Registry
from tagctl.stores.interface import HasFacts, Reader
from tagctl.targets import Target
from tagctl.util.files import display_path

GUARD_OFF = "guard-off"
_WHY_OFF = {
    None: "its server has no guard, or one from an earlier version. `tagctl guard bundle` makes it",
    probe.ONLY_LOGS: "the guard reads another gate, which does not. Bring that up to date",
    probe.NO_REGISTRY: "the guard could not load a registry. The server's log says why",
}


class Recaller:
    """Makes recalls in one bank. Raises InputError for a store that has no recall."""

    def __init__(self, registry: Registry, reader: Reader, target: Target) -> None:
        if not isinstance(reader, HasFacts):
            raise InputError(
                f"{target} has no recall: only a Hindsight bank does. `tagctl find` lists "
                "documents by tag in any store."
            )
        self.bank = reader
        self._registry = registry

    def results(self, query: str, *filters: RecallFilter | None) -> list[Recalled]:
        """Return what an agent gets with all of these filters, the best first."""
        given = [each for each in filters if each]
        in_use = self.tags_in_use if any(map(needs_tags_in_use, given)) else ()
        groups = [group for each in given for group in groups_for(self._registry, each, in_use)]
        return self.bank.recall(query, groups, _types(given))

    def candidates(self, query: str, recall: RecallFilter | None) -> list[Recalled]:
        """Return what the query finds when no tag hides anything, the best first."""
        groups = []
        if hidden := hidden_tags(self._registry):
            # This lets everything through, and asks the guard for the hidden values by name.
            groups.append({"or": [any_of(hidden), {"not": any_of(hidden)}]})
        return self.bank.recall(query, groups, recall.types if recall else ())

    def run(
        self, tests: Sequence[RecallTest], ids: Container[str]
    ) -> list[tuple[RecallTest, str | None]]:
        """Return each test with why it fails, or None, in a bank that has these documents."""

        def run_one(test: RecallTest) -> tuple[RecallTest, str | None]:
            results = self.results(test.query, test.recall)
            return test, test.failure(results, ids) or self._why_it_checks_nothing(test)

        with ThreadPoolExecutor(READ_THREADS) as pool:
            return list(pool.map(run_one, tests))

    def rankings(self, tests: Sequence[RecallTest]) -> list[Ranking]:
        """Return each test's results and candidates."""

        def rank(test: RecallTest) -> Ranking:
            results = self.results(test.query, test.recall)
            candidates = self.candidates(test.query, test.recall)
            return Ranking(test, _without_texts(results), _without_texts(candidates))

        with ThreadPoolExecutor(READ_THREADS) as pool:
            return list(pool.map(rank, tests))

    def _why_it_checks_nothing(self, test: RecallTest) -> str | None:
        """A test with only `never` would pass for ever on a filter with a misspelt tag."""
        if test.finds or test.recall is None:
            return None
        in_use = {self._registry.read(tag).canonical for tag in self.tags_in_use}
        for tag in test.recall.tags:
            if self._registry.read(tag).canonical not in in_use:
                return f'no memory has "{tag}", so it checks nothing.{did_you_mean(tag, in_use)}'
        return None

    @cached_property
    def tags_in_use(self) -> frozenset[str]:
        """Every tag that is on a fact or an observation."""
        return self.bank.tags_on_memories()


def guard_warnings(root: Path, reader: Reader, target: Target) -> list[Finding]:
    """Return a warning if the gate names a bank for the guard, and the guard is not on there."""
    if not (isinstance(reader, HasFacts) and is_guarded(root, target)):
        return []
    try:
        answer = reader.ask_guard()
    except TagctlError as error:
        return [Finding("guard-unknown", "warning", f"the guard could not be asked: {error}")]
    if answer == probe.ON:
        return []
    message = (
        "the guard is not on, so a retain erases repairs and no value is hidden. GUARD_BANKS "
        f"names this bank, but {_WHY_OFF[answer]}"
    )
    return [Finding(GUARD_OFF, "warning", message)]


def failure_of(test: RecallTest, why: str, path: Path) -> Finding:
    """Return the error for a test that failed. It has no document's text."""
    message = f'for "{test.query}", {why}'
    return Finding("recall-test", "error", message, file=display_path(path), line=test.line)


def _types(filters: Sequence[RecallFilter]) -> Sequence[str]:
    return next((each.types for each in filters if each.types), ())


def _without_texts(ranked: Iterable[Recalled]) -> list[Recalled]:
    return [Recalled(each.id, "", each.type, each.tags, each.documents) for each in ranked]
