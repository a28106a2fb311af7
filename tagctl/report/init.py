"""The result of `init`, as text and JSON."""

from dataclasses import asdict
from typing import Any

from tagctl.ops.init import InitResult
from tagctl.report.terminal import Terminal, plural


def as_json(result: InitResult) -> dict[str, Any]:
    """The result as `--format json` prints it."""
    return {
        "created": [str(path) for path in result.created],
        "kept": [str(path) for path in result.kept],
        "suspects": [asdict(each) for each in result.suspects],
        "targets": result.targets,
        "notes": result.notes,
    }


def print_text(out: Terminal, result: InitResult) -> None:
    """Print the result, and what to run next."""
    rows = [(("created", "green"), out.path(path)) for path in result.created]
    out.columns([*rows, *((("kept", "dim"), out.path(path)) for path in result.kept)], indent=0)
    if draft := result.draft:
        external = [name for name, each in draft.namespaces.items() if each.set_by == "external"]
        out.line()
        out.paragraph(
            f"Drafted {plural(len(draft.namespaces), 'namespace')} ",
            f"from {plural(draft.documents)}. ",
            f"Integrations own {', '.join(external)}. " if external else "",
            f"Left out as likely mistakes: {plural(len(draft.suspects), 'tag')}. ",
            'Read the draft, and give "set_by: model" to what a classifier should fill.',
        )
        for remark in draft.remarks:
            out.paragraph(("note: ", "bold yellow"), remark)
    if found := result.discovery:
        out.heading(f"Added {plural(len(found.targets), 'target')} to tagctl.toml")
        out.columns([(name, (entry.target, "dim")) for name, entry in found.targets.items()])
        for note in found.notes:
            out.paragraph(("note: ", "bold yellow"), note)
    call = out.invocation
    out.suggest(
        (call.command("lint"), "after each edit of the registry or the bank contract"),
        (
            call.command("audit", "--all" if found else call.target or "TARGET"),
            "see what is wrong; nothing is written",
        ),
    )
