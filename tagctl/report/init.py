from typing import Any

from tagctl.ops.init import Initialised
from tagctl.report.terminal import Terminal


def as_json(result: Initialised) -> dict[str, Any]:
    return {"created": [*map(str, result.created)], "kept": [*map(str, result.kept)]}


def print_text(out: Terminal, result: Initialised) -> None:
    rows = [(("created", "green"), out.path(path)) for path in result.created]
    out.columns([*rows, *((("kept", "dim"), out.path(path)) for path in result.kept)], indent=0)
    call = out.invocation
    out.suggest(
        (call.command("lint"), "after each edit of the registry"),
        (call.command("audit", call.target or "TARGET"), "see what is wrong; nothing is written"),
    )
