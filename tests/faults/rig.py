"""The servers and the launcher that trials share."""

import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.faults.faults import KINDS
from tests.faults.launcher import Launcher
from tests.faults.oracles import Broken, require
from tests.faults.proxy import Proxy
from tests.faults.trial import Operator, Trial
from tests.faults.worlds import WORLDS
from tests.support.fake_hindsight import FakeHindsight
from tests.support.loopback import DROP
from tests.support.real_hindsight import TOKEN
from tests.support.scripted_model import ScriptedModel, tags_in_brackets


class _Model(ScriptedModel):
    def answer(self, request):
        # A run can be killed between a request's head and its body.
        return super().answer(request) if request.body else DROP


@dataclass
class Rig:
    launcher: Launcher
    server: FakeHindsight | Proxy
    model: ScriptedModel
    patience: float
    """The seconds after which a run gives up on a reply that is being withheld."""
    kinds: tuple[str, ...]
    """Those that a trial's seed may draw."""
    _references: dict = field(default_factory=dict)

    def reference(self, world, flow):
        """The record of the undisturbed trial."""
        if (world, flow) not in self._references:
            record = self._conduct(Trial(world, flow), None)
            require(not record.failure, f"{world}/{flow} fails undisturbed: {record.failure}")
            with self._operator(Trial(world, flow), None) as operator:
                record.halfway = operator.repair_without_a_model()
            self._references[world, flow] = record
        return self._references[world, flow]

    def conduct(self, trial):
        return self._conduct(trial, self.reference(trial.world, trial.flow))

    @contextmanager
    def _operator(self, trial, reference):
        with (
            tempfile.TemporaryDirectory(prefix="tagctl-faults-") as folder,
            closing(WORLDS[trial.world](Path(folder), self.server)) as world,
        ):
            yield Operator(self, Path(folder), world, trial, reference)

    def _conduct(self, trial, reference):
        with self._operator(trial, reference) as operator:
            try:
                operator.repair()
                operator.revert()
            except Broken as broken:
                operator.record.failure = "\n".join([*operator.record.log, str(broken)])
        return operator.record


@contextmanager
def open_rig(real_server=None, kinds=KINDS):
    with ExitStack() as stack:
        yield Rig(
            stack.enter_context(closing(Launcher())),
            stack.enter_context(Proxy(real_server) if real_server else FakeHindsight(TOKEN)),
            stack.enter_context(_Model(tags_in_brackets)),
            patience=3 if real_server else 0.3,
            kinds=tuple(kinds),
        )
