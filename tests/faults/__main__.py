"""Run the fault campaign. Exits with 1 if a trial fails, or a full campaign misses a step."""

import argparse
import sys
import textwrap
import time
from contextlib import nullcontext

from tests.faults.campaign import FULL_CAMPAIGN, run_campaign
from tests.faults.faults import KINDS
from tests.faults.rig import open_rig
from tests.faults.trial import Trial
from tests.faults.worlds import WORLDS
from tests.support.real_hindsight import VERSIONS, real_hindsight


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=FULL_CAMPAIGN, help="from 1000 up, kills at every step too")
    add("--seed", type=int, default=1)
    add("--hindsight", choices=VERSIONS, help="use the real server, not the fake")
    add("--world", choices=WORLDS, action="append", help="use only these")
    add("--without", choices=KINDS, action="append", default=[], help="draw no fault of this kind")
    add("--replay", type=Trial.parse, metavar="TRIAL", help="run one trial of an earlier campaign")
    return parser.parse_args()


def show_progress(tally):
    if tally.trials % 25 == 0:
        print(f"{tally.fired.total()} faults, {len(tally.failures)} failed", file=sys.stderr)


def print_tally(tally, worlds, seconds):
    print(f"{'fired':<20}", *(f"{name:>7}" for name in (*worlds, "all")))
    for kind in KINDS:
        counts = [tally.fired[kind, world] for world in worlds]
        print(f"{kind:<20}", *(f"{count:>7}" for count in (*counts, sum(counts))))
    print(f"\nKilled at {len(tally.killed)} of the {len(tally.steps)} steps of undisturbed runs.")
    print(
        f"{tally.fired.total()} faults in {tally.trials} trials and {seconds:.0f} s. "
        f"{len(tally.failures)} trials failed."
    )


def main():
    options = parse_options()
    worlds = options.world or list(WORLDS)
    kinds = [kind for kind in KINDS if kind not in options.without]
    server = real_hindsight(options.hindsight) if options.hindsight else nullcontext()
    with server as real, open_rig(real, kinds) as rig:
        if options.replay:
            record = rig.conduct(options.replay)
            print(record.failure or "\n".join([*record.log, "Passed."]))
            return bool(record.failure)
        started = time.monotonic()
        tally = run_campaign(rig, worlds, options.faults, options.seed, show_progress)
    flags = "".join(f" --without {kind}" for kind in options.without)
    flags += f" --hindsight {options.hindsight}" if options.hindsight else ""
    for trial, failure in tally.failures.items():
        print(f"FAILED: python -m tests.faults{flags} --replay {trial}")
        print(textwrap.indent(failure, "    "), end="\n\n")
    missed = tally.steps - tally.killed if options.faults >= FULL_CAMPAIGN else ()
    for step in sorted(missed, key=str):
        print("NEVER FIRED:", *step)
    print_tally(tally, worlds, time.monotonic() - started)
    return bool(tally.failures or missed)


if __name__ == "__main__":
    sys.exit(main())
