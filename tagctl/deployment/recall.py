"""What a deployment says of recall: its filters, its tests, and the banks that are guarded."""

from collections.abc import Mapping
from functools import cached_property

from tagctl.bank.recall_tests import TESTS_PATH, RecallTest, read_tests
from tagctl.config import RecallFilter
from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError
from tagctl.gate import is_guarded
from tagctl.registry.load import first_of
from tagctl.targets import BankTarget, Target
from tagctl.util.files import UnreadableFile


class RecallSettings:
    """A deployment's recall filters and tests. `given` has filters to add to tagctl.toml's."""

    def __init__(
        self, deployment: Deployment, given: Mapping[str, RecallFilter] | None = None
    ) -> None:
        self.registry = deployment.registry
        self.path = deployment.root / TESTS_PATH
        self.filters = dict(deployment.config.recall)
        for name, recall in (given or {}).items():
            # On the command line, a filter's name reads as a filter for one bare tag.
            if name not in self.filters or recall.tags != [name]:
                self.filters[name] = recall
        self._deployment = deployment

    def tests_for(self, target: Target) -> list[RecallTest]:
        """Return the tests that name this target or none. Raises InputError for a bad file."""
        return [test for test, named in self._tests if named is None or _covers(named, target)]

    def is_guarded(self, target: Target) -> bool:
        """Return whether the gate names this store for the guard."""
        return is_guarded(self._deployment.root, target)

    @cached_property
    def _tests(self) -> list[tuple[RecallTest, Target | None]]:
        tests, errors = read_tests(self.path, self._deployment.config.recall)
        if errors:
            raise first_of(errors)
        return [(test, self._target_of(test)) for test in tests]

    def _target_of(self, test: RecallTest) -> Target | None:
        try:
            return self._deployment.resolve(test.target) if test.target else None
        except InputError as error:
            raise UnreadableFile(self.path, str(error), test.line) from None


def _covers(named: Target, target: Target) -> bool:
    if isinstance(named, BankTarget) and isinstance(target, BankTarget) and named.is_glob:
        return named.covers(target)
    return str(named) == str(target)
