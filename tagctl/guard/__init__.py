"""A Hindsight extension that makes tags right as they are written: `tagctl.guard:Guard`.

It runs inside the server, so it imports only the gate, the policy, the registry and what is below.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    # Only a Hindsight server has what `Guard` extends.
    if name != "Guard":
        raise AttributeError(name)
    from tagctl.guard.extension import Guard

    return Guard
