"""What must hold after each run and each trial. A breach raises Broken."""

from collections import Counter

from tests.faults.faults import KINDS


class Broken(AssertionError):
    """A promise that tagctl did not keep."""


def require(holds, problem):
    if not holds:
        raise Broken(problem)


def ended_properly(run, exits):
    said = f"\n{run.out}{run.err}".rstrip()
    require(not run.hung, f"it hung{said}")
    require("Traceback" not in run.err, f"it printed a traceback{said}")
    require(run.code in exits, f"it exited with {run.code}, not one of {sorted(exits)}{said}")


def same_state(found, wanted, when):
    wrong = [key for key in sorted({*found, *wanted}) if found.get(key) != wanted.get(key)]
    lines = (f"\n{key}: {found.get(key)}, not {wanted.get(key)}" for key in wrong)
    require(not wrong, f"{when}, the store is wrong:{''.join(lines)}")


def nothing_foreign(found, reference, tampered):
    """Each subject is as some undisturbed run leaves it, but for those that the server bent.

    Returns those that are half done: repaired, and still waiting for the model's answer.
    """
    ends = (reference.start, reference.repaired)
    keys = {*found, *reference.start}
    between = {key for key in keys if all(found.get(key) != end.get(key) for end in ends)}
    odd = {key: found.get(key) for key in between if found.get(key) != reference.halfway.get(key)}
    require(len(odd) <= tampered, f"neither as it was nor as it should be: {odd}")
    return between - odd.keys()


def nothing_written_twice(count, undisturbed, excused, witness):
    """A second write is excused where the server undid the first, or it was half done."""
    require(
        undisturbed <= count <= undisturbed + excused,
        f"{witness} counts {count} writes, where an undisturbed run makes {undisturbed}",
    )


class Bill:
    """No text is paid for twice, unless its call was in flight when a run was cut short."""

    def __init__(self, concurrency):
        self._concurrency = concurrency
        self._runs = []

    def add(self, calls, struck_by):
        cut_short = struck_by and KINDS[struck_by].cuts_short
        self._runs.append((calls, self._concurrency if cut_short else 0))

    def check(self):
        asked = Counter(text for calls, _ in self._runs for call in calls for text in call)
        for calls, in_flight in self._runs:
            wasted = []
            for call in calls:
                asked.subtract(call)
                wasted += [call] if any(asked[text] for text in call) else []
            problem = f"paid again for {wasted}, with at most {in_flight} in flight"
            require(len(wasted) <= in_flight, problem)
            # With one call at a time, the one in flight can only be the last.
            require(in_flight != 1 or wasted in ([], calls[-1:]), problem)
