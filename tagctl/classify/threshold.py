"""Where to cut a list of proposals, so that those that are kept meet a target for precision."""

from collections.abc import Iterable


def lowest_to_keep(confidences: Iterable[float], precision: float, allowance: float) -> float:
    """The lowest confidence at which those at or above it still average the target.

    Confidences are estimates, so only the share `allowance` of the target's mistakes is spent.
    """
    aim = 1 - allowance * (1 - precision)
    lowest, surplus = aim, 0.0
    ranked = sorted(confidences, reverse=True)
    for at, confidence in enumerate(ranked):
        surplus += confidence - aim
        is_last_of_its_kind = ranked[at + 1 : at + 2] != [confidence]
        if surplus >= 0 and is_last_of_its_kind:
            lowest = min(lowest, confidence)
    return lowest
