"""One trial: repair a fresh world under faults, as an operator would, then revert it all."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

from tests.faults import oracles
from tests.faults.faults import KINDS, Fault, draw
from tests.faults.wire import Wire
from tests.faults.worlds import REGISTRY

# Each flow's stages. Every trial ends by reverting. The last flow gets there undisturbed, so that
# its revert has the steps of an undisturbed one.
FLOWS = {
    "one-pass": ("sweep-apply",),
    "two-step": ("sweep", "apply"),
    "no-model": ("plan", "apply"),
    "by-hand": ("by-hand", "apply-revert"),
    "revert": ("revert", "apply-revert"),
}
MOST_FAULTS_IN_A_STAGE = 3
CHANCE_OF_A_FAULT = 0.4


@dataclass(frozen=True)
class Trial:
    world: str
    flow: str
    seed: int = 0
    aims: dict[str, Fault] = field(default_factory=dict)
    """The fault for the first run of a stage. The seed draws the others, and 0 draws none."""

    def __str__(self):
        aims = (f"{stage}={fault}" for stage, fault in self.aims.items())
        return "/".join([self.world, self.flow, str(self.seed), *aims])

    @classmethod
    def parse(cls, text):
        world, flow, seed, *aims = text.split("/")
        pairs = (aim.split("=") for aim in aims)
        return cls(world, flow, int(seed), {stage: Fault.parse(fault) for stage, fault in pairs})


@dataclass
class Record:
    """What a trial did. An undisturbed trial's is the measure of the others."""

    steps: dict[str, Counter] = field(default_factory=dict)
    start: dict | None = None
    halfway: dict | None = None
    """After the repairs that need no model."""
    repaired: dict | None = None
    writes: dict[str, int] = field(default_factory=dict)
    fired: list[tuple[str, Fault]] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    failure: str | None = None


def _found_stale(run):
    return "stale" in run.out.lower()


class Operator:
    def __init__(self, rig, folder, world, trial, reference):
        self.record = Record(start=world.state())
        self._rig, self._folder, self._world, self._trial = rig, folder, world, trial
        self._reference = reference
        self._chance = random.Random(trial.seed)
        self._aims = dict(trial.aims)
        self._tampered = self._committed = 0
        self._half_done = set()
        concurrency = 1 + trial.seed % 2
        self._bill = oracles.Bill(concurrency)
        pace = ("--batch-size", 1, "--concurrency", concurrency)
        self._sweep = ("sweep", world.target, *rig.model.flags, *pace)
        (folder / "taxonomy").mkdir(exist_ok=True)
        (folder / "taxonomy/registry.yaml").write_text(REGISTRY)
        (folder / "taxonomy/apply_gate.py").write_text("APPLY_ENABLED = True")

    def repair_without_a_model(self):
        self._plan_and_apply("plan", ("plan", self._world.target), "apply")
        return self._world.state()

    def repair(self):
        if self._trial.flow == "two-step":
            self._plan_and_apply("sweep", self._sweep, "apply")
        elif self._trial.flow == "no-model":
            self.repair_without_a_model()
        elif self._trial.flow == "by-hand":
            self._finish("by-hand", (*self._world.command, "--apply"))
        else:
            self._finish("sweep-apply", (*self._sweep, "--apply"))
        self.record.repaired = self._world.state()
        if self._reference:
            oracles.same_state(self.record.repaired, self._reference.repaired, "after the repair")
        self._bill.check()
        self._count_writes("the bank, by the end of the repair,", self._committed)

    def revert(self):
        runs = [(each, run) for each in self._world.journals for run in self._runs_that_wrote(each)]
        self._count_writes("the journal", sum(run["written"] for _, run in runs))
        for target, run in reversed(runs):
            self._plan_and_apply("revert", ("revert", target, "--run", run["id"]), "apply-revert")
        oracles.same_state(self._world.state(), self.record.start, "after the reverts")
        self._count_writes("the bank, by the end of the reverts,", self._committed, each_way=2)

    def _runs_that_wrote(self, target):
        run = self._rig.launcher.run(self._folder, ("status", target, "--format", "json"))
        oracles.ended_properly(run, {0})
        status = json.loads(run.out)
        oracles.require(not status["unconfirmed"], "a finished run left writes unconfirmed")
        return [each for each in status["runs"] if each["written"] or each["decided"]]

    def _count_writes(self, witness, count, each_way=1):
        self.record.writes[witness] = count
        if self._reference:
            excused = each_way * (self._tampered + len(self._half_done))
            oracles.nothing_written_twice(count, self._reference.writes[witness], excused, witness)

    def _plan_and_apply(self, planning, command, applying):
        def plan():
            self._finish(planning, (*command, "--out", "plan.jsonl"))

        plan()
        self._finish(applying, ("apply", "plan.jsonl"), plan_again=plan)

    def _finish(self, stage, command, plan_again=None):
        """Run it until it exits with 0. After the last fault, one run and one new plan must do."""
        for attempt in range(MOST_FAULTS_IN_A_STAGE + 2):
            fault = self._aims.pop(stage, None) or self._draw(stage, attempt)
            run = self._run(stage, command, fault)
            if run.code == 0:
                return
            if plan_again and self._tampered and _found_stale(run):
                plan_again()
        raise oracles.Broken(f"{stage} never finished:\n{run.out}{run.err}")

    def _draw(self, stage, attempt):
        spared = self._trial.flow == "revert" and stage not in FLOWS["revert"]
        if spared or not self._trial.seed or attempt >= MOST_FAULTS_IN_A_STAGE:
            return None
        if self._chance.random() >= CHANCE_OF_A_FAULT:
            return None
        # A run that resumes has less to do, and would often end before a late step.
        steps = {seam: -(-n // (attempt + 1)) for seam, n in self._reference.steps[stage].items()}
        return draw(self._chance, steps, self._rig.kinds)

    def _run(self, stage, command, fault):
        rig, record = self._rig, self.record
        timeout = rig.patience if fault and fault.kind == "commit-then-timeout" else None
        with Wire(fault).between(rig.server, rig.model) as wire:
            run = rig.launcher.run(self._folder, command, fault, timeout)
        kind = fault.kind if run.fired or wire.fired else None
        record.steps.setdefault(stage, run.steps)
        record.fired += [(stage, fault)] if kind else []
        record.log.append(f"{stage}{f' under {fault}' if kind else ''}: exit {run.code}")
        self._bill.add(wire.answered, kind)
        self._committed += wire.committed
        exits = set(KINDS[kind].exits if kind else [0])
        if self._tampered and 0 in exits and _found_stale(run):
            exits.add(4)
        self._tampered += bool(kind and KINDS[kind].tampers)
        oracles.ended_properly(run, exits)
        if run.rival:
            oracles.ended_properly(run.rival, {0, 4})
        if self._reference:
            state = self._world.state()
            self._half_done |= oracles.nothing_foreign(state, self._reference, self._tampered)
        return run
