"""Which trials a seed calls for, and the tally of what they did."""

import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from tests.faults.faults import Fault, places
from tests.faults.trial import FLOWS, Trial
from tests.faults.worlds import WORLDS

FULL_CAMPAIGN = 1000
"""From this many faults up, a campaign also goes on until it has killed at every step."""
TRIES_AT_A_STEP = 3


@dataclass
class Tally:
    steps: set = field(default_factory=set)
    """Every kill that an undisturbed run has room for, as (world, flow, stage, fault)."""
    killed: set = field(default_factory=set)
    fired: Counter = field(default_factory=Counter)
    """By kind and world."""
    trials: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, trial, record):
        self.trials += 1
        self.fired.update((fault.kind, trial.world) for _, fault in record.fired)
        aimed = (each for each in trial.aims.items() if each in record.fired)
        self.killed.update((trial.world, trial.flow, *each) for each in aimed)
        if record.failure:
            self.failures[str(trial)] = record.failure


def kills(rig, world, flow, stage):
    steps = rig.reference(world, flow).steps[stage]
    return [Fault("kill", *place) for place in places("kill", steps)]


def run_campaign(rig, worlds, faults, seed, report=lambda tally: None):
    chance = random.Random(seed)
    arenas = [(world, flow) for world in worlds for flow in WORLDS[world].flows]
    tally = Tally()
    for world, flow in arenas:
        for stage in FLOWS[flow]:
            tally.steps.update((world, flow, stage, k) for k in kills(rig, world, flow, stage))

    def conduct(world, flow, aims):
        trial = Trial(world, flow, chance.randrange(1, 10**6), aims)
        tally.add(trial, rig.conduct(trial))
        report(tally)

    # Threads can make a run a step shorter than the undisturbed one, so a miss is tried again.
    for _ in range(TRIES_AT_A_STEP):
        for each in _aims_at(tally.steps - tally.killed, arenas, chance):
            if tally.fired.total() >= faults and faults < FULL_CAMPAIGN:
                return tally
            conduct(*each)
    while tally.fired.total() < faults:
        conduct(*chance.choice(arenas), {})
    return tally


def _aims_at(steps, arenas, chance):
    """One trial takes a step from each stage of its flow. Shuffled, so any few are a sample."""
    trials = []
    for world, flow in arenas:
        stages = FLOWS[flow]
        due = [sorted((s[3] for s in steps if s[:3] == (world, flow, x)), key=str) for x in stages]
        for faults in zip_longest(*due):
            aims = {stage: fault for stage, fault in zip(stages, faults, strict=True) if fault}
            trials.append((world, flow, aims))
    chance.shuffle(trials)
    return trials
